// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/cluster/setup.h"

#include <errno.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/inifile.h"
#include "base/units.h"
#include "base/words.h"
#include "cluster/status.h"

#define UNIT "loadshare.service"

static void add_user(struct setup *setup, const struct invocation *invocation)
{
	if (count_words(optarg) != 1 || strpbrk(optarg, ", \t\n") ||
	    strlen(optarg) >= USER_NAME_SIZE)
		bad_usage(invocation, "--user takes one name; repeat it for several");
	if (!strcmp(optarg, "root"))
		bad_usage(invocation, "--user root would limit nothing; leave out --user");
	if (strlen(setup->users) + 1 + strlen(optarg) >= USERS_SIZE)
		bad_usage(invocation, "the users' names have at most %d bytes together",
			  USERS_SIZE - 1);
	append_into(setup->users, "%s%s", *setup->users ? "," : "", optarg);
}

static void set_expiry(struct setup *setup, const struct invocation *invocation)
{
	struct error why;
	u64 ms;

	if (parse_duration(optarg, &ms, &why))
		bad_usage(invocation, "--expires %s: %s", optarg, why.text);
	if (!ms)
		bad_usage(invocation, "--expires %s: expected more than zero", optarg);
	setup->expires_ms = wall_clock_ms() + ms;
}

static void parse_option(struct setup *setup, const struct invocation *invocation, int option)
{
	static const char *const roles[] = { ROLE_NAMES, NULL };
	struct error why;

	if (option == OPTION_FORCE) {
		setup->force = true;
	} else if (option == OPTION_SHARED_KEY) {
		setup->shares_key = true;
	} else if (option == OPTION_USER) {
		add_user(setup, invocation);
	} else if (option == OPTION_ONCE) {
		setup->once = true;
	} else if (option == OPTION_EXPIRES) {
		set_expiry(setup, invocation);
	} else if (option == OPTION_CONFIG) {
		store_once(invocation, &setup->config);
	} else if (option == OPTION_ROLE) {
		store_once(invocation, &setup->role);
		if (parse_choice(optarg, roles, &(u32){ 0 }, &why))
			bad_usage(invocation, "--role: %s", why.text);
	} else if (option == OPTION_NAME) {
		store_once(invocation, &setup->name);
		if (check_node_name(optarg, &why))
			bad_usage(invocation, "--name: %s", why.text);
	} else {
		store_once(invocation, &setup->listen);
		if (address_read(optarg, &setup->listening, &why))
			bad_usage(invocation, "--listen: %s", why.text);
		setup->has_listen = true;
	}
}

void setup_parse_options(struct setup *setup, struct invocation *invocation,
			 const struct option *options)
{
	int option;

	*setup = (struct setup){ .listening = { .host = "0.0.0.0", .port = DEFAULT_PORT } };
	while ((option = next_option(invocation, "", options, NULL)) != -1)
		parse_option(setup, invocation, option);
}

static const char *config_path(const struct setup *setup)
{
	return setup->config ?: DEFAULT_CONFIG;
}

static int read_entry(void *context, const char *key, const char *value, struct error *why)
{
	struct setup *setup = context;

	if (!strcmp(key, "cluster.key_file"))
		copy_text(setup->key_file, value);
	setup->has_confine_gpus |= !strcmp(key, "jobs.confine_gpus");
	setup->is_client |= !strcmp(key, "node.role") && !strcmp(value, "client");
	/* The agent uses the default key file in this case, wherever its configuration is. */
	if (!*setup->key_file && *value && has_word("cluster.listen cluster.peers", key) &&
	    !access(DEFAULT_KEY_FILE, F_OK))
		copy_text(setup->key_file, DEFAULT_KEY_FILE);
	if (strcmp(key, "cluster.listen") != 0 || setup->listen)
		return 0;
	setup->has_listen = true;
	return address_read(value, &setup->listening, why);
}

int setup_read(struct setup *setup, struct error *error)
{
	const char *path = config_path(setup);
	FILE *file = fopen(path, "re");
	char copy[PATH_MAX], absolute[PATH_MAX];
	const char *directory;
	int err = 0;

	if (file) {
		err = inifile_read(file, path, read_entry, setup, error);
		fclose(file);
	} else if (errno != ENOENT) {
		return error_set(error, errno, "cannot read %s: %m", path);
	}
	if (err || *setup->key_file)
		return err;
	copy_text(copy, path);
	directory = dirname(copy);
	if (*directory != '/' && !(directory = realpath(directory, absolute)))
		return error_set(error, errno, "cannot find the directory of %s: %m", path);
	format_into(setup->key_file, "%s/cluster.key", directory);
	if (strpbrk(directory, "#;\r\n"))
		return error_set(error, EINVAL, "a configuration file cannot name %s",
				 setup->key_file);
	return 0;
}

void setup_listen_on_ipv6(struct setup *setup)
{
	if (setup->has_listen)
		return;
	setup->listen = "[::]";
	address_parse(setup->listen, &setup->listening);
}

int setup_write(const struct setup *setup, const struct keys *keys, const char *peers,
		struct error *error)
{
	const struct inifile_change changes[] = {
		{ "node.name", setup->name },
		{ "node.role", setup->role },
		{ "cluster.listen", setup->listen },
		{ "cluster.key_file", setup->key_file },
		{ "cluster.peers", peers },
		{ "jobs.confine_gpus", setup->has_confine_gpus ? NULL : "yes" },
	};
	char directory[] = DEFAULT_CONFIG;
	int err;

	/* The agent must be able to read the file again after it has dropped root. */
	umask(022);
	if (!setup->config && mkdir(dirname(directory), 0755) && errno != EEXIST)
		return error_set(error, errno, "cannot create %s: %m", directory);
	err = keys ? key_create(setup->key_file, keys, error) : 0;
	if (err)
		return err;
	err = inifile_edit(config_path(setup), changes, ARRAY_SIZE(changes), error);
	if (err && keys)
		unlink(setup->key_file);
	return err;
}

static bool systemctl(const char *verb)
{
	const char *arguments[] = { "systemctl", "--quiet", verb, UNIT, NULL };
	int status;
	pid_t pid;

	return !posix_spawnp(&pid, arguments[0], NULL, NULL, (char **)arguments, environ) &&
	       waitpid(pid, &status, 0) == pid && !status;
}

int setup_start(const struct setup *setup, struct error *error)
{
	/* The directory is what sd_booted() checks. */
	if (setup->config || access("/run/systemd/system", F_OK)) {
		say("wrote %s; now start or restart 'loadshared%s%s'", config_path(setup),
		    setup->config ? " --config " : "", setup->config ?: "");
		return 0;
	}
	if (systemctl("enable") && systemctl("restart"))
		return 1;
	return error_set(error, EIO,
			 "wrote %s, but the agent did not start; see 'journalctl -u " UNIT "'",
			 config_path(setup));
}

int setup_find_addresses(const struct setup *setup, struct invitation *invitation,
			 struct error *error)
{
	invitation_add_own(invitation, &setup->listening);
	if (invitation->count)
		return 0;
	return error_set(
		error, EADDRNOTAVAIL,
		"this machine has no address that others could reach; connect it to a network");
}

void print_invitation(const struct invocation *invocation, struct setup *setup,
		      const struct keys *keys, struct invitation *invitation)
{
	char *word;

	invitation_make(invitation, keys,
			(Wire__Statement)WIRE(statement, .users = setup->users, .once = setup->once,
					      .expires_ms = setup->expires_ms));
	word = invitation_format(invitation);
	if (invocation->json) {
		print_json(stdout, json_pack("{ss}", "invitation", word));
	} else {
		fprintf(stderr,
			"On %s other machine, run 'sudo lsctl join' and paste this line.\n"
			"Keep it secret: whoever has it can run jobs as %s.\n",
			setup->once ? "the" : "each",
			*setup->users ? setup->users : "any user of the cluster");
		if (keys_are_node_keys(keys) && !*setup->users)
			fputs("For a laptop, make one with 'sudo lsctl invite --user NAME' instead.\n",
			      stderr);
		puts(word);
	}
	free(word);
}

int setup_finish(int err, const struct error *error)
{
	if (err >= 0)
		return EXIT_SUCCESS;
	if (err == -EACCES && geteuid())
		say("%.*s; try sudo", (int)strcspn(error->text, ";"), error->text);
	else
		say("%s", error->text);
	return EXIT_FAILURE;
}
