// SPDX-License-Identifier: LGPL-2.1-or-later
/* Fetches an ended job's spec from its origin, and submits that as a new job. */
#include <errno.h>

#include "lib/client/job.h"
#include "lib/client/records.h"

struct fetch {
	struct loadshare *handle;
	Wire__JobSpec *spec;
};

static int take_spec(void *context, const Wire__Answer *answer)
{
	struct fetch *fetch = context;
	int err = answer_error(fetch->handle, answer);

	if (err)
		return err;
	fetch->spec = wire_unpack(&wire__job_spec__descriptor, answer->data.len, answer->data.data);
	return fetch->spec ? 0 : out_of_memory(fetch->handle);
}

/* A task's command is with its array, which may have another origin. */
static int find_original(struct records *records, struct loadshare *handle, u64 id)
{
	int err = records_find(records, handle, id);

	if (err || !spec_is_task(records->record[0]->spec))
		return err;
	records_exit(records);
	return records_find(records, handle, task_array(id));
}

static int fetch_spec(struct fetch *fetch, Wire__RerunArgs *args)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__RERUN);
	struct records records;
	int err = find_original(&records, fetch->handle, args->job);

	if (!err && !records.record[0]->detached)
		err = error_set(&fetch->handle->error, EBUSY, "it was not submitted");
	query.node = err ? NULL : records.record[0]->origin;
	err = err ?: session_ask(fetch->handle, &query, args, take_spec, fetch);
	records_exit(&records);
	return err;
}

int loadshare_rerun(struct loadshare *handle, const char *id, int failed_only, char **json)
{
	Wire__RerunArgs args = WIRE(rerun_args, .failed_only = failed_only != 0);
	struct fetch fetch = { .handle = handle };
	struct loadshare_job *job;
	int err = parse_job_id(handle, id, &args.job);

	if (err)
		return err;
	job = loadshare_job_new(handle);
	err = job ? fetch_spec(&fetch, &args) ?: job_resubmit(job, fetch.spec) :
		    out_of_memory(handle);
	if (err) {
		error_prefix(&handle->error, err, "cannot rerun %s: ", id);
	} else {
		copy_text(handle->error.text, loadshare_job_fact(job, LOADSHARE_FACT_WARNING));
		err = dump_json(handle,
				json_pack("{ss}", "id", loadshare_job_fact(job, LOADSHARE_FACT_ID)),
				0, json);
	}
	loadshare_job_free(job);
	wire__job_spec__free_unpacked(fetch.spec, NULL);
	return err;
}
