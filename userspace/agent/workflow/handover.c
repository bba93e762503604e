// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/handover.h"

#include <utlist.h>

#include "agent/origin/send.h"
#include "base/program.h"
#include "job/array.h"
#include "store/tasks.h"

#define ASK_NS NSEC_PER_SEC
#define ASKS_MAX 3
#define GIVE_NS (2 * NSEC_PER_SEC)
/* After so many a client gets its id, with a warning. */
#define GIVES_AWAITED 3
#define BATCH 64
#define REVIEW_NS NSEC_PER_SEC
/* The most that a task's row adds to a GIVE. */
#define TASK_BYTES 8

struct handover {
	struct handovers *handovers;
	struct origin_job *job;
	/* The node that is being asked or, once the job's entry names it, is to be given the job.
	 */
	struct member *heir;
	unsigned int asks, gives;
	/* Why the last node refused, or NULL. */
	char *refusal;
	struct watch timeout;
	struct flush flush;
	struct handover *prev, *next;
};

static bool may_go_away(const struct cluster *cluster)
{
	return cluster->self->profile.role != ROLE_SERVER || cluster->self->profile.draining;
}

static bool can_inherit(const struct member *node)
{
	return node->index && node->up && node->profile.role == ROLE_SERVER &&
	       !node->profile.draining && node->profile.features;
}

static bool has_any_heir(const struct cluster *cluster)
{
	for (unsigned int i = 1; i < cluster->member_count; i++)
		if (can_inherit(cluster->members[i]))
			return true;
	return false;
}

/* A job that only this machine can run, or that needs its files, gains nothing from an origin
 * elsewhere. */
static bool suits(const struct origin_job *job, const struct member *node)
{
	return can_inherit(node) && !job->spec->constraints->bring &&
	       job->constraints.only != job->origin->cluster->self &&
	       (!job->constraints.stays_on_machine || member_shares_machine(node));
}

/* All nodes prefer the same servers for a user, whose jobs are then in one queue. */
static u64 preference(const struct origin_job *job, const struct member *node)
{
	return hash_text(node->name, user_key(job->key.user));
}

/* The best server after @last, which may be NULL. */
static struct member *next_heir(const struct origin_job *job, const struct member *last)
{
	const struct cluster *cluster = job->origin->cluster;
	struct member *best = NULL;

	for (unsigned int i = 1; i < cluster->member_count; i++) {
		struct member *node = cluster->members[i];

		if (suits(job, node) && (!last || preference(job, node) < preference(job, last)) &&
		    (!best || preference(job, node) > preference(job, best)))
			best = node;
	}
	return best;
}

static void set_heir(struct handover *handover, struct member *heir)
{
	if (heir)
		member_hold(heir);
	if (handover->heir)
		member_release(handover->heir);
	handover->heir = heir;
}

void handover_stop(struct origin_job *job)
{
	struct handover *handover = job->handover;
	struct handovers *handovers;

	if (!handover)
		return;
	handovers = handover->handovers;
	job->handover = NULL;
	set_heir(handover, NULL);
	watch_stop(&handover->timeout);
	flusher_cancel(&job->origin->journal->flusher, &handover->flush);
	DL_DELETE(handovers->list, handover);
	free(handover->refusal);
	free(handover);
	if (handovers->reviewed)
		watch_within(&handovers->review, 0);
}

static void send_id_of_kept_job(struct origin_job *job, const char *refusal)
{
	const struct cluster *cluster = job->origin->cluster;
	char warning[TEXT_SIZE] = "";

	if (cluster->self->profile.role != ROLE_SERVER && !job->spec->constraints->bring &&
	    (refusal || !has_any_heir(cluster)))
		format_into(
			warning,
			"%s, so the job stays on this node for now, and can start only while this node is on",
			refusal ?: "no server is up to take the job");
	send_id(job, warning);
}

static void keep(struct handover *handover)
{
	struct origin_job *job = handover->job;

	send_id_of_kept_job(job, handover->refusal ?: "no server has answered");
	handover_stop(job);
	job->is_leaving = false;
	origin_job_review(job);
}

static Wire__Handover message_about(struct origin_job *job, Wire__Handover__Step step)
{
	return (Wire__Handover)WIRE(handover, .step = step, .job = job->key.id,
				    .user = job->key.user, .record = &job->entry.record,
				    .number = job->entry.handovers + !job->entry.heir);
}

static bool is_settled_with(const struct handovers *handovers, const struct member *node)
{
	for (const struct handover *each = handovers->list; each; each = each->next)
		if (each->heir == node && each->job->entry.heir)
			return false;
	return true;
}

static void ask(struct handover *handover, struct member *heir)
{
	Wire__Handover message = message_about(handover->job, WIRE__HANDOVER__STEP__ASK);

	set_heir(handover, heir);
	message.is_settled = is_settled_with(handover->handovers, heir);
	cluster_tell(heir, .handover = &message);
	watch_after(&handover->timeout, ASK_NS);
}

static void ask_next(struct handover *handover)
{
	struct member *heir = next_heir(handover->job, handover->heir);

	if (heir && ++handover->asks < ASKS_MAX)
		ask(handover, heir);
	else
		keep(handover);
}

static bool add_task(void *context, const struct task_row *row)
{
	const int numbers[] = { (int)task_index(row->id), row->state, row->status };
	Wire__Handover *message = context;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		message->tasks = grow_array(message->tasks, message->n_tasks,
					    sizeof(*message->tasks));
		message->tasks[message->n_tasks++] = numbers[i];
	}
	return true;
}

static void give(void *context, int err)
{
	struct handover *handover = context;
	struct origin_job *job = handover->job;
	const struct journal_entry *entry = &job->entry;
	struct journal *journal = job->origin->journal;
	Wire__Handover message = message_about(job, WIRE__HANDOVER__STEP__GIVE);
	struct error error;

	message.journal = entry->heir_journal;
	message.killing = entry->killing;
	message.silent_node = job->silent_node ? job->silent_node->name : "";
	message.admission = &(Wire__JournalPosition)WIRE(journal_position,
							 .journal = entry->exec_journal,
							 .serial = entry->exec_serial);
	message.request = journal_request(journal, entry->serial, &wire__job_spec__descriptor);
	if (!err && job->spec->array)
		err = tasks_each(journal, task_id(job->key.id, 0), add_task, &message, &error);
	if (!err && message.request)
		cluster_tell(handover->heir, .handover = &message);
	watch_after(&handover->timeout, GIVE_NS);
	wire__job_spec__free_unpacked(message.request, NULL);
	free(message.tasks);
}

static void flush_and_give(struct handover *handover)
{
	struct flusher *flusher = &handover->job->origin->journal->flusher;

	watch_stop(&handover->timeout);
	flusher_cancel(flusher, &handover->flush);
	flusher_wait(flusher, &handover->flush, give, handover);
}

static void follow_rename(struct handover *handover)
{
	const struct cluster *cluster = handover->heir->cluster;

	for (unsigned int i = 1; !handover->heir->up && i < cluster->member_count; i++)
		if (!strcmp(cluster->members[i]->profile.former_name, handover->heir->name))
			set_heir(handover, cluster->members[i]);
}

static void lose(struct origin_job *job, const char *what)
{
	char why[TEXT_SIZE];

	format_into(why, "it was handed to %s, which %s before it confirmed that", job->entry.heir,
		    what);
	origin_job_finish(job, JOB_LOST, 0, why);
}

static void timed_out(void *context)
{
	struct handover *handover = context;
	struct origin_job *job = handover->job;
	char warning[TEXT_SIZE];

	if (!job->entry.heir) {
		ask_next(handover);
		return;
	}
	if (++handover->gives == GIVES_AWAITED) {
		format_into(
			warning,
			"%s has not confirmed that it has the job; if it has not, the job waits until both nodes are on",
			handover->heir->name);
		send_id(job, warning);
	}
	follow_rename(handover);
	if (member_is_forgotten(handover->heir))
		lose(job, "was forgotten or revoked");
	else if (handover->heir->up)
		flush_and_give(handover);
	else
		watch_after(&handover->timeout, GIVE_NS);
}

static bool can_be_given(const struct origin_job *job)
{
	size_t task_bytes = (size_t)TASK_BYTES * array_tasks_ended(&job->entry.record);

	return job->spec->detached &&
	       (job->state == ORIGIN_QUEUED || job->state == ORIGIN_BLOCKED) && !job->is_dirty &&
	       !job->paused_until_ns && !job->entry.killing &&
	       job->command.len + task_bytes <= WIRE_COMMAND_MAX;
}

static void commit(struct handover *handover, u64 journal)
{
	struct origin_job *job = handover->job;
	struct journal_entry before = job->entry;
	struct error error;

	if (!can_be_given(job)) {
		keep(handover);
		return;
	}
	/* It is this node's settings that say whether the directory is shared. */
	if (!job->constraints.verify_directory && !job->constraints.is_pinned)
		job->spec->constraints->any_directory = true;
	job->entry.heir = handover->heir->name;
	job->entry.heir_journal = journal;
	job->entry.handovers++;
	if (origin_job_store(job, &error)) {
		job->entry = before;
		keep(handover);
		return;
	}
	origin_job_review(job);
	flush_and_give(handover);
}

void handover_complete(struct origin_job *job)
{
	struct journal *journal = job->origin->journal;

	send_id(job, "");
	if (journal->changed)
		journal->changed(journal->changed_context, job->key.id);
	journal_remove(journal, job->entry.serial);
	origin_job_free(job);
}

void handovers_receive(struct handovers *handovers, struct member *from,
		       const Wire__Handover *message)
{
	struct origin_job *job = origin_job_find(handovers->origin, message->job, message->user);
	struct handover *handover = job ? job->handover : NULL;

	if (!handover || handover->heir != from || origin_job_is_terminal(job) ||
	    message->number != job->entry.handovers + !job->entry.heir)
		return;
	if (job->entry.heir && message->step == WIRE__HANDOVER__STEP__UNKNOWN) {
		lose(job, "lost its journal");
	} else if (job->entry.heir && message->step == WIRE__HANDOVER__STEP__TAKEN) {
		if (job->entry.killing && !message->killing)
			flush_and_give(handover);
		else
			handover_complete(job);
	} else if (!job->entry.heir && message->step == WIRE__HANDOVER__STEP__WILLING) {
		commit(handover, message->journal);
	} else if (!job->entry.heir && message->step == WIRE__HANDOVER__STEP__REFUSED) {
		free(handover->refusal);
		handover->refusal = format_text("%s did not take the job (%s)", from->name,
						message->why);
		ask_next(handover);
	}
}

static struct handover *handover_new(struct handovers *handovers, struct origin_job *job)
{
	struct handover *handover = allocate(struct handover);

	*handover = (struct handover){ .handovers = handovers, .job = job };
	watch_timer(&handover->timeout, job->origin->cluster->loop, timed_out, handover);
	DL_APPEND(handovers->list, handover);
	job->handover = handover;
	return handover;
}

void handover_consider(struct handovers *handovers, struct origin_job *job)
{
	struct cluster *cluster = job->origin->cluster;
	struct member *heir = job->client && !job->entry.killing && may_go_away(cluster) ?
				      next_heir(job, NULL) :
				      NULL;

	if (job->entry.heir) {
		set_heir(handover_new(handovers, job),
			 cluster_find_or_add(cluster, job->entry.heir));
		watch_after(&job->handover->timeout, GIVE_NS);
	} else if (heir) {
		job->is_leaving = true;
		ask(handover_new(handovers, job), heir);
	} else if (job->client) {
		send_id_of_kept_job(job, NULL);
	}
}

/* Those that wait for an heir that does not answer hold up no others. */
static unsigned int count_active(const struct handovers *handovers)
{
	unsigned int count = 0;

	for (const struct handover *each = handovers->list; each; each = each->next)
		count += !each->gives;
	return count;
}

static void review(void *context)
{
	struct handovers *handovers = context;
	struct origin *origin = handovers->origin;
	struct origin_job *job = origin->jobs;
	unsigned int count = 0;

	if (!may_go_away(origin->cluster) || origin->is_paused || !has_any_heir(origin->cluster) ||
	    count_active(handovers))
		return;
	for (; job && count < BATCH; job = job->hh.next) {
		struct member *heir = NULL;

		if (job->sequence > handovers->reviewed && !job->handover && can_be_given(job))
			heir = next_heir(job, NULL);
		if (heir) {
			ask(handover_new(handovers, job), heir);
			count++;
		}
	}
	handovers->reviewed = job ? job->sequence - 1 : 0;
}

bool handovers_hurry(struct handovers *handovers)
{
	review(handovers);
	return count_active(handovers) || handovers->reviewed;
}

/* Members change at least every second, so this also repeats the review. */
void handovers_member_changed(struct handovers *handovers)
{
	if (handovers->origin->jobs && may_go_away(handovers->origin->cluster))
		watch_within(&handovers->review, REVIEW_NS);
}

void handovers_init(struct handovers *handovers, struct origin *origin)
{
	*handovers = (struct handovers){ .origin = origin };
	watch_timer(&handovers->review, origin->cluster->loop, review, handovers);
}

void handovers_exit(struct handovers *handovers)
{
	watch_stop(&handovers->review);
}
