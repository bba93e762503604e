// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/keys/key.h"
#include "lsctl/common/command.h"

static int run(struct invocation *invocation)
{
	struct error error;
	const char *path;
	struct keys keys = { .count = 1 };

	parse_options(invocation, NULL);
	path = operands(invocation, 1, 1)[0];
	arc4random_buf(keys.key[0], KEY_SIZE);
	if (key_create(path, &keys, &error)) {
		say("%s", error.text);
		return EXIT_FAILURE;
	}
	if (invocation->json)
		print_json(stdout, json_pack("{so?}", "file", json_string(path)));
	return EXIT_SUCCESS;
}

const struct command command_keygen = {
	.name = "keygen",
	.synopsis = "FILE",
	.summary = "Write a key for all nodes to share",
	.help = "Only its owner can read FILE, and it is never overwritten. Copy it to every\n"
		"node. 'lsctl init' and 'lsctl join' give each node its own key instead.\n",
	.example = "sudo lsctl keygen /etc/loadshare/cluster.key",
	.run = run,
};
