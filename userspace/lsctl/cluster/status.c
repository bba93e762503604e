// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

static void show(json_t *status)
{
	json_t *load = json_object_get(status, "load"), *value;
	json_t *thresholds = json_object_get(status, "thresholds");
	const char *descriptor;

	printf("node     %s\n", text_of(status, "name"));
	printf("state    %s\n", coloured(text_of(status, "state"), 0));
	printf("health   %s\n", coloured(text_of(status, "health"), 0));
	printf("role     %s\n", text_of(status, "role"));
	printf("cpus     %s\n", text_of(status, "cpus"));
	printf("running  %s\n", text_of(status, "running"));
	printf("source   %s\n", text_of(status, "source"));
	if (flag_at(status, "module"))
		puts("module   yes");
	else
		printf("module   no: %s\n", text_of(status, "why_no_module"));
	printf("cgroups  %s\n", flag_at(status, "cgroups") ? "yes" : "no");
	printf("journal  %s\n", flag_at(status, "journal") ? "yes" : "no");
	printf("rule     %s\n", text_of(status, "rule"));
	printf("policy   %s\n", text_of(status, "policy"));

	printf("\n%-16s %10s %10s\n", "DESCRIPTOR", "LOAD", "THRESHOLD");
	json_object_foreach(load, descriptor, value)
		printf("%-16s %10s %10s\n", descriptor, text_of(load, descriptor),
		       text_of(thresholds, descriptor));
}

static int run(struct invocation *invocation)
{
	char *json;

	parse_options(invocation, NULL);
	operands(invocation, 0, 0);
	return print_answer(invocation, loadshare_status(invocation->handle, &json), &json, show);
}

const struct command command_status = {
	.name = "status",
	.summary = "Show this node's load, thresholds and policy",
	.help = "free_memory is in MiB, and idle and the pressures are in percent. The rest are\n"
		"for one CPU, and the system calls, switches and faults for one second.\n",
	.example = "lsctl status --json | jq .load.runqueue",
	.run = run,
};
