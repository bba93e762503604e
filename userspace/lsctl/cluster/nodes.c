// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

#define ROW "%-*s  %s  %s %5s %5s %5s %5s %9s %9s %7s  %-*s %5s"

/* "1/4" if one of four is set aside. */
static const char *gpus_in_use(const json_t *node, char text[TEXT_SIZE])
{
	double all = number_at(node, "gpus");

	if (!all || !strcmp(text_at(node, "state"), "unknown"))
		return text_of(node, "gpus");
	snprintf(text, TEXT_SIZE, "%.0f/%.0f",
		 all - number_at(json_object_get(node, "spare"), "gpus"), all);
	return text;
}

static void show_remarks(const json_t *node)
{
	const char *note = *text_at(node, "drain_reason") ? "drain_reason" : "suspect";
	const char *separator = "  # ";
	json_t *holder, *user;
	size_t i;

	json_array_foreach(json_object_get(node, "users"), i, user) {
		char *name = printable_copy(json_string_value(user) ?: "", USER_NAME_SIZE);

		printf("%s%s", i ? ", " : "  # only for ", name);
		separator = "; ";
		free(name);
	}
	if (*text_at(node, note)) {
		printf("%s%s", separator, text_of(node, note));
		separator = "; ";
	}
	json_array_foreach(json_object_get(node, "gpu_holders"), i, holder)
		printf("%sGPU %s: %s %s", i ? "; " : separator, text_of(holder, "gpu"),
		       text_of(holder, "user"), text_of(holder, "job"));
	putchar('\n');
}

static void show(json_t *nodes)
{
	int width = column_width(nodes, "name", "NODE"),
	    role_width = column_width(nodes, "role", "ROLE");
	char gpus[TEXT_SIZE];
	json_t *node;
	size_t i;

	printf(ROW "\n", width, "NODE", coloured("HEALTH", 8), coloured("STATE", 11), "CPUS",
	       "JOBS", "RUNQ", "IDLE%", "FREE-MIB", "SYSCALLS", "FAULTS", role_width, "ROLE",
	       "GPUS");
	json_array_foreach(nodes, i, node) {
		const json_t *load = json_object_get(node, "load");

		printf(ROW, width, text_of(node, "name"), coloured(text_of(node, "health"), 8),
		       coloured(text_of(node, "state"), 11), text_of(node, "cpus"),
		       text_of(node, "running"), text_of(load, "runqueue"), text_of(load, "idle"),
		       text_of(load, "free_memory"), text_of(load, "syscalls"),
		       text_of(load, "page_faults"), role_width, text_of(node, "role"),
		       gpus_in_use(node, gpus));
		show_remarks(node);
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
		"second. GPUS is how many are set aside, of how many; their holders follow.\n" EXPRESSION_HELP
			REQUIRE_HELP ORDER_HELP,
	.example = "lsctl nodes --json | jq -r '.[] | select(.health == \"down\") | .name'",
	.run = run,
};
