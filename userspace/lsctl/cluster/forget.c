// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

static int run(struct invocation *invocation)
{
	parse_options(invocation, NULL);
	return print_success(invocation,
			     loadshare_forget(invocation->handle, operands(invocation, 1, 1)[0]));
}

const struct command command_forget = {
	.name = "forget",
	.synopsis = "NODE",
	.summary = "Take a node that is down off every node's list",
	.help = "It is listed again if it comes back. To shut it out, use 'lsctl revoke'.\n",
	.example = "sudo lsctl forget n3",
	.run = run,
};
