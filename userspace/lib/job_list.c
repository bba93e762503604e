// SPDX-License-Identifier: LGPL-2.1-or-later
/* The JSON of "lsctl jobs": each job's record, with its processes from the registry. */
#include "lib/control/selection.h"
#include "lib/messaging/services.h"

/* A notification is listed only if it has failed, or has taken longer than this. */
#define NOTIFICATION_MS 10000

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

static int add_job(struct records *records, const struct selection *selection, u64 id, int flags)
{
	Wire__JobSelector args = WIRE(job_selector, .job = id, .user = selection->user,
				      .all = true);
	size_t first = records->count;
	int err = records_add(records, NULL, args);

	if (err || (records->count > first && (flags & LOADSHARE_WHOLE_ARRAYS ||
					       !spec_is_array(records->record[first]->spec))))
		return err;
	/* With no record it may still be an array, whose origin is down and whose tasks run on. */
	while (records->count > first)
		wire__record__free_unpacked(records->record[--records->count], NULL);
	args.tasks = true;
	err = id < JOB_NUMBER_END && !(flags & LOADSHARE_WHOLE_ARRAYS) ?
		      records_add(records, NULL, args) :
		      0;
	return err ?: records->count > first ? 0 : records_explain_absence(records, id);
}

static int gather(struct records *records, const struct selection *selection, int flags)
{
	bool wants_ended = flags & LOADSHARE_ENDED_TOO ||
			   selection->states & ~(BIT(JOB_QUEUED) | BIT(JOB_RUNNING));
	Wire__JobSelector args = WIRE(job_selector, .user = selection->user, .all = wants_ended,
				      .tasks = (flags & LOADSHARE_TASKS_TOO) != 0);
	int err = selection->count ? 0 : records_add(records, NULL, args);

	for (size_t i = 0; !err && i < selection->count; i++)
		err = add_job(records, selection, selection->ids[i], flags);
	records_merge(records);
	return err;
}

/* An array stands for its tasks, which follow it in the order. */
static bool is_hidden(const Wire__Record *record, const json_t *arrays)
{
	if (spec_is_task(record->spec))
		return json_object_get(arrays, job_id_format(task_array(record->job), false).text);
	return record->spec && record->spec->is_notification &&
	       (record->state == JOB_DONE ||
		(!job_is_terminal(record->state) &&
		 wall_clock_ms() < record->submitted_ms + NOTIFICATION_MS));
}

static void filter(struct records *records, const struct selection *selection, int flags)
{
	json_t *arrays = json_object();
	size_t kept = 0;

	for (size_t i = 0; i < records->count; i++) {
		Wire__Record *record = records->record[i];

		if (spec_is_array(record->spec) && !(flags & LOADSHARE_TASKS_TOO))
			json_object_set_new(arrays, record_id(record), json_true());
		if (selection_matches(selection, record) &&
		    (selection->count || !is_hidden(record, arrays)))
			records->record[kept++] = record;
		else
			wire__record__free_unpacked(record, NULL);
	}
	records->count = kept;
	json_decref(arrays);
}

int loadshare_select_jobs(struct loadshare *handle, const struct loadshare_selection *jobs,
			  char **json)
{
	struct records records = { .handle = handle };
	struct selection selection;
	int err = selection_init(&selection, handle, jobs);

	err = err ?: gather(&records, &selection, jobs->flags);
	filter(&records, &selection, jobs->flags);
	err = err ?: dump(&records, json);
	if (!err)
		format_into(handle->error.text, "%s%s",
			    *records.missed ? "jobs may be missing, since these nodes are down: " :
					      "",
			    records.missed);
	records_exit(&records);
	selection_exit(&selection);
	return err;
}

int loadshare_jobs(struct loadshare *handle, const char *id, const char *user, int all, char **json)
{
	return loadshare_select_jobs(handle,
				     LOADSHARE_SELECTION(.ids = (const char *[]){ id, NULL },
							 .user = user,
							 .flags = all ? LOADSHARE_ENDED_TOO : 0),
				     json);
}
