// SPDX-License-Identifier: GPL-2.0-or-later
/* What jobs have used on this node. The client adds up the items that have the same key. */
#include "agent/admin/admin.h"
#include "agent/exec/job.h"

#define PAGE_SUMS 2000

struct sums {
	json_t *list;
	/* The key of them all, or NULL. */
	const char *node;
};

static void add_sum(void *context, const char *key, const struct usage_sum *sum)
{
	const struct sums *sums = context;

	json_array_append_new(
		sums->list,
		json_pack("{so sI sf sf sf sf}", "key", json_text(sums->node ?: key), "jobs",
			  (json_int_t)sum->jobs, "cpu_seconds", (double)sum->cpu_us / 1e6,
			  "reserved_cpu_seconds", (double)sum->reserved_cpu_ms / 1e3, "gpu_seconds",
			  (double)sum->gpu_ms / 1e3, "wait_seconds", (double)sum->wait_ms / 1e3));
}

static void add_running_jobs(struct sums *sums, const struct exec *exec,
			     const struct usage_query *query)
{
	char name[JOB_NAME_SIZE];

	for (const struct exec_job *job = exec->jobs; job; job = job->hh.next) {
		struct usage_sum sum;
		Wire__Record record;

		if (job->state != EXEC_RUNNING || job->spec->is_notification ||
		    job->spec->step_of || (query->user && strcmp(query->user, job->key.user) != 0))
			continue;
		record = exec_job_record(job);
		sum = usage_of_job(&record, job->commands);
		add_sum(sums, query->key == BY_NAME ? record_name(&record, name) : job->key.user,
			&sum);
	}
}

int handle_usage(void *part, struct request *request)
{
	const Wire__UsageArgs *args = request->args;
	struct usage_query query = { .user = !request->is_admin ? request->user :
					     *args->user	? args->user :
								  NULL,
				     .since_ms = args->since_ms,
				     .key = min((u32)args->by, (u32)BY_NOTHING),
				     .offset = request->query->cursor,
				     .limit = PAGE_SUMS };
	struct exec *exec = part;
	struct journal *journal = exec->local->journal;
	struct sums sums = { .list = json_array(),
			     .node = query.key == BY_NOTHING ? exec->local->cluster->self->name :
							       NULL };
	int err = check_whose_jobs(request, args->user);

	usage_log_write(&exec->usage_log);
	if (!err && journal->database)
		err = accounting_each(journal, &query, add_sum, &sums, &request->error);
	if (json_array_size(sums.list) == PAGE_SUMS)
		request->answer->cursor = query.offset + PAGE_SUMS;
	else
		add_running_jobs(&sums, exec, &query);
	answer_json_data(request, sums.list);
	return err;
}
