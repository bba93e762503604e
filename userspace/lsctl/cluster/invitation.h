/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that a machine needs to join, as one word that can be pasted:
 * loadshare-invitation/VERSION/SECRET/ADDRESS,.../CRC32. In version 1 the secret is the shared key.
 * In version 2 it is an Invite: a new key, and a member's signed word that its holder may join.
 */
#ifndef LOADSHARE_LSCTL_CLUSTER_INVITATION_H
#define LOADSHARE_LSCTL_CLUSTER_INVITATION_H

#include "cluster/address.h"
#include "cluster/keys/statement.h"

#define INVITATION_PREFIX "loadshare-invitation/"
#define INVITATION_ADDRESSES 8

struct invitation {
	/* .invite is empty in version 1. */
	u8 key[KEY_SIZE];
	char invite[INVITE_TEXT_SIZE];
	/* The addresses of one member. */
	struct host_port addresses[INVITATION_ADDRESSES];
	unsigned int count;
};

/* Makes one that is signed with @keys. @terms has the users, "once" and the expiry. */
void invitation_make(struct invitation *invitation, const struct keys *keys, Wire__Statement terms);
/* What the key file of a node that joins is to have. That is never the invitation's own secret. */
void invitation_accept(const struct invitation *invitation, struct keys *keys);

/* Adds the addresses at which others could reach an agent here that listens on @listen. */
void invitation_add_own(struct invitation *invitation, const struct host_port *listen);

/* Drops the addresses that accept no connection, unless none does. Returns whether any does. */
bool invitation_keep_reachable(struct invitation *invitation);

/* The list of addresses, and the whole invitation. The caller frees each. */
char *invitation_peers(const struct invitation *invitation, const char *separator);
char *invitation_format(const struct invitation *invitation);

/* Skips other text in @file, and reads no further than the invitation's line. */
int invitation_read(FILE *file, struct invitation *invitation, struct error *error);

#endif
