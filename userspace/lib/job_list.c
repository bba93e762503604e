// SPDX-License-Identifier: LGPL-2.1-or-later
/* The JSON of "lsctl jobs": each job's record, with its processes from the registry. */
#include "lib/client/records.h"
#include "lib/messaging/services.h"

/* Returns an object that maps each job's id to an array of its registry entries. */
static json_t *gather_by_job(struct loadshare *handle)
{
	json_t *by_job = json_object(), *services = NULL, *service;
	size_t i;

	/* The jobs are worth listing even if this fails. */
	services_gather(handle, NULL, &services);
	json_array_foreach(services, i, service) {
		const char *id = text_at(service, "job");

		if (!json_object_get(by_job, id))
			json_object_set_new(by_job, id, json_array());
		json_array_append(json_object_get(by_job, id), service);
	}
	json_decref(services);
	return by_job;
}

/* Lists each process once, under the first of its names. */
static json_t *describe_processes(const Wire__Record *record, const json_t *job,
				  const json_t *by_job)
{
	const json_t *services = json_object_get(by_job, job_id_format(record->job, false).text);
	json_t *processes = json_array(), *seen = json_object(), *service;
	size_t i;

	json_array_foreach(services, i, service) {
		const char *serial = text_at(service, "process");

		if (!json_equal(json_object_get(service, "user"), json_object_get(job, "user")) ||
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
	json_t *jobs = json_array(), *by_job;
	bool any_runs = false;
	int failed = 0;

	for (size_t i = 0; i < records->count; i++)
		any_runs |= records->record[i]->state == JOB_RUNNING;
	by_job = any_runs ? gather_by_job(records->handle) : NULL;
	for (size_t i = 0; i < records->count; i++) {
		json_t *job = record_to_json(records->record[i]);

		failed |= json_object_set_new(job, "processes",
					      describe_processes(records->record[i], job, by_job));
		failed |= json_array_append_new(jobs, job);
	}
	json_decref(by_job);
	if (!failed)
		return dump_json(records->handle, jobs, JSON_REAL_PRECISION(15), json);
	json_decref(jobs);
	*json = NULL;
	return out_of_memory(records->handle);
}

int loadshare_jobs(struct loadshare *handle, const char *id, const char *user, int all, char **json)
{
	Wire__JobSelector args = WIRE(job_selector, .user = (char *)user, .all = all || id);
	int err = id ? parse_job_id(handle, id, &args.job) : 0;
	struct records records;

	if (err)
		return err;
	err = records_gather(&records, handle, NULL, args);
	if (!err && id && !records.count)
		err = records_explain_absence(&records, args.job);
	err = err ?: dump(&records, json);
	records_exit(&records);
	return err;
}
