/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What init, join and invite share: this machine's configuration, key and service. */
#ifndef LOADSHARE_LSCTL_CLUSTER_SETUP_H
#define LOADSHARE_LSCTL_CLUSTER_SETUP_H

#include <limits.h>

#include "lsctl/cluster/invitation.h"
#include "lsctl/common/command.h"
#include "wire/wire.h"

#define CONFIG_HELP "  --config FILE  in place of " DEFAULT_CONFIG "\n"
#define SETUP_HELP                                                                         \
	"  --role R       server, the default; workstation, whose owner comes first; or\n" \
	"                 client, which takes no jobs\n"                                   \
	"  --name NAME    the node's name, in place of the host's\n"                       \
	"  --listen ADDR  in place of 0.0.0.0:7401; [::] takes IPv6 too\n" CONFIG_HELP

enum {
	OPTION_CONFIG = OPTION_OWN,
	OPTION_ROLE,
	OPTION_NAME,
	OPTION_LISTEN,
	OPTION_FORCE,
	OPTION_SHARED_KEY,
	OPTION_USER,
	OPTION_ONCE,
	OPTION_EXPIRES,
};

/* clang-format off */
#define CONFIG_OPTION { "config", required_argument, NULL, OPTION_CONFIG }
#define FORCE_OPTION { "force", no_argument, NULL, OPTION_FORCE }
#define SETUP_OPTIONS \
	CONFIG_OPTION, \
	{ "role", required_argument, NULL, OPTION_ROLE }, \
	{ "name", required_argument, NULL, OPTION_NAME }, \
	{ "listen", required_argument, NULL, OPTION_LISTEN }
/* clang-format on */

struct setup {
	/* The options, or NULL. */
	const char *config, *role, *name, *listen;
	bool force, shares_key;
	/* The terms of an invitation. */
	char users[USERS_SIZE];
	bool once;
	u64 expires_ms;

	/* From the options, the present configuration file, and the defaults. */
	char key_file[PATH_MAX];
	struct host_port listening;
	bool has_listen, has_confine_gpus, is_client;
};

/* Exits on bad usage. */
void setup_parse_options(struct setup *setup, struct invocation *invocation,
			 const struct option *options);
int setup_read(struct setup *setup, struct error *error);

/* For a machine that has only IPv6, unless it was told where to listen. */
void setup_listen_on_ipv6(struct setup *setup);

/* @keys is NULL if the key file is right already. @peers is NULL for a new cluster. */
int setup_write(const struct setup *setup, const struct keys *keys, const char *peers,
		struct error *error);

/* Restarts the agent if systemd runs it, and returns 1. If not, says what to do and returns 0. */
int setup_start(const struct setup *setup, struct error *error);

/* Adds this machine's addresses to @invitation, and fails if it has none. */
int setup_find_addresses(const struct setup *setup, struct invitation *invitation,
			 struct error *error);
/* Makes it from @keys and the terms, and prints it. */
void print_invitation(const struct invocation *invocation, struct setup *setup,
		      const struct keys *keys, struct invitation *invitation);

/* Reports @error if @err, and returns the status to exit with. */
int setup_finish(int err, const struct error *error);

#endif
