// SPDX-License-Identifier: GPL-2.0-or-later
/* Says what a job of this origin waits for, and what keeps it from each node. */
#include "agent/admin/admin.h"
#include "agent/origin/delay.h"
#include "agent/workflow/describe.h"
#include "agent/workflow/parallel.h"
#include "base/json.h"

static json_t *explain_nodes(const struct origin_job *job)
{
	unsigned int count;
	struct member **members = cluster_list(job->origin->cluster, &count);
	json_t *nodes = json_array();
	char text[TEXT_SIZE];

	for (unsigned int i = 0; i < count; i++) {
		if (job->constraints.only && members[i] != job->constraints.only)
			continue;
		delay_explain_node(job, members[i], text);
		json_array_append_new(nodes, json_pack("{so ss}", "node",
						       json_text(members[i]->name), "text", text));
	}
	free(members);
	return nodes;
}

int handle_why(void *part, struct request *request)
{
	const Wire__JobSelector *args = request->args;
	const struct origin_job *job = origin_job_find(part, args->job, args->user), *queued;
	char text[TEXT_SIZE], sentence[TEXT_SIZE];
	u32 ranks_held;
	int err = check_whose_jobs(request, args->user);

	/* A task that has yet to be made waits for what its array does. */
	job = job ?: origin_job_find(part, task_array(args->job), args->user);
	if (err || !job || job->spec->part_of || !origin_job_is_waiting(job))
		return err ?: error_set(&request->error, ESTALE, "the job waits no longer");
	queued = workflow_explain(job, text);
	if (queued)
		delay_explain(queued, text);
	format_into(sentence, "waits %s%s", queued ? "for " : "", text);
	if (job->parallel && parallel_waiting_part(job, &ranks_held))
		append_into(sentence, ", and holds %u of its %u ranks", ranks_held,
			    job->spec->parallel->ranks);
	return answer_json_data(request, json_pack("{so so}", "text", json_text(sentence), "nodes",
						   queued ? explain_nodes(queued) : json_array()));
}
