// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/cluster/doctor.h"

#include <errno.h>
#include <unistd.h>

#include "lib/client/caller.h"
#include "lib/client/session.h"

/* make trusts the times of files, which on a shared disk come from several clocks. */
#define SKEW_MAX_MS 1000
#define START_AGENT_CURE \
	"run 'sudo systemctl start loadshare'; if that fails, 'sudo loadshared --check' or 'journalctl -u loadshare' says why. For another socket, set " SOCKET_VARIABLE
#define SUSPECT_CURE \
	"run such a job with '--on NODE' to see why it fails; the node is used again once one succeeds"

struct doctor {
	struct loadshare *handle;
	json_t *findings, *reports;
	u64 asked_ms;
};

/* The node read its clock at some time between our question and now. */
static json_t *check_clock(u64 asked_ms, u64 read_ms)
{
	u64 now_ms = wall_clock_ms();
	u64 skew_ms = read_ms > now_ms ? read_ms - now_ms : max(asked_ms, read_ms) - read_ms;

	if (skew_ms <= SKEW_MAX_MS)
		return finding_ok("clock", "agrees with this one");
	return finding_problem(
		"clock", "run 'sudo timedatectl set-ntp true' on both",
		"%.0f s %s this one; jobs work, but make and the times of jobs suffer",
		(double)skew_ms / 1000, read_ms > now_ms ? "ahead of" : "behind");
}

static json_t *check_version(const char *version)
{
	if (!strcmp(version, VERSION))
		return finding_ok("version", VERSION);
	return finding_problem("version", "upgrade the older, and restart its agent",
			       "the agent is %s and this lsctl is " VERSION, version);
}

static json_t *check_failure(const Wire__Answer *answer)
{
	if (answer->error == EOPNOTSUPP)
		return finding_problem("version", "upgrade it, and restart its agent",
				       "the agent is too old to be examined");
	return finding_problem("agent", "start it, or unlist it with 'sudo lsctl forget NODE'",
			       "down, or not answering");
}

static int report_receive(void *context, const Wire__Answer *answer)
{
	struct doctor *doctor = context;
	json_t *findings = doctor->findings, *report, *finding;
	const char *node = answer->node;
	size_t i;

	if (answer->error && answer->error != EOPNOTSUPP && answer->error != EHOSTDOWN)
		return answer_error(doctor->handle, answer);
	report = json_loadb((char *)answer->data.data, answer->data.len, 0, NULL);
	if (!report) {
		findings_add(findings, node, check_failure(answer));
		return 0;
	}
	findings_add(findings, node, finding_ok("agent", "up"));
	json_array_foreach(json_object_get(report, "findings"), i, finding)
		findings_add(findings, node, json_incref(finding));
	findings_add(findings, node, check_version(text_of(report, "version")));
	findings_add(findings, node,
		     check_clock(doctor->asked_ms,
				 json_integer_value(json_object_get(report, "time_ms"))));
	json_object_set_new(doctor->reports, node, report);
	return 0;
}

static void check_suspects(struct doctor *doctor)
{
	char *json = NULL;
	json_t *nodes, *node;
	size_t i;

	if (loadshare_nodes(doctor->handle, &json))
		return;
	nodes = json_loads(json, 0, NULL);
	json_array_foreach(nodes, i, node)
		if (json_is_string(json_object_get(node, "suspect")))
			findings_add(doctor->findings, text_of(node, "name"),
				     finding_problem("jobs", SUSPECT_CURE, "%s, and so gets few",
						     text_of(node, "suspect")));
	json_decref(nodes);
	free(json);
}

static int run_checks(struct doctor *doctor, const char *user)
{
	struct loadshare *handle = doctor->handle;
	struct caller_directory directory;
	int err = caller_directory(&directory, &handle->error);
	Wire__Constraints constraints = WIRE(constraints, .directory = directory.path);
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__DOCTOR, .everywhere = true,
				 .constraints = &constraints);
	Wire__JobSelector args = WIRE(job_selector, .user = (char *)user);

	if (err)
		return err;
	if (loadshare_status(handle, NULL)) {
		const char *why = loadshare_error(handle);

		findings_add(doctor->findings, NULL,
			     finding_problem("agent", START_AGENT_CURE, "%.*s",
					     (int)strcspn(why, ";"), why));
		return 0;
	}
	constraints.directory_on_network = directory.on_network;
	err = caller_directory_find_shared(&directory, handle);
	doctor->asked_ms = wall_clock_ms();
	err = err ?: session_ask(handle, &query, &args, report_receive, doctor);
	if (err)
		return err;
	check_suspects(doctor);
	check_directory(handle, doctor->reports, doctor->findings);
	check_direct(handle, doctor->reports, doctor->findings);
	return 0;
}

static int run(struct invocation *invocation)
{
	struct doctor doctor = { .handle = invocation->handle };
	const char *user = NULL;
	int status;

	parse_options(invocation, NULL, ONCE("user", &user));
	operands(invocation, 0, 0);
	if (!user && !geteuid())
		user = getenv("SUDO_USER");
	doctor.findings = json_object();
	doctor.reports = json_object();
	status = run_checks(&doctor, user) ? library_failed(invocation) :
					     findings_print(invocation, doctor.findings);
	json_decref(doctor.reports);
	json_decref(doctor.findings);
	return status;
}

const struct command command_doctor = {
	.name = "doctor",
	.synopsis = "[--user U]",
	.summary = "Find what is wrong with the cluster, and say how to cure it",
	.help = "It checks each node's module, BPF, cgroups, journal, peers, key, version and\n"
		"clock, your account there, and whether it fails jobs that run elsewhere. To see\n"
		"whether the current directory is shared, it makes a file in it for a moment and\n"
		"runs a small job on each node. Another tries a direct connection. If a node is\n"
		"missing from the list, run it there. It exits with 1 if it finds a problem.\n\n"
		"  --user U  check the account U; for root and node.admin_group\n",
	.example = "lsctl doctor",
	.run = run,
};
