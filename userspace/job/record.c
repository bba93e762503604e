// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/record.h"

#include "job/array.h"

/*
 * Within one attempt, the execution node knows best how a job is running. But only the origin knows
 * what follows a loss, and its decisions stand.
 */
u64 record_precedence(const Wire__Record *record)
{
	bool is_lost = record->state == JOB_LOST;
	bool is_guess = is_lost || record->state == JOB_RUNNING;

	if (record->is_stand_in)
		return 0;
	if (record->from_origin)
		return record->attempt * 4ULL + (is_guess ? 2 : 4);
	return record->attempt * 4ULL + (is_lost ? 1 : 3);
}

char *record_name(const Wire__Record *record, char name[JOB_NAME_SIZE])
{
	const char *start = record->summary + (*record->summary == '\'');
	const char *end = start + strcspn(start, start == record->summary ? " " : "'");
	const char *slash = memrchr(start, '/', end - start);

	start = slash ? slash + 1 : start;
	if (record->spec && *record->spec->name)
		snprintf(name, JOB_NAME_SIZE, "%s", record->spec->name);
	else
		snprintf(name, JOB_NAME_SIZE, "%.*s", (int)(end - start), start);
	return name;
}

const char *dependency_option(const Wire__Dependency *dependency)
{
	return dependency->kind == WIRE__DEPENDENCY__KIND__SUCCESS ? "after" :
	       dependency->kind == WIRE__DEPENDENCY__KIND__ANY	   ? "after-any" :
								     "after-fail";
}

/* What the job has asked for. All is null if only a node of release 0.1.0 has a record of it. */
static json_t *describe_request(const Wire__JobSpec *spec)
{
	const Wire__Resources *asked = spec && spec->constraints ? spec->constraints->resources :
								   NULL;
	const Wire__Parallel *parallel = spec ? spec->parallel : NULL;

	if (!asked)
		return json_pack("{sn sn sn sn sn sn sn}", "ranks", "cpus", "memory", "gpus",
				 "time_limit", "directory", "comment");
	return json_pack(
		"{so sI sI sI so so so}", "ranks",
		parallel ? json_integer(parallel->ranks) : json_null(), "cpus",
		parallel ? (json_int_t)parallel->ranks * parallel->cpus : asked->cpus, "memory",
		(json_int_t)(parallel ? parallel->ranks * parallel->memory : asked->memory), "gpus",
		parallel ? (json_int_t)parallel->ranks * parallel->gpus : asked->gpus, "time_limit",
		json_time(asked->time_ms), "directory",
		json_text_or_null(spec->constraints->directory), "comment",
		json_text_or_null(spec->comment));
}

static json_t *describe_tasks(const Wire__Record *record)
{
	const Wire__Array *array = record->spec->array;

	return json_pack("{si si si si si si si si}", "total", array->count, "queued",
			 array->count - record->tasks_running - array_tasks_ended(record),
			 "running", record->tasks_running, "done", record->tasks_done, "failed",
			 record->tasks_failed, "killed", record->tasks_killed, "lost",
			 record->tasks_lost, "limit", array->limit);
}

/* How the job stands to other jobs, and to its own attempts and parts. */
static json_t *describe_relations(const Wire__Record *record)
{
	const Wire__JobSpec *spec = record->spec ?: &(Wire__JobSpec)WIRE(job_spec);
	json_t *dependencies = json_array();

	for (size_t i = 0; i < spec->n_dependencies; i++) {
		const Wire__Dependency *dependency = spec->dependencies[i];

		json_array_append_new(
			dependencies,
			json_pack("{ss ss sb}", "id",
				  job_id_format(dependency->job, dependency->is_task).text, "kind",
				  dependency_option(dependency), "met", dependency->is_met));
	}
	return json_pack(
		"{si so si sb so so ss? so}", "restarts", spec->restarts, "hosts",
		json_text_or_null(spec->parallel && *record->node ? spec->parallel->hosts : ""),
		"priority", spec->priority, "held", spec->is_held, "dependencies", dependencies,
		"tasks", spec->array ? describe_tasks(record) : json_null(), "array",
		spec->is_task ? job_id_format(task_array(record->job), false).text : NULL, "index",
		spec->is_task ? json_integer(task_index(record->job)) : json_null());
}

json_t *record_to_json(const Wire__Record *record)
{
	char name[JOB_NAME_SIZE];
	json_t *job = json_pack(
		"{ss so so so so so ss sb sf sI so so so so so so so so}", "id", record_id(record),
		"name", json_text(record_name(record, name)), "user", json_text(record->user),
		"command", json_text(record->summary), "node", json_text_or_null(record->node),
		"origin", json_text(record->origin), "state", job_state_name(record->state),
		"detached", record->detached, "cpu_seconds", (double)record->cpu_us / 1e6,
		"peak_memory", (json_int_t)record->peak_memory, "exit_status",
		json_exit_status(record->status), "signal", json_signal(record->status),
		"submitted", json_time(record->submitted_ms), "started",
		json_time(record->started_ms), "ended", json_time(record->ended_ms), "note",
		json_text_or_null(record->note), "reason", json_text_or_null(record->reason),
		"expected_start", json_time(record->expected_start_ms));

	if (!json_object_update_new(job, describe_request(record->spec)) &&
	    !json_object_update_new(job, describe_relations(record)))
		return job;
	json_decref(job);
	return NULL;
}
