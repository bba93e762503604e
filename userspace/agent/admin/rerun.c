// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gives a user the spec of a job of theirs that has ended, to submit again. Not even an
 * administrator gets another user's, since the job would then run as the administrator.
 */
#include "agent/admin/admin.h"
#include "base/program.h"
#include "job/array.h"
#include "job/record.h"
#include "store/tasks.h"

struct original {
	struct journal *journal;
	Wire__Record *record;
	Wire__JobSpec *request;
};

static bool take_original(void *context, const struct journal_entry *entry)
{
	struct original *original = context;

	if (!entry->record.from_origin)
		return true;
	original->record = must(wire_copy(&entry->record.base));
	original->request = journal_request(original->journal, entry->serial,
					    &wire__job_spec__descriptor);
	return false;
}

static int find_original(struct original *original, u64 id, struct request *request)
{
	struct journal_filter filter = { .job = id, .user = request->user, .ended_too = true };

	return id ? journal_each(original->journal, &filter, take_original, original,
				 &request->error) :
		    0;
}

struct choice {
	const Wire__Array *all;
	Wire__Array *chosen;
	/* The indices that have yet to be looked at. */
	u32 next, last;
	bool failed_only, array_has_ended;
	int err;
};

/* A task that was never made counts as a failure once its array has ended. */
static void choose_unmade(struct choice *choice, u32 end)
{
	u32 index = choice->array_has_ended ? array_next(choice->all, choice->next) : ARRAY_END;

	for (; !choice->err && index < end; index = array_next(choice->all, index + 1))
		choice->err = array_append(choice->chosen, index);
	choice->next = end;
}

static bool choose_task(void *context, const struct task_row *row)
{
	struct choice *choice = context;
	u32 index = task_index(row->id);

	if (index > choice->last || row->state == TASK_HELD)
		return index < choice->last;
	choose_unmade(choice, index);
	if (!choice->err &&
	    (row->state == TASK_MADE ? choice->array_has_ended :
				       row->state != JOB_DONE || !choice->failed_only))
		choice->err = array_append(choice->chosen, index);
	choice->next = index + 1;
	return !choice->err;
}

static int choose_tasks(const struct original *original, const Wire__RerunArgs *args,
			Wire__Array *chosen, struct error *error)
{
	bool is_one = args->job != original->record->job;
	struct choice choice = { .all = original->request->array,
				 .chosen = chosen,
				 .next = is_one ? task_index(args->job) : 0,
				 .last = is_one ? min(task_index(args->job), TASK_INDEX_MAX) :
						  TASK_INDEX_MAX,
				 .failed_only = args->failed_only,
				 .array_has_ended = job_is_terminal(original->record->state) };
	int err = tasks_each(original->journal, task_id(original->record->job, choice.next),
			     choose_task, &choice, error);

	choose_unmade(&choice, choice.last + 1);
	return err ?:
		       choice.err ?
		       error_set(error, E2BIG, "its tasks that failed make over %d ranges",
				 ARRAY_RANGES_MAX) :
		       0;
}

/* The asker's node will be the origin, and may not share the directory as this one does. */
static void fix_directory(Wire__Constraints *asked, struct origin *origin,
			  const struct member *asker)
{
	struct constraints constraints;

	constraints_init(&constraints, asked, origin->cluster, origin->config);
	if (constraints.only == origin->cluster->self ||
	    (constraints.stays_on_machine && !member_shares_machine(asker)))
		asked->node = origin->cluster->self->name;
	else if (!constraints.verify_directory && !constraints.is_pinned && !asked->bring)
		asked->any_directory = true;
	constraints_exit(&constraints);
}

static int answer_with_spec(struct origin *origin, const struct original *original,
			    struct request *request)
{
	const Wire__RerunArgs *args = request->args;
	const Wire__Record *record = original->record;
	Wire__Constraints constraints = *original->request->constraints;
	Wire__JobSpec spec = *original->request;
	Wire__Array chosen = WIRE(array, .limit = spec.array ? spec.array->limit : 0);
	int err = spec.array ? choose_tasks(original, args, &chosen, &request->error) : 0;

	if (!err && !job_is_terminal(record->state) &&
	    !(spec.array && (args->failed_only || args->job != record->job)))
		err = error_set(&request->error, EBUSY, "it has not ended");
	else if (!err &&
		 (spec.array ? !chosen.count : args->failed_only && record->state == JOB_DONE))
		err = error_set(&request->error, EALREADY,
				args->failed_only ? "nothing has failed" : "it has not ended");
	if (!err && constraints.bring && !member_shares_machine(request->from))
		err = error_set(&request->error, EXDEV, "it brings the files of %s; rerun it there",
				origin->cluster->self->name);
	if (constraints.bring)
		constraints.bring->is_asked = true;
	fix_directory(&constraints, origin, request->from);
	constraints.suggestion = "";
	spec.constraints = &constraints;
	spec.array = spec.array ? &chosen : NULL;
	spec.n_dependencies = 0;
	spec.is_held = spec.is_notification = false;
	spec.parent = NULL;
	/* Version 1 of the journal has these in the record only. */
	spec.detached = true;
	spec.summary = record->summary;
	if (!err)
		request->answer->data = wire_pack(&spec.base);
	free(chosen.ranges);
	return err;
}

int handle_rerun(void *part, struct request *request)
{
	const Wire__RerunArgs *args = request->args;
	struct origin *origin = part;
	struct original original = { .journal = origin->journal };
	int err = find_original(&original, task_array(args->job), request);

	if (!err && !original.record)
		err = find_original(&original, args->job, request);
	if (!err && original.request && original.request->constraints)
		err = answer_with_spec(origin, &original, request);
	else if (!err)
		err = error_set(
			&request->error, ENOENT,
			original.record ?
				"it ended under release 0.1.0, which did not keep its command" :
				"only its own user can, and only while its origin has its record");
	wire__job_spec__free_unpacked(original.request, NULL);
	wire__record__free_unpacked(original.record, NULL);
	return err;
}
