// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/records.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/services.h"

int parse_job_id(struct loadshare *handle, const char *text, uint64_t *id)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	*id = digits == 16 && !text[digits] ? strtoull(text, NULL, 16) : 0;
	return *id ? 0 :
		     error_set(
			     &handle->error, EINVAL,
			     "'%s' is not a job's id, which has 16 digits; 'lsctl jobs' lists them",
			     text);
}

static int keep(struct records *records, const Wire__Record *record)
{
	Wire__Record **grown;

	if (records->count == records->capacity) {
		grown = reallocarray(records->record, 2 * records->capacity + 16,
				     sizeof(Wire__Record *));
		if (!grown)
			return out_of_memory(records->handle);
		records->record = grown;
		records->capacity = 2 * records->capacity + 16;
	}
	records->record[records->count] = wire_copy(&record->base);
	if (!records->record[records->count])
		return out_of_memory(records->handle);
	records->count++;
	return 0;
}

struct gathering {
	struct records *records;
	Wire__Query query;
	/* Of the last answer to a query of one node. */
	u64 cursor;
};

static int take_page(void *context, const Wire__Answer *answer)
{
	struct gathering *gathering = context;
	int err = answer_error(gathering->records->handle, answer);

	if (err == -EHOSTDOWN) {
		gathering->records->missed++;
		err = 0;
	}
	for (size_t i = 0; !err && i < answer->n_records; i++)
		err = keep(gathering->records, answer->records[i]);
	gathering->cursor = answer->cursor;
	return err;
}

static int take_first_page(void *context, const Wire__Answer *answer)
{
	struct gathering *gathering = context;
	Wire__Query query = gathering->query;
	int err = take_page(gathering, answer);

	query.everywhere = false;
	query.node = answer->node;
	while (!err && gathering->cursor) {
		query.cursor = gathering->cursor;
		err = session_ask(gathering->records->handle, &query, take_page, gathering);
	}
	return err;
}

/*
 * Within one attempt the host knows better how it goes, but only the origin knows what follows a
 * loss, and what it has decided stands.
 */
static u64 authority(const Wire__Record *record)
{
	bool is_lost = record->state == WIRE__RECORD__STATE__LOST;
	bool is_guess = is_lost || record->state == WIRE__RECORD__STATE__RUNNING;

	if (record->from_origin)
		return record->attempt * 4ULL + (is_guess ? 1 : 3);
	return record->attempt * 4ULL + (is_lost ? 0 : 2);
}

static int by_job_then_authority(const void *first, const void *second)
{
	const Wire__Record *a = *(Wire__Record *const *)first, *b = *(Wire__Record *const *)second;
	int order = ORDER(a->job, b->job) ?: strcmp(a->user, b->user);

	return order ?: ORDER(authority(b), authority(a));
}

static int by_age(const void *first, const void *second)
{
	const Wire__Record *a = *(Wire__Record *const *)first, *b = *(Wire__Record *const *)second;

	return ORDER(a->submitted_ms, b->submitted_ms) ?: ORDER(a->job, b->job);
}

static void merge(struct records *records)
{
	size_t kept = 0;

	qsort(records->record, records->count, sizeof(Wire__Record *), by_job_then_authority);
	for (size_t i = 0; i < records->count; i++) {
		Wire__Record *record = records->record[i],
			     *last = kept ? records->record[kept - 1] : NULL;

		if (last && last->job == record->job && !strcmp(last->user, record->user)) {
			wire__record__free_unpacked(record, NULL);
			continue;
		}
		/* Its origin is away, and will run it again. */
		if (!record->from_origin && record->state == WIRE__RECORD__STATE__LOST &&
		    record->retries)
			record->state = WIRE__RECORD__STATE__QUEUED;
		records->record[kept++] = record;
	}
	records->count = kept;
	qsort(records->record, records->count, sizeof(Wire__Record *), by_age);
}

int records_gather(struct records *records, struct loadshare *handle, Wire__Query query)
{
	struct gathering gathering = { records, query };
	int err;

	*records = (struct records){ handle };
	gathering.query.topic = WIRE__QUERY__TOPIC__JOBS;
	err = session_ask(handle, &gathering.query, take_first_page, &gathering);
	if (!err && records->count)
		merge(records);
	return err;
}

void records_exit(struct records *records)
{
	while (records->count)
		wire__record__free_unpacked(records->record[--records->count], NULL);
	free(records->record);
	records->record = NULL;
}

int records_explain_absence(const struct records *records, u64 id)
{
	return error_set(&records->handle->error, ENOENT,
			 "you have no job " JOB_ID_FORMAT "%s; 'lsctl jobs --all' lists yours", id,
			 records->missed ? " on the nodes that are up" : "");
}

static json_t *json_time(u64 ms)
{
	return ms ? json_real((double)ms / 1000) : json_null();
}

static json_t *describe(const Wire__Record *record)
{
	static const char *const states[] = { "queued", "running", "done",
					      "failed", "killed",  "lost" };
	char id[32];

	snprintf(id, sizeof(id), JOB_ID_FORMAT, (u64)record->job);
	return json_pack("{ss so so so so ss sb sf sI so so so so so so}", "id", id, "user",
			 json_text(record->user), "command", json_text(record->summary), "node",
			 json_text_or_null(record->node), "origin", json_text(record->origin),
			 "state",
			 (u32)record->state < ARRAY_SIZE(states) ? states[record->state] : "lost",
			 "detached", record->detached, "cpu_seconds", (double)record->cpu_us / 1e6,
			 "peak_memory", (json_int_t)record->peak_memory, "exit_status",
			 json_exit_status(record->status), "signal", json_signal(record->status),
			 "submitted", json_time(record->submitted_ms), "started",
			 json_time(record->started_ms), "ended", json_time(record->ended_ms),
			 "note", json_text_or_null(record->note));
}

/* Each once, under the first of its names. */
static json_t *describe_processes(const json_t *job, const json_t *services)
{
	json_t *processes = json_array(), *seen = json_object(), *service;
	size_t i;

	json_array_foreach(services, i, service) {
		const char *serial = json_string_value(json_object_get(service, "process"));

		if (!json_equal(json_object_get(service, "job"), json_object_get(job, "id")) ||
		    !json_equal(json_object_get(service, "user"), json_object_get(job, "user")) ||
		    json_object_get(seen, serial))
			continue;
		json_object_set(seen, serial, service);
		json_array_append(processes, service);
	}
	json_decref(seen);
	return processes;
}

static int dump(const struct records *records, char **json)
{
	json_t *jobs = json_array(), *services = NULL;
	bool any_runs = false;
	int failed = 0;

	for (size_t i = 0; i < records->count; i++)
		any_runs |= records->record[i]->state == WIRE__RECORD__STATE__RUNNING;
	/* The jobs are worth listing even if this fails. */
	if (any_runs)
		services_gather(records->handle, NULL, &services);
	for (size_t i = 0; i < records->count; i++) {
		json_t *job = describe(records->record[i]);

		failed |= json_object_set_new(job, "processes", describe_processes(job, services));
		failed |= json_array_append_new(jobs, job);
	}
	json_decref(services);
	*json = failed ? NULL : json_dumps(jobs, JSON_REAL_PRECISION(15));
	json_decref(jobs);
	return *json ? 0 : out_of_memory(records->handle);
}

int loadshare_jobs(struct loadshare *handle, const char *id, const char *user, int all, char **json)
{
	Wire__Query query = WIRE(query, .everywhere = true, .user = (char *)user, .all = all || id);
	int err = id ? parse_job_id(handle, id, &query.job) : 0;
	struct records records;

	if (err)
		return err;
	err = records_gather(&records, handle, query);
	if (!err && id && !records.count)
		err = records_explain_absence(&records, query.job);
	err = err ?: dump(&records, json);
	records_exit(&records);
	return err;
}
