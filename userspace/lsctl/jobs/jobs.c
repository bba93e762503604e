// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

#define ROW "%-16s  %-*s  %-7s  %-*s  %8s  %s"

static void show_processes(const json_t *processes)
{
	json_t *process;
	size_t i;

	json_array_foreach(processes, i, process) {
		const json_t *counts = json_object_get(process, "messages");

		printf("%s(%s, %s) sent %s and received %s", i ? "; " : "  # ",
		       text_of(process, "index"), text_of(process, "id"), text_of(counts, "sent"),
		       text_of(counts, "received"));
	}
}

static void show_reason(const json_t *job)
{
	double start = number_at(job, "expected_start");

	if (json_is_string(json_object_get(job, "reason")))
		printf("  # reason: %s", text_of(job, "reason"));
	if (start > 0)
		printf("; it should start in %.0f s",
		       max(start - (double)wall_clock_ms() / 1000, 0.0));
}

static void show(json_t *jobs)
{
	int user_width = column_width(jobs, "user", "USER"),
	    node_width = column_width(jobs, "node", "NODE");
	json_t *job;
	size_t i;

	printf(ROW "\n", "ID", user_width, "USER", "STATE", node_width, "NODE", "CPU-S", "COMMAND");
	json_array_foreach(jobs, i, job) {
		char seconds[32];

		format_into(seconds, "%.1f", number_at(job, "cpu_seconds"));
		printf(ROW, text_of(job, "id"), user_width, text_of(job, "user"),
		       coloured(text_of(job, "state"), 7), node_width, text_of(job, "node"),
		       seconds, text_of(job, "command"));
		if (json_is_string(json_object_get(job, "note")))
			printf("  # %s", text_of(job, "note"));
		else if (json_integer_value(json_object_get(job, "exit_status")))
			printf("  # it exited with %s", text_of(job, "exit_status"));
		show_reason(job);
		show_processes(json_object_get(job, "processes"));
		putchar('\n');
	}
}

static int run(struct invocation *invocation)
{
	const char *user = NULL, *id;
	bool all = false;
	char *json;

	parse_options(invocation, NULL, FLAG("all", &all), LAST("user", &user));
	id = operands(invocation, 0, 1)[0];
	return print_answer(invocation, loadshare_jobs(invocation->handle, id, user, all, &json),
			    &json, show);
}

const struct command command_jobs = {
	.name = "jobs",
	.synopsis = "[--all] [--user U] [ID]",
	.summary = "List your queued and running jobs, on every node that is up",
	.help = "Root and node.admin_group see everyone's.\n\n"
		"  --all        submitted jobs that have ended, too\n"
		"  --user U     only those of U\n",
	.example = "lsctl jobs --all --json | jq -r '.[] | select(.state == \"failed\") | .id'",
	.run = run,
};
