// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "cluster/keys/roster.h"
#include "lsctl/cluster/setup.h"

#define TIMEOUT_NS (15 * NSEC_PER_SEC)
#define POLL_MS 100

static int read_invitation(const char *path, struct invitation *invitation, struct error *error)
{
	FILE *file = path && strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
	int err;

	if (!file)
		return error_set(error, errno, "cannot read %s: %m", path);
	if (isatty(fileno(file)))
		fputs("Paste the invitation that 'lsctl init' or 'lsctl invite' printed:\n",
		      stderr);
	err = invitation_read(file, invitation, error);
	if (file != stdin)
		fclose(file);
	return err;
}

enum key_file {
	HAS_NO_KEY,
	HAS_THAT_KEY,
	HAS_ANOTHER_KEY
};

/* Whether the invitation is to the cluster that @own is in, and for the same users. */
static bool is_member_on(const struct roster *roster, const struct roster_node *own,
			 const Wire__Statement *terms)
{
	return own->is_member && roster_find(roster, terms->issuer.data) &&
	       !strcmp(own->admission->users, terms->users);
}

/* A key that was never admitted is of no use. A member of the inviter's cluster keeps its own. */
static int compare_node_key(const struct setup *setup, const struct keys *old,
			    const Wire__Statement *terms, struct error *error)
{
	struct key_pairs pairs = key_pairs_derive(old->node_key);
	struct roster roster;
	int found = roster_open(&roster, setup->key_file, old, false, error);
	const struct roster_node *own = roster_find(&roster, pairs.curve_public);

	if (!found && !own && *old->invite)
		found = HAS_ANOTHER_KEY;
	else if (own ? is_member_on(&roster, own, terms) :
		       key_is(terms->issuer, pairs.curve_public))
		found = HAS_THAT_KEY;
	roster_close(&roster);
	return found;
}

static int compare_key(const struct setup *setup, const struct invitation *invitation,
		       const Wire__Statement *terms, struct error *error)
{
	struct keys old;
	int err = keys_read(setup->key_file, &old, error), found = 0;

	if (err == -ENOENT)
		return HAS_NO_KEY;
	if (err == -EACCES)
		return err;
	if (!err && !terms && old.count && !memcmp(old.key[0], invitation->key, KEY_SIZE))
		return HAS_THAT_KEY;
	if (setup->force)
		return HAS_ANOTHER_KEY;
	if (!err && terms && keys_are_node_keys(&old))
		found = compare_node_key(setup, &old, terms, error);
	return found ?:
		       error_set(
			       error, EEXIST,
			       "%s has another key than the invitation; use --force to leave that cluster",
			       setup->key_file);
}

/* Moves a key file and its roster. */
static int move_key(const char *from, const char *to)
{
	char old[PATH_MAX + 16], new[PATH_MAX + 16];

	format_into(old, "%s" ROSTER_SUFFIX, from);
	format_into(new, "%s" ROSTER_SUFFIX, to);
	return rename(from, to) || (rename(old, new) && errno != ENOENT);
}

/* The old key file is renamed, never deleted. */
static int replace_key(const struct setup *setup, const struct keys *keys, const char *peers,
		       struct error *error)
{
	char backup[PATH_MAX];
	int err;

	format_into(backup, "%s.%llu", setup->key_file, wall_clock_ms());
	if (move_key(setup->key_file, backup))
		return error_set(error, errno, "cannot move %s: %m", setup->key_file);
	err = setup_write(setup, keys, peers, error);
	if (!err || move_key(backup, setup->key_file))
		say("the old key is now %s", backup);
	return err;
}

/* @terms is NULL for a shared key. */
static int take_terms(struct setup *setup, const Wire__Statement *terms, struct error *error)
{
	if (terms && terms->expires_ms && wall_clock_ms() >= terms->expires_ms)
		return error_set(
			error, EINVAL,
			"the invitation has expired; get another with 'sudo lsctl invite'");
	if (!terms || !*terms->users)
		return 0;
	if (setup->role && !strcmp(setup->role, "server"))
		return error_set(
			error, EINVAL,
			"the invitation is for some users only, so this node cannot be a server");
	setup->role = setup->role ?: setup->is_client ? NULL : "workstation";
	return 0;
}

static int configure(struct setup *setup, struct invitation *invitation, struct error *error)
{
	Wire__Statement *terms = invite_terms(invitation->invite);
	int found = take_terms(setup, terms, error) ?: compare_key(setup, invitation, terms, error),
	    err;
	struct keys keys;
	bool answers, has_ipv4 = false;
	char *peers;

	wire__statement__free_unpacked(terms, NULL);
	if (found < 0)
		return found;
	if (found == HAS_THAT_KEY && *invitation->invite)
		say("this node keeps the key that it has; if that has been revoked, join with --force");
	invitation_accept(invitation, &keys);
	answers = invitation_keep_reachable(invitation);
	peers = invitation_peers(invitation, " ");
	if (!answers)
		say("nothing answers at %s yet; is the agent running there, and its port open?",
		    peers);
	for (unsigned int i = 0; i < invitation->count; i++)
		has_ipv4 |= !strchr(invitation->addresses[i].host, ':');
	if (!has_ipv4)
		setup_listen_on_ipv6(setup);
	if (found == HAS_ANOTHER_KEY)
		err = replace_key(setup, &keys, peers, error);
	else
		err = setup_write(setup, found == HAS_NO_KEY ? &keys : NULL, peers, error);
	free(peers);
	return err;
}

static size_t count_up(struct loadshare *handle)
{
	json_t *nodes, *node;
	size_t count = 0, i;
	char *json;

	if (loadshare_nodes(handle, &json))
		return 0;
	nodes = parse_answer(json);
	json_array_foreach(nodes, i, node)
		count += strcmp(text_of(node, "health"), "down") != 0;
	json_decref(nodes);
	return count;
}

/* Returns 1 once the agent sees another node that is up. */
static int await_peer(struct loadshare *handle, struct error *error)
{
	for (u64 since_ns = clock_ns(); clock_ns() - since_ns < TIMEOUT_NS; poll(NULL, 0, POLL_MS))
		if (count_up(handle) > 1)
			return 1;
	return error_set(
		error, ETIMEDOUT,
		"the agent runs and keeps trying, but has met no other; 'lsctl doctor' says why");
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = { SETUP_OPTIONS, FORCE_OPTION, {} };
	struct invitation invitation = {};
	struct setup setup;
	struct error error;
	const char *path;
	int result;

	for (char **word = invocation->argv; *word; word++)
		if (strstr(*word, INVITATION_PREFIX))
			bad_usage(
				invocation,
				"give the invitation on stdin. Other users can read a command line, so cancel it with 'lsctl rekey' if any may have");
	setup_parse_options(&setup, invocation, options);
	path = operands(invocation, 0, 1)[0];
	result = setup_read(&setup, &error) ?: read_invitation(path, &invitation, &error);
	result = result ?: configure(&setup, &invitation, &error);
	result = result ?: setup_start(&setup, &error);
	if (result > 0)
		result = await_peer(invocation->handle, &error);
	if (result >= 0 && invocation->json)
		print_json(stdout, json_pack("{sb}", "joined", result));
	else if (result > 0)
		puts("This machine has joined the cluster. 'lsctl nodes' lists it.");
	return setup_finish(result, &error);
}

const struct command command_join = {
	.name = "join",
	.synopsis = "[--role R] [OPTIONS] [FILE]",
	.summary = "Add this machine to a cluster, by its invitation",
	.help = "It reads the invitation from FILE or stdin, writes the key and the\n"
		"configuration, has systemd start the agent, and waits until that meets another.\n"
		"Other settings in the file stay as they are.\n\n" SETUP_HELP
		"  --force        leave the cluster that it is in now, and make a new key\n",
	.example = "sudo lsctl join --role workstation",
	.run = run,
};
