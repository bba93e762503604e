// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

#include "lsctl/common/job_text.h"

#define ROW "%-16s  %-*s  %-7s  %-*s  %8s  %s"

/* What follows a job's command on its line. */
struct remarks {
	const char *separator;
};

#define remark(remarks, format, ...) \
	(printf("%s" format, (remarks)->separator, __VA_ARGS__), (remarks)->separator = "; ")

static void show_processes(struct remarks *remarks, const json_t *processes)
{
	json_t *process;
	size_t i;

	json_array_foreach(processes, i, process) {
		const json_t *counts = json_object_get(process, "messages");

		remark(remarks, "(%s, %s) sent %s and received %s", text_of(process, "index"),
		       text_of(process, "id"), text_of(counts, "sent"),
		       text_of(counts, "received"));
	}
}

static void show_remarks(const json_t *job)
{
	double start = number_at(job, "expected_start");
	struct remarks remarks = { "  # " };
	char text[TEXT_SIZE];

	if (json_is_string(json_object_get(job, "note")))
		remark(&remarks, "%s", text_of(job, "note"));
	else if (json_integer_value(json_object_get(job, "exit_status")))
		remark(&remarks, "it exited with %s", text_of(job, "exit_status"));
	if (has_own_name(job))
		remark(&remarks, "name: %s", text_of(job, "name"));
	if (*describe_resources(job, text) && strcmp(text, "1 CPU") != 0)
		remark(&remarks, "%s", text);
	if (*describe_tasks(job, text))
		remark(&remarks, "%s", text);
	if (json_is_string(json_object_get(job, "reason")))
		remark(&remarks, "reason: %s", text_of(job, "reason"));
	if (start > 0)
		remark(&remarks, "it should start in %.0f s",
		       max(start - (double)wall_clock_ms() / 1000, 0.0));
	show_processes(&remarks, json_object_get(job, "processes"));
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
		show_remarks(job);
		putchar('\n');
	}
}

static int run(struct invocation *invocation)
{
	struct loadshare_selection jobs = {};
	bool all = false, tasks = false;
	char *json;
	int err;

	parse_options(invocation, NULL, FLAG("all", &all), FLAG("tasks", &tasks),
		      SELECTION_OPTIONS(&jobs));
	jobs.ids = (const char *const *)operands(invocation, 0, INT_MAX);
	jobs.flags = (all ? LOADSHARE_ENDED_TOO : 0) | (tasks ? LOADSHARE_TASKS_TOO : 0);
	err = loadshare_select_jobs(invocation->handle, &jobs, &json);
	return print_with_warning(invocation, err, &json, show);
}

const struct command command_jobs = {
	.name = "jobs",
	.synopsis = "[OPTIONS] [ID...]",
	.summary = "List your queued and running jobs, on every node that is up",
	.help = "Root and node.admin_group see everyone's. An array is one line, and its id lists\n"
		"its tasks.\n\n"
		"  --all        submitted jobs that have ended, too\n"
		"  --tasks      the tasks of arrays too, once they are about to start\n" SELECTION_HELP,
	.example = "lsctl jobs --all --json | jq -r '.[] | select(.state == \"failed\") | .id'",
	.run = run,
};
