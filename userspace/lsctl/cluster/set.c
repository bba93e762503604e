// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lsctl/common/command.h"

struct change {
	/* Both NULL for --save alone. */
	const char *key, *value;
	const char *on;
	bool all, save;
};

/* The nodes to change, as "lsctl --json nodes" would list them. NULL if the library failed. */
static json_t *list_nodes(struct loadshare *handle, const char *on, bool all)
{
	json_t *nodes;
	char *json;

	if (on)
		return json_pack("[{so}]", "name", json_string(on) ?: json_string("?"));
	if (all ? loadshare_nodes(handle, &json) : loadshare_status(handle, &json))
		return NULL;
	nodes = parse_answer(json);
	return all ? nodes : json_pack("[o]", nodes);
}

static int set_one(struct loadshare *handle, const char *node, const struct change *change)
{
	int err = change->key ? loadshare_set(handle, node, change->key, change->value) : 0;

	return err || !change->save ? err : loadshare_save(handle, node, change->key);
}

/* A node that fails does not stop the rest. */
static int set_each(struct invocation *invocation, const json_t *nodes, const struct change *change)
{
	json_t *changed = json_array(), *failed = json_array(), *node;
	int status = EXIT_SUCCESS;
	size_t i;

	json_array_foreach(nodes, i, node) {
		json_t *name = json_object_get(node, "name");
		int err = set_one(invocation->handle, json_string_value(name), change);

		if (err)
			status = library_failed(invocation);
		json_array_append(err ? failed : changed, name);
	}
	if (invocation->json)
		print_json(stdout, json_pack("{sO sO}", "changed", changed, "failed", failed));
	json_decref(changed);
	json_decref(failed);
	return status;
}

static void parse_own_options(struct invocation *invocation, struct change *change)
{
	parse_options(invocation, NULL, LAST("on", &change->on), FLAG("all", &change->all),
		      FLAG("save", &change->save));
}

static int run(struct invocation *invocation)
{
	struct change change = {};
	json_t *nodes;
	int status;

	/* Options may come before or after KEY VALUE. VALUE can begin with a minus. */
	parse_own_options(invocation, &change);
	if (!change.save || invocation->argv[optind]) {
		char **pair = operands(invocation, 2, INT_MAX);

		change.key = pair[0];
		change.value = pair[1];
		optind++;
		shift_arguments(invocation);
		parse_own_options(invocation, &change);
	}
	operands(invocation, 0, 0);
	if (change.on && (change.all || !*change.on))
		bad_usage(invocation, "give either --on with a node, or --all");

	nodes = list_nodes(invocation->handle, change.on, change.all);
	status = nodes ? set_each(invocation, nodes, &change) : library_failed(invocation);
	json_decref(nodes);
	return status;
}

const struct command command_set = {
	.name = "set",
	.synopsis = "[--on NODE | --all] [--save] KEY VALUE",
	.summary = "Change a setting while the agent runs",
	.help = "It needs root or node.admin_group on each node that it changes.\n\n"
		"  --on NODE  on NODE, rather than here\n"
		"  --all      on every node\n"
		"  --save     keep it over restarts and reboots. With no KEY, keep every\n"
		"             setting as it is now, and so those written to sysfs too\n",
	.example = "lsctl set --all --save load.rule 'any runqueue free_memory'",
	.run = run,
	.takes_command = true,
};
