// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <unistd.h>

#include "job/bring.h"
#include "lsctl/cluster/setup.h"

static int make_cluster(struct setup *setup, struct invitation *invitation, struct error *error)
{
	if (!access(setup->key_file, F_OK))
		return error_set(
			error, EEXIST,
			"this machine is in a cluster already, by %s; 'lsctl invite' prints its invitation",
			setup->key_file);
	if (setup_find_addresses(setup, invitation, error)) {
		setup_listen_on_ipv6(setup);
		if (setup_find_addresses(setup, invitation, error))
			return -EADDRNOTAVAIL;
	}
	arc4random_buf(invitation->key, sizeof(invitation->key));
	return setup_write(setup, invitation->key, NULL, error) ?: setup_start(setup, error);
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = { SETUP_OPTIONS, {} };
	struct invitation invitation = {};
	struct setup setup;
	struct error error;
	int err;

	setup_parse_options(&setup, invocation, options);
	operands(invocation, 0, 0);
	err = setup_read(&setup, &error) ?: make_cluster(&setup, &invitation, &error);
	if (err >= 0 && !invocation->json)
		fputs("If the machines share no file system, run this once they have joined:\n  " BRING_COMMAND
		      "\n",
		      stderr);
	if (err >= 0)
		print_invitation(invocation, &invitation);
	return setup_finish(err, &error);
}

const struct command command_init = {
	.name = "init",
	.synopsis = "[--role R] [OPTIONS]",
	.summary = "Make a new cluster of this machine, and print its invitation",
	.help = "It writes a key and the configuration, and has systemd start the agent. Other\n"
		"settings in the file stay as they are.\n\n" SETUP_HELP,
	.example = "sudo lsctl init",
	.run = run,
};
