// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

static int run(struct invocation *invocation)
{
	int err;

	parse_options(invocation, NULL);
	err = loadshare_revoke(invocation->handle, operands(invocation, 1, 1)[0]);
	if (!err && *loadshare_error(invocation->handle))
		say("%s", loadshare_error(invocation->handle));
	return print_success(invocation, err);
}

const struct command command_revoke = {
	.name = "revoke",
	.synopsis = "NODE",
	.summary = "Shut a node out of the cluster",
	.help = "It needs root, on a node that is fully trusted. NODE and any others may be down.\n"
		"Jobs that NODE has submitted go on; end them with 'lsctl kill'.\n",
	.example = "sudo lsctl revoke stolen-laptop",
	.run = run,
};
