// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <unistd.h>

#include "job/bring.h"
#include "lsctl/cluster/setup.h"

static int make_cluster(struct setup *setup, struct invitation *invitation, struct keys *keys,
			struct error *error)
{
	if (!access(setup->key_file, F_OK))
		return error_set(
			error, EEXIST,
			"this machine is in a cluster already, by %s; 'lsctl invite' prints an invitation",
			setup->key_file);
	if (setup_find_addresses(setup, invitation, error)) {
		setup_listen_on_ipv6(setup);
		if (setup_find_addresses(setup, invitation, error))
			return -EADDRNOTAVAIL;
	}
	*keys = (struct keys){ .count = setup->shares_key, .has_node_key = !setup->shares_key };
	arc4random_buf(setup->shares_key ? keys->key[0] : keys->node_key, KEY_SIZE);
	return setup_write(setup, keys, NULL, error) ?: setup_start(setup, error);
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		SETUP_OPTIONS, { "shared-key", no_argument, NULL, OPTION_SHARED_KEY }, {}
	};
	struct invitation invitation = {};
	struct setup setup;
	struct error error;
	struct keys keys;
	int err;

	setup_parse_options(&setup, invocation, options);
	operands(invocation, 0, 0);
	err = setup_read(&setup, &error) ?: make_cluster(&setup, &invitation, &keys, &error);
	if (err >= 0 && !invocation->json)
		fputs("If the machines share no file system, run this once they have joined:\n  " BRING_COMMAND
		      "\n",
		      stderr);
	if (err >= 0)
		print_invitation(invocation, &setup, &keys, &invitation);
	return setup_finish(err, &error);
}

const struct command command_init = {
	.name = "init",
	.synopsis = "[--role R] [OPTIONS]",
	.summary = "Make a new cluster of this machine, and print its invitation",
	.help = "It writes a key and the configuration, and has systemd start the agent. Other\n"
		"settings in the file stay as they are.\n\n" SETUP_HELP
		"  --shared-key   use one key for all nodes, so that release 0.1.0 can join\n",
	.example = "sudo lsctl init",
	.run = run,
};
