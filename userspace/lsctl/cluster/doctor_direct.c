// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether bulk data can go directly to each node: a small job there is asked for a connection. */
#include "lib/client/job.h"
#include "lsctl/cluster/doctor.h"

#define CHECK "direct"
#define SLOWER "so bulk data goes through the agents, which is slower"
#define CURE "set cluster.direct_ports there to a range that its firewall lets in, or to none"
/* A firewall that drops packets costs seconds for each node. */
#define FAILURES_MAX 3

static json_t *check_started(struct loadshare_job *job, unsigned int *failures)
{
	if (!strcmp(job->record->node, job->record->origin))
		return NULL;
	if (!*job->direct.host)
		return finding_skipped(
			CHECK,
			"it is behind a gateway, has an older loadshare, or cluster.direct_ports is none here; " SLOWER);
	if (job_try_direct(job))
		return finding_skipped(CHECK, "a trial job failed");
	if (job->direct.state == DIRECT_UP)
		return finding_ok(CHECK, "bulk data goes over a direct connection");
	if (!strcmp(job->direct.failure, DIRECT_TURNED_OFF))
		return finding_skipped(CHECK, DIRECT_TURNED_OFF ", " SLOWER);
	++*failures;
	make_printable(job->direct.failure);
	return finding_problem(CHECK, CURE, "%s; " SLOWER, job->direct.failure);
}

static json_t *check_node(struct loadshare *handle, const char *node, unsigned int *failures)
{
	static const int stdio[] = { LOADSHARE_NULL, LOADSHARE_NULL, LOADSHARE_NULL };
	struct loadshare_job *job = must(loadshare_job_new(handle));
	char *argv[] = { "/bin/sleep", "30", NULL };
	int err = loadshare_job_set(job, "on", node) ?: loadshare_job_set(job, "home", NULL);
	json_t *finding;

	err = err ?: loadshare_job_start(job, argv, stdio);
	finding = err ? finding_skipped(CHECK, "a trial job could not start") :
			check_started(job, failures);
	*failures += err == -ETIMEDOUT ? FAILURES_MAX : 0;
	loadshare_job_free(job);
	return finding;
}

void check_direct(struct loadshare *handle, json_t *reports, json_t *findings)
{
	unsigned int failures = 0;
	const char *node;
	json_t *report, *finding;

	json_object_foreach(reports, node, report) {
		if (!flag_at(report, "takes_jobs") || json_object_size(reports) == 1)
			continue;
		if (!flag_at(report, "caller_may_run"))
			finding = finding_skipped(CHECK, NEEDS_ACCOUNT);
		else if (failures >= FAILURES_MAX)
			finding = finding_skipped(CHECK,
						  "not tried, after the failures on other nodes");
		else
			finding = check_node(handle, node, &failures);
		if (finding)
			findings_add(findings, node, finding);
	}
}
