// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

#define ROW "%-*s  %s  %s %5s %5s %5s %5s %9s %9s %7s%s%s\n"

static void show(json_t *nodes)
{
	int width = column_width(nodes, "name", "NODE");
	json_t *node;
	size_t i;

	printf(ROW, width, "NODE", coloured("HEALTH", 8), coloured("STATE", 11), "CPUS", "JOBS",
	       "RUNQ", "IDLE%", "FREE-MIB", "SYSCALLS", "FAULTS", "", "");
	json_array_foreach(nodes, i, node) {
		const json_t *load = json_object_get(node, "load");
		const char *note = json_is_string(json_object_get(node, "drain_reason")) ?
					   "drain_reason" :
					   "suspect";
		bool has_note = json_is_string(json_object_get(node, note));

		printf(ROW, width, text_of(node, "name"), coloured(text_of(node, "health"), 8),
		       coloured(text_of(node, "state"), 11), text_of(node, "cpus"),
		       text_of(node, "running"), text_of(load, "runqueue"), text_of(load, "idle"),
		       text_of(load, "free_memory"), text_of(load, "syscalls"),
		       text_of(load, "page_faults"), has_note ? "  # " : "",
		       has_note ? text_of(node, note) : "");
	}
}

static int run(struct invocation *invocation)
{
	const char *requirement = NULL, *order = NULL;
	char *json;
	int err;

	parse_options(invocation, NULL, ONCE("require", &requirement), ONCE("order", &order));
	operands(invocation, 0, 0);
	err = loadshare_select_nodes(invocation->handle, requirement, order, &json);
	if (err)
		return options_failed(invocation, err);
	if (!strcmp(json, "[]"))
		say("no node meets the requirement");
	return print_answer(invocation, 0, &json, show);
}

const struct command command_nodes = {
	.name = "nodes",
	.synopsis = "[--require E] [--order E]",
	.summary = "List the cluster's nodes and their load",
	.help = "RUNQ is runnable tasks for each CPU. SYSCALLS and FAULTS are for one CPU and\n"
		"second.\n" EXPRESSION_HELP REQUIRE_HELP ORDER_HELP,
	.example = "lsctl nodes --json | jq -r '.[] | select(.health == \"down\") | .name'",
	.run = run,
};
