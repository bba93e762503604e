// SPDX-License-Identifier: GPL-2.0-or-later
/* Listing jobs. Only an administrator sees other users' jobs. */
#include "agent/admin/admin.h"
#include "agent/exec/job.h"
#include "agent/origin/job.h"
#include "agent/workflow/describe.h"
#include "agent/workflow/stand_ins.h"

/* A page of records ends at either limit. 200 nodes' pages fit in the queue of a client's link. */
#define PAGE_RECORDS 500
#define PAGE_BYTES (64U << 10)

/* A cursor has the source of records in its top bits, and the position there in the rest. */
enum record_source {
	FROM_JOURNAL,
	FROM_ORIGIN,
	FROM_EXEC,
	FROM_ARRAY,
};
#define CURSOR(source, position) ((u64)(source) << 60 | (position))

/* Whose jobs the request is about. NULL for everyone's. */
static const char *selected_user(const struct request *request)
{
	const Wire__JobSelector *args = request->args;

	if (!request->is_admin)
		return request->user;
	return *args->user ? args->user : NULL;
}

static bool is_selected(const struct request *request, u64 id, const char *owner)
{
	const Wire__JobSelector *args = request->args;
	const char *user = selected_user(request);

	return (!args->job || args->job == id) && (!user || !strcmp(user, owner));
}

int check_whose_jobs(struct request *request, const char *user)
{
	if (request->is_admin || !*user || !strcmp(user, request->user))
		return 0;
	return error_set(&request->error, EPERM,
			 "only root and node.admin_group may act on the jobs of %s; try sudo",
			 user);
}

struct listing {
	struct request *request;
	const struct origin *origin;
	const struct exec *exec;
	size_t bytes;
};

/* Returns false once the page is full. */
static bool list(struct listing *listing, const Wire__Record *record, u64 cursor)
{
	Wire__Answer *answer = listing->request->answer;
	const struct origin_job *waiting = NULL;
	Wire__Record shown = *record;

	if (answer->cursor)
		return false;
	if (cursor <= listing->request->query->cursor)
		return true;
	if (record->from_origin && record->state == JOB_QUEUED && !record->is_stand_in)
		waiting = origin_job_find(listing->origin, record->job, record->user);
	if (waiting)
		workflow_describe(waiting, &shown);
	answer->records = answer->records ?: allocate_array(Wire__Record *, PAGE_RECORDS);
	answer->records[answer->n_records++] = must(wire_copy(&shown.base));
	listing->bytes += wire__record__get_packed_size(record);
	if (answer->n_records == PAGE_RECORDS || listing->bytes >= PAGE_BYTES)
		answer->cursor = cursor;
	return !answer->cursor;
}

static bool list_entry(void *context, const struct journal_entry *entry)
{
	const Wire__Record *record = &entry->record;
	struct listing *listing = context;
	const struct exec_job *job = exec_job_find(listing->exec, record->job, record->user);
	Wire__Record renamed;

	if (!record->detached || record->state == JOB_UNSTARTED)
		return true;
	/* A running job's record in memory has its usage so far. */
	if (job && job->serial == entry->serial)
		record = job->start->record;
	/* This node may have had another name when the entry was written. */
	renamed = *record;
	*(record->from_origin ? &renamed.origin :
				&renamed.node) = listing->exec->local->cluster->self->name;
	return list(listing, &renamed, CURSOR(FROM_JOURNAL, entry->serial));
}

static bool list_stand_in(void *context, const Wire__Record *task)
{
	return list(context, task, CURSOR(FROM_ARRAY, task_index(task->job) + 1));
}

/* Detached jobs are listed from the journal, and attached jobs from memory. */
int handle_jobs(void *part, struct request *request)
{
	const Wire__JobSelector *args = request->args;
	struct journal_filter filter = { .job = args->job,
					 .user = selected_user(request),
					 .ended_too = args->all,
					 .tasks = args->tasks,
					 .after_serial = min(request->query->cursor,
							     CURSOR(FROM_ORIGIN, 0)) };
	const struct job_tables *jobs = part;
	struct listing listing = { .request = request, .origin = jobs->origin, .exec = jobs->exec };
	int err = check_whose_jobs(request, args->user);

	err = err   ?:
		      journal_each(jobs->origin->journal, &filter, list_entry, &listing,
				   &request->error);
	for (struct origin_job *job = jobs->origin->jobs; !err && job; job = job->hh.next)
		if (!job->spec->detached && !job->spec->part_of &&
		    is_selected(request, job->key.id, job->key.user))
			list(&listing, &job->entry.record, CURSOR(FROM_ORIGIN, job->sequence));
	for (struct exec_job *job = jobs->exec->jobs; !err && job; job = job->hh.next)
		if (job->state == EXEC_RUNNING && !job->spec->detached &&
		    is_selected(request, job->key.id, job->key.user))
			list(&listing, job->start->record, CURSOR(FROM_EXEC, job->sequence));
	if (err || request->answer->cursor)
		return err;
	return stand_ins_each(jobs->origin, &filter,
			      request->query->cursor >> 60 == FROM_ARRAY ?
				      (u32)request->query->cursor :
				      0,
			      list_stand_in, &listing, &request->error);
}
