// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

static int run(struct invocation *invocation)
{
	bool moves = false;

	parse_options(invocation, NULL, FLAG("node-keys", &moves));
	operands(invocation, 0, 0);
	return print_success(invocation, (moves ? loadshare_use_node_keys :
						  loadshare_rekey)(invocation->handle));
}

const struct command command_rekey = {
	.name = "rekey",
	.synopsis = "[--node-keys]",
	.summary = "Make all invitations and forgotten nodes useless, while jobs run on",
	.help = "It needs root. If the nodes share a key, every node must be up, and gets a new\n"
		"one.\n\n"
		"  --node-keys  give each node a key of its own, in place of the shared one\n",
	.example = "sudo lsctl rekey --node-keys",
	.run = run,
};
