// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/keys/roster.h"
#include "lsctl/cluster/setup.h"

static int check_standing(const struct setup *setup, const struct keys *keys, struct error *error)
{
	const struct roster_node *node;
	struct roster roster;
	int err;

	if (keys->count && keys->has_node_key)
		return error_set(
			error, EBUSY,
			"the nodes are moving to keys of their own; run 'lsctl rekey --node-keys' again");
	if (keys->count && (*setup->users || setup->once || setup->expires_ms))
		return error_set(
			error, EOPNOTSUPP,
			"the nodes share one key, which cannot be limited; run 'lsctl rekey --node-keys' first");
	if (keys->count)
		return 0;
	err = roster_open(&roster, setup->key_file, keys, false, error);
	node = roster_find(&roster, key_pairs_derive(keys->node_key).curve_public);
	if (!err && (node ? !roster_trusts(node) : *keys->invite != '\0'))
		err = error_set(error, EPERM, "this node is not %s, so it cannot invite",
				node ? "fully trusted" : "admitted yet");
	roster_close(&roster);
	return err;
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		CONFIG_OPTION,
		{ "user", required_argument, NULL, OPTION_USER },
		{ "once", no_argument, NULL, OPTION_ONCE },
		{ "expires", required_argument, NULL, OPTION_EXPIRES },
		{},
	};
	struct invitation invitation = {};
	struct setup setup;
	struct error error;
	struct keys keys;
	int err;

	setup_parse_options(&setup, invocation, options);
	operands(invocation, 0, 0);
	err = setup_read(&setup, &error) ?: keys_read(setup.key_file, &keys, &error);
	err = err ?: check_standing(&setup, &keys, &error);
	err = err ?: setup_find_addresses(&setup, &invitation, &error);
	if (!err)
		print_invitation(invocation, &setup, &keys, &invitation);
	return setup_finish(err, &error);
}

const struct command command_invite = {
	.name = "invite",
	.synopsis = "[--user NAME]... [--once] [--expires T]",
	.summary = "Print an invitation to this machine's cluster, for 'lsctl join'",
	.help = "It is good until 'lsctl rekey', or until this node is revoked.\n\n"
		"  --user NAME    the new node speaks only for NAME, and takes no one else's jobs\n"
		"  --once         it admits one node\n"
		"  --expires T    it admits none after T, such as 30m or 24h\n" CONFIG_HELP,
	.example = "sudo lsctl invite | ssh root@bob lsctl join",
	.run = run,
};
