// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"
#include "lsctl/common/output.h"

static void show(json_t *answer)
{
	double wait = number_at(answer, "expected_start") - (double)wall_clock_ms() / 1000;
	json_t *node;
	size_t i;

	printf("The job %s %s.", text_of(answer, "id"), text_of(answer, "text"));
	if (wait >= 1)
		printf(" It should start in %.0f s.", wait);
	putchar('\n');
	json_array_foreach(json_object_get(answer, "nodes"), i, node)
		printf("  %s %s.\n", text_of(node, "node"), text_of(node, "text"));
}

static int run(struct invocation *invocation)
{
	char *json;

	parse_options(invocation, NULL);
	return print_answer(invocation,
			    loadshare_why(invocation->handle, operands(invocation, 1, 1)[0], &json),
			    &json, show);
}

const struct command command_why = {
	.name = "why",
	.synopsis = "ID",
	.summary = "Say what a job waits for, node by node",
	.example = "lsctl why 4821310",
	.run = run,
};
