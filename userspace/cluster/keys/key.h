/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The key file. Version 1 has a key that all nodes share, and whoever holds that is fully trusted.
 * Version 2 has the node's own key, and the shared one too while the cluster moves from that.
 */
#ifndef LOADSHARE_CLUSTER_KEYS_KEY_H
#define LOADSHARE_CLUSTER_KEYS_KEY_H

#include "base/error.h"

#define DEFAULT_KEY_FILE "/etc/loadshare/cluster.key"
#define KEY_SIZE 32
/* Added to the name of a key file. */
#define ROSTER_SUFFIX ".roster"
#define KEY_TEXT_SIZE (2 * KEY_SIZE + 1)

/* For a packed Invite, as text. */
#define INVITE_TEXT_SIZE 2560

struct keys {
	/* A node listens with the first shared key. During a rotation it can dial with the second.
	 */
	u8 key[2][KEY_SIZE];
	unsigned int count;
	bool has_node_key, listens_with_node_key;
	u8 node_key[KEY_SIZE];
	/* The Invite with which it asks to be admitted. Empty if it admitted itself. */
	char invite[INVITE_TEXT_SIZE];
};

/* Whether only the roster says who is a member. */
static inline bool keys_are_node_keys(const struct keys *keys)
{
	return keys->has_node_key && !keys->count;
}

/* Writes a file with @keys, for its owner only. Never overwrites. */
int key_create(const char *path, const struct keys *keys, struct error *error);
void key_format(const u8 key[KEY_SIZE], char text[KEY_TEXT_SIZE]);
int key_parse(const char *text, u8 key[KEY_SIZE], struct error *why);

/* Refuses a file that others can read or write. */
int keys_read(const char *path, struct keys *keys, struct error *error);
/* Replaces what @fd holds, with one write. With no invite, that is under a sector. Returns 0 or
 * -errno. */
int keys_write(int fd, const struct keys *keys);

#endif
