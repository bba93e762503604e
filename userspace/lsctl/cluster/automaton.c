// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

static void show_actions(const json_t *actions)
{
	int width = column_width(actions, "node", "NODE");
	json_t *action;
	size_t i;

	printf("%-*s  PROBABILITY  REWARDS  PENALTIES\n", width, "NODE");
	json_array_foreach(actions, i, action)
		printf("%-*s  %11.3f  %7s  %9s\n", width, text_of(action, "node"),
		       number_at(action, "probability"), text_of(action, "rewards"),
		       text_of(action, "penalties"));
}

static void show_estimates(const json_t *nodes)
{
	int width = column_width(nodes, "node", "NODE");
	json_t *node;
	size_t i;

	printf("\n%-*s  SPEED  CALIBRATED  ADMITTED  UNANSWERED\n", width, "NODE");
	json_array_foreach(nodes, i, node) {
		printf("%-*s  %5.2f  %10.2f  %7.0f%%  %9.0f%%", width, text_of(node, "node"),
		       number_at(node, "speed"), number_at(node, "calibrated_speed"),
		       100 * number_at(node, "admitted"), 100 * number_at(node, "unanswered"));
		if (json_is_string(json_object_get(node, "suspect")))
			printf("  # %s", text_of(node, "suspect"));
		else if (json_is_true(json_object_get(node, "speed_is_set")))
			printf("  # node.speed is set");
		putchar('\n');
	}
}

static void show(json_t *automaton)
{
	json_t *states = json_object_get(automaton, "states"), *state;
	size_t i;

	if (!json_array_size(json_object_get(json_array_get(states, 0), "actions"))) {
		printf("The policy %s has no nodes to choose between.\n",
		       text_of(automaton, "policy"));
		return;
	}
	json_array_foreach(states, i, state) {
		if (json_is_string(json_object_get(state, "first_free")))
			printf("%sWhen %s is the first free node:\n", i ? "\n" : "",
			       text_of(state, "first_free"));
		show_actions(json_object_get(state, "actions"));
	}
	if (json_array_size(json_object_get(automaton, "nodes")))
		show_estimates(json_object_get(automaton, "nodes"));
}

static int run(struct invocation *invocation)
{
	const char *policy = NULL;
	char *json;

	parse_options(invocation, NULL, LAST("policy", &policy));
	operands(invocation, 0, 0);
	return print_answer(invocation, loadshare_automaton(invocation->handle, policy, &json),
			    &json, show);
}

const struct command command_automaton = {
	.name = "automaton",
	.synopsis = "[--policy P]",
	.summary = "Show the probabilities and speeds that this node has learned",
	.help = "  --policy P  those of P, rather than of the policy in force\n",
	.example = "lsctl automaton --policy automaton-classic",
	.run = run,
};
