// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/takeover.h"

#include <utlist.h>

#include "agent/workflow/handover.h"
#include "base/program.h"
#include "job/array.h"
#include "store/receipts.h"
#include "store/tasks.h"

struct confirmation {
	struct takeovers *takeovers;
	struct member *giver;
	struct job_key key;
	u32 number;
	bool killing;
	struct flush flush;
	struct confirmation *prev, *next;
};

#define reply(message, to, what, ...)                                            \
	cluster_tell(to, .handover = &(Wire__Handover)WIRE(                      \
				 handover, .step = WIRE__HANDOVER__STEP__##what, \
				 .job = (message)->job, .user = (message)->user, \
				 .number = (message)->number, __VA_ARGS__))

static bool is_whole(const Wire__Handover *message)
{
	const Wire__Record *record = message->record;

	return record && record->spec && record->spec->constraints &&
	       record->spec->constraints->resources && record->job == message->job &&
	       record->state == JOB_QUEUED && record->detached && *record->user &&
	       !strcmp(record->user, message->user) && strlen(record->user) < USER_NAME_SIZE;
}

struct owner_search {
	const char *user;
	bool has_other;
};

static bool find_other_owner(void *context, const struct journal_entry *entry)
{
	struct owner_search *search = context;

	search->has_other = strcmp(entry->record.user, search->user) != 0;
	return !search->has_other;
}

/* Tasks are stored by id alone, so the id must not be another user's, or a trusted node's to give.
 */
static bool has_others_id(const struct origin *origin, const Wire__Handover *message)
{
	struct journal_filter filter = { .job = task_array(message->job) ?: message->job,
					 .ended_too = true };
	struct owner_search search = { .user = message->user };
	u64 prefix = filter.job;
	struct error error;

	while (prefix < JOB_NUMBER_END && prefix > ID_PREFIX_LAST)
		prefix /= 10;
	for (unsigned int i = 0; i < origin->cluster->member_count; i++)
		if (origin->cluster->members[i]->profile.id_prefix == prefix)
			return true;
	return !filter.job ||
	       journal_each(origin->journal, &filter, find_other_owner, &search, &error) ||
	       search.has_other;
}

/* A limited node's job gets the checks that a client's does. */
static int check_limited(const struct origin *origin, const Wire__Handover *message,
			 struct error *error)
{
	Wire__JobSpec *spec = message->record->spec;

	if (spec->part_of || spec->step_of || spec->takes_part_of || spec->constraints->bring ||
	    spec->constraints->resources->gang || spec->is_requeuing || !spec->detached ||
	    origin->cluster->self->profile.role != ROLE_SERVER ||
	    strlen(message->record->summary) >= SUMMARY_SIZE ||
	    (message->request && message->request->command.len > WIRE_COMMAND_MAX) ||
	    (spec->array ? message->job >= JOB_NUMBER_END : message->n_tasks) ||
	    (*message->silent_node && !cluster_find(origin->cluster, message->silent_node)) ||
	    (message->request && !spec->array != !message->request->array))
		return error_set(error, EINVAL, "the request is garbled");
	if (has_others_id(origin, message))
		return error_set(error, EEXIST,
				 "the job's id is another node's, or another user's");
	return origin_check_spec(origin, message->user, spec, error);
}

static int check_ask(const struct origin *origin, const Wire__Handover *ask, struct error *error)
{
	const struct node_profile *profile = &origin->cluster->self->profile;

	if (!is_whole(ask))
		return error_set(error, EINVAL, "the request is garbled");
	if (profile->role != ROLE_SERVER || profile->draining)
		return error_set(error, EPERM, "it is draining, or is no server");
	return journal_check_room(origin->journal, error) ?:
		       origin_check_spec(origin, ask->user, ask->record->spec, error);
}

void takeovers_answer_ask(struct takeovers *takeovers, struct member *from,
			  const Wire__Handover *ask)
{
	struct journal *journal = takeovers->origin->journal;
	struct error why;

	if (check_ask(takeovers->origin, ask, &why) ||
	    (member_is_limited(from) && check_limited(takeovers->origin, ask, &why))) {
		reply(ask, from, REFUSED, .why = why.text);
		return;
	}
	if (ask->is_settled)
		receipts_settle(journal, from->name);
	reply(ask, from, WILLING, .journal = journal->id);
}

static int add_job(struct origin *origin, struct member *from, const Wire__Handover *give,
		   struct error *error)
{
	struct journal_entry entry = { .record = *give->record,
				       .exec_journal = give->admission->journal,
				       .exec_serial = give->admission->serial,
				       .killing = give->killing,
				       .is_kept = *give->record->spec->notify,
				       .silent_node = give->silent_node,
				       .handovers = give->number };
	struct journal *journal = origin->journal;
	int err = journal_begin(journal, error);

	entry.record.origin = origin->cluster->self->name;
	entry.record.from_origin = true;
	err = err ?: receipts_add(journal, from->name, give->job, give->number, error);
	err = err ?: journal_insert(journal, &entry, &give->request->base, error);
	err = err ?: tasks_put_all(journal, give->job, give->tasks, give->n_tasks, error);
	err = journal_commit(journal, err, error);
	if (!err)
		origin_take_entry(origin, &entry, give->request);
	return err;
}

static void confirmation_free(struct confirmation *confirmation)
{
	flusher_cancel(&confirmation->takeovers->origin->journal->flusher, &confirmation->flush);
	DL_DELETE(confirmation->takeovers->confirmations, confirmation);
	free(confirmation);
}

static void flushed(void *context, int err)
{
	struct confirmation *confirmation = context;
	Wire__Handover give = WIRE(handover, .job = confirmation->key.id,
				   .user = confirmation->key.user, .number = confirmation->number);

	if (!err)
		reply(&give, confirmation->giver, TAKEN, .killing = confirmation->killing);
	confirmation_free(confirmation);
}

static void confirm(struct takeovers *takeovers, struct member *giver, const Wire__Handover *give)
{
	struct confirmation *confirmation = allocate(struct confirmation);

	*confirmation = (struct confirmation){ .takeovers = takeovers,
					       .giver = giver,
					       .key = job_key(give->job, give->user),
					       .number = give->number,
					       .killing = give->killing };
	DL_APPEND(takeovers->confirmations, confirmation);
	flusher_wait(&takeovers->origin->journal->flusher, &confirmation->flush, flushed,
		     confirmation);
}

static bool find_origin_entry(void *is_found, const struct journal_entry *entry)
{
	*(bool *)is_found = entry->record.from_origin;
	return !entry->record.from_origin;
}

/* Returns 1 or 0, or -errno. A giver that has been renamed has no receipt under its new name. */
static int has_taken(struct journal *journal, const struct member *from, const Wire__Handover *give,
		     struct error *error)
{
	struct journal_filter filter = { .job = give->job, .user = give->user, .ended_too = true };
	bool has_entry = false;

	return receipts_find(journal, from->name, give->job, give->number, error)	    ?:
		       journal_each(journal, &filter, find_origin_entry, &has_entry, error) ?:
		       has_entry;
}

/* A GIVE that fails here gets no answer, and so comes again. */
void takeovers_take(struct takeovers *takeovers, struct member *from, const Wire__Handover *give)
{
	struct origin *origin = takeovers->origin;
	struct origin_job *job = origin_job_find(origin, give->job, give->user);
	struct error error;
	int taken;

	if (!origin->journal->database || !is_whole(give) || !give->admission || !give->request ||
	    !give->request->constraints || (job && job->spec->part_of) ||
	    (give->request->array && !array_is_valid(give->request->array)))
		return;
	if (give->journal != origin->journal->id) {
		reply(give, from, UNKNOWN, .journal = origin->journal->id);
		return;
	}
	/* It comes back before we have heard that our own heir took it. */
	if (job && job->entry.heir && job->entry.handovers < give->number) {
		handover_complete(job);
		job = NULL;
	}
	taken = job ? 1 : has_taken(origin->journal, from, give, &error);
	if (!taken && member_is_limited(from) && check_limited(origin, give, &error))
		return;
	if (taken < 0 || (!taken && add_job(origin, from, give, &error)))
		return;
	if (job && give->killing)
		origin_job_kill(job, give->record->note);
	confirm(takeovers, from, give);
}

void takeovers_exit(struct takeovers *takeovers)
{
	struct confirmation *confirmation, *next;

	DL_FOREACH_SAFE(takeovers->confirmations, confirmation, next)
		confirmation_free(confirmation);
}
