// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/record.h"

/*
 * Within one attempt, the execution node knows best how a job is running. But only the origin knows
 * what follows a loss, and its decisions stand.
 */
u64 record_precedence(const Wire__Record *record)
{
	bool is_lost = record->state == JOB_LOST;
	bool is_guess = is_lost || record->state == JOB_RUNNING;

	if (record->from_origin)
		return record->attempt * 4ULL + (is_guess ? 1 : 3);
	return record->attempt * 4ULL + (is_lost ? 0 : 2);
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

static json_t *json_time(u64 ms)
{
	return ms ? json_real((double)ms / 1000) : json_null();
}

/* What the job has asked for. All is null if only a node of release 0.1.0 has a record of it. */
static json_t *describe_request(const Wire__JobSpec *spec)
{
	const Wire__Resources *asked = spec && spec->constraints ? spec->constraints->resources :
								   NULL;

	if (!asked)
		return json_pack("{sn sn sn sn}", "cpus", "memory", "gpus", "time_limit");
	return json_pack("{sI sI sI so}", "cpus", (json_int_t)asked->cpus, "memory",
			 (json_int_t)asked->memory, "gpus", (json_int_t)asked->gpus, "time_limit",
			 json_time(asked->time_ms));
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

	if (!json_object_update_new(job, describe_request(record->spec)))
		return job;
	json_decref(job);
	return NULL;
}
