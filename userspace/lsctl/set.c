// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lsctl/lsctl.h"

/* The nodes to change, as "lsctl --json nodes" would list them. NULL if the library failed. */
static json_t *list_nodes(struct loadshare *handle, const char *named, bool all)
{
	json_t *nodes;
	char *json;

	if (named)
		return json_pack("[{so}]", "name", json_string(named) ?: json_string("?"));
	if (all ? loadshare_nodes(handle, &json) : loadshare_status(handle, &json))
		return NULL;
	nodes = parse_answer(json);
	return all ? nodes : json_pack("[o]", nodes);
}

/* A node that fails does not stop the rest. */
static int set_each(struct invocation *invocation, const json_t *nodes, char **pair)
{
	json_t *changed = json_array(), *failed = json_array(), *result, *node;
	int status = EXIT_SUCCESS;
	size_t i;

	json_array_foreach(nodes, i, node) {
		json_t *name = json_object_get(node, "name");
		int err = loadshare_set(invocation->handle, json_string_value(name), pair[0],
					pair[1]);

		if (err)
			status = library_failed(invocation);
		json_array_append(err ? failed : changed, name);
	}
	result = json_pack("{so so}", "changed", changed, "failed", failed);
	if (invocation->json)
		print_json(stdout, result);
	else
		json_decref(result);
	return status;
}

static void take_options(struct invocation *invocation, const char **named, bool *all)
{
	enum {
		OPTION_ON = OPTION_OWN,
		OPTION_ALL
	};
	static const struct option options[] = {
		COMMON_OPTIONS,
		{ "on", required_argument, NULL, OPTION_ON },
		{ "all", no_argument, NULL, OPTION_ALL },
		{},
	};
	int option;

	while ((option = next_option(invocation, "", options, NULL)) != -1) {
		if (option == OPTION_ON)
			*named = optarg;
		else
			*all = true;
	}
}

static int run(struct invocation *invocation)
{
	const char *named = NULL;
	bool all = false;
	json_t *nodes;
	char **pair;
	int status;

	/* They may stand on either side of the pair, whose value can begin with a minus. */
	take_options(invocation, &named, &all);
	pair = operands(invocation, 2, INT_MAX);
	optind++;
	shift_arguments(invocation);
	take_options(invocation, &named, &all);
	operands(invocation, 0, 0);
	if (named && (all || !*named))
		bad_usage(invocation, "give either --on with a node, or --all");

	nodes = list_nodes(invocation->handle, named, all);
	status = nodes ? set_each(invocation, nodes, pair) : library_failed(invocation);
	json_decref(nodes);
	return status;
}

const struct command command_set = {
	.name = "set",
	.synopsis = "[--on NODE | --all] KEY VALUE",
	.summary = "Change a load or placement setting while the agent runs",
	.help = "It needs root or node.admin_group on each node that it changes.\n\n"
		"  --on NODE  on NODE, rather than here\n"
		"  --all      on every node\n",
	.example = "lsctl set --all load.rule 'any runqueue free_memory'",
	.run = run,
	.takes_command = true,
};
