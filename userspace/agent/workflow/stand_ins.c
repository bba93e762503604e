// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/stand_ins.h"

#include "agent/workflow/describe.h"
#include "job/array.h"
#include "store/tasks.h"

struct stand_ins {
	const struct origin *origin;
	u32 first, last;
	stand_in_fn *visit;
	void *context;
	struct error *error;
	int err;
};

static Wire__Record stand_in_for(const Wire__Record *array, Wire__JobSpec *spec,
				 const struct task_row *row)
{
	Wire__Record task = WIRE(record, .job = row->id, .spec = spec, .summary = array->summary,
				 .user = array->user, .origin = array->origin, .detached = true,
				 .from_origin = true, .is_stand_in = true, .status = row->status,
				 .submitted_ms = array->submitted_ms);

	spec->is_held = row->state == TASK_HELD || array->spec->is_held;
	if (row->state != TASK_HELD && row->state != TASK_MADE)
		task.state = row->state;
	else if (job_is_terminal(array->state))
		task.state = array->state == JOB_LOST ? JOB_LOST : JOB_KILLED;
	else
		task.reason = spec->is_held ? "held" : array->reason;
	return task;
}

static int visit_tasks(const struct stand_ins *list, const Wire__Record *array,
		       const Wire__Array *indices)
{
	Wire__JobSpec spec = *array->spec;

	spec.array = NULL;
	spec.is_task = true;
	spec.n_dependencies = 0;
	for (u32 index = array_next(indices, list->first); index <= list->last;
	     index = array_next(indices, index + 1)) {
		struct task_row row = { .state = TASK_MADE, .status = -1 };
		int found = tasks_find(list->origin->journal, task_id(array->job, index), &row,
				       list->error);
		Wire__Record task;

		row.id = task_id(array->job, index);
		task = stand_in_for(array, &spec, &row);
		/* An array that asks about one of its tasks has to notice if no node has it. */
		if (found < 0 || (found && row.state == TASK_MADE && list->first == list->last) ||
		    !list->visit(list->context, &task))
			return min(found, 0);
	}
	return 0;
}

static bool visit_array(void *context, const struct journal_entry *entry)
{
	struct stand_ins *list = context;
	Wire__Record array = entry->record;
	const struct origin_job *job = origin_job_find(list->origin, array.job, array.user);
	Wire__JobSpec *request;

	if (!spec_is_array(array.spec))
		return true;
	array.origin = list->origin->cluster->self->name;
	if (job)
		workflow_describe(job, &array);
	request = journal_request(list->origin->journal, entry->serial,
				  &wire__job_spec__descriptor);
	if (request && request->array)
		list->err = visit_tasks(list, &array, request->array);
	wire__job_spec__free_unpacked(request, NULL);
	return false;
}

int stand_ins_each(const struct origin *origin, const struct journal_filter *filter, u32 from,
		   stand_in_fn *visit, void *context, struct error *error)
{
	struct journal_filter arrays = { .job = filter->tasks ? filter->job :
								task_array(filter->job),
					 .user = filter->user,
					 .ended_too = true };
	struct stand_ins list = { .origin = origin,
				  .first = max(from, filter->tasks ? 0 : task_index(filter->job)),
				  .last = filter->tasks ?
						  TASK_INDEX_MAX :
						  min(task_index(filter->job), TASK_INDEX_MAX),
				  .visit = visit,
				  .context = context,
				  .error = error };

	if (!arrays.job)
		return 0;
	return journal_each(origin->journal, &arrays, visit_array, &list, error) ?: list.err;
}
