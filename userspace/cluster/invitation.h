/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that a machine needs to join, as one word that can be pasted:
 * loadshare-invitation/VERSION/KEY/ADDRESS,.../CRC32. It is as secret as the key.
 */
#ifndef LOADSHARE_CLUSTER_INVITATION_H
#define LOADSHARE_CLUSTER_INVITATION_H

#include "cluster/address.h"
#include "cluster/key.h"

#define INVITATION_PREFIX "loadshare-invitation/"
#define INVITATION_ADDRESSES 8

struct invitation {
	u8 key[KEY_SIZE];
	/* One member's. */
	struct host_port addresses[INVITATION_ADDRESSES];
	unsigned int count;
};

/* Adds those at which others could reach an agent of this machine that listens on @listen. */
void invitation_add_own(struct invitation *invitation, const struct host_port *listen);

/* Drops the addresses that take no connection, unless none does. Returns whether any does. */
bool invitation_sift(struct invitation *invitation);

/* The addresses, and the whole word. Both are to be freed. */
char *invitation_peers(const struct invitation *invitation, const char *separator);
char *invitation_format(const struct invitation *invitation);

/* Finds the word among whatever else @file has, and reads no further than its line. */
int invitation_read(FILE *file, struct invitation *invitation, struct error *error);

#endif
