// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/describe.h"

#include "agent/origin/delay.h"
#include "agent/workflow/array.h"
#include "agent/workflow/parallel.h"
#include "job/array.h"
#include "job/record.h"

#define DEPENDENCIES_NAMED 5

static const char *explain_dependencies(const Wire__JobSpec *spec, char text[TEXT_SIZE])
{
	char list[TEXT_SIZE] = "";
	unsigned int count = 0;

	for (size_t i = 0; i < spec->n_dependencies; i++) {
		const Wire__Dependency *dependency = spec->dependencies[i];

		if (!dependency->is_met && count++ < DEPENDENCIES_NAMED)
			append_into(list, "%sfor %s to %s", count > 1 ? ", " : "",
				    job_id_format(dependency->job, dependency->is_task).text,
				    dependency->kind == WIRE__DEPENDENCY__KIND__SUCCESS ?
					    "succeed" :
				    dependency->kind == WIRE__DEPENDENCY__KIND__ANY ?
					    "end" :
					    "end without success");
	}
	if (count > DEPENDENCIES_NAMED)
		append_into(list, ", and for %u more jobs", count - DEPENDENCIES_NAMED);
	snprintf(text, TEXT_SIZE, "%s", list);
	return count ? "dependency" : NULL;
}

/* The job itself, or the task or part that waits for room in its place; or NULL. */
static const struct origin_job *find_queued(const struct origin_job *job)
{
	u32 ranks_held;

	job = job->array ? array_waiting_task(job) : job;
	return job && job->parallel && job->lacks_parts ? parallel_waiting_part(job, &ranks_held) :
							  job;
}

#define explained(reason, ...) (snprintf(text, TEXT_SIZE, __VA_ARGS__), reason)

/* Returns the reason, or NULL if the job or one of its tasks waits for room. */
static const char *explain(const struct origin_job *job, char text[TEXT_SIZE])
{
	const char *reason = explain_dependencies(job->spec, text);

	if (job->entry.heir)
		return explained("unreachable", "for %s to confirm that it has taken the job over",
				 job->entry.heir);
	if (job->spec->is_held)
		return explained("held", "because it is held; 'lsctl release %s' lets it start",
				 origin_job_id(job));
	if (reason)
		return reason;
	if (job->paused_until_ns || job->entry.killing)
		return explained("held", "to be killed");
	if (job->is_leaving)
		return explained("turn", "for a server to take it over");
	job = job->array ? array_waiting_task(job) ?: job : job;
	if (job->parallel && job->lacks_parts && !find_queued(job))
		return parallel_lacks_nodes(job) ?
			       explained("unreachable",
					 "for enough nodes to be up that can take its %u ranks",
					 job->spec->parallel->ranks) :
			       explained("turn", "for your earlier parallel jobs to start");
	if (!job->array)
		return NULL;
	if (array_is_at_limit(job))
		return explained("limit", "for a task to end, since at most %u may run at once",
				 job->spec->array->limit);
	return explained("held", "for its tasks that are held to be released");
}

const struct origin_job *workflow_explain(const struct origin_job *job, char text[TEXT_SIZE])
{
	return explain(job, text) ? NULL : find_queued(job);
}

void workflow_describe(const struct origin_job *job, Wire__Record *record)
{
	char text[TEXT_SIZE];

	record->is_stand_in = job->entry.heir != NULL;
	if (job->array) {
		record->tasks_running = array_tasks_running(job);
		record->state = record->tasks_running ? JOB_RUNNING : JOB_QUEUED;
		if (record->tasks_running + array_tasks_ended(record) == job->spec->array->count)
			return;
	}
	record->reason = (char *)explain(job, text);
	if (!record->reason)
		delay_describe(find_queued(job), record);
}
