/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which keys are members, under what names and for which users.
 *
 * A roster is a set of signed statements that only grows, and nodes gossip it. Who is a member
 * follows from the set alone, so two nodes that have the same entries agree:
 *
 *  - A key is admitted by the earliest ADMIT for it, unless it is revoked. The exception to the
 *    rule above is an ADMIT with other users or another signing key than the first, which is
 * ignored.
 *  - A revocation also shuts out the nodes that the revoked one admitted, and those that they did,
 *    unless it lists them as kept. So a stolen key cannot backdate an admission.
 *  - Of two keys with one name, or with one invitation that was good once, the earlier wins.
 *
 * An entry is taken only if its issuer is a fully trusted member at that moment, or if such a
 * member sends it. The second rule brings in what an issuer signed before it was revoked. A key
 * that admits itself has no issuer to be revoked with, so few may vouch for one.
 *
 * The file has a line "version 1", a line with the node's own public key, and then an entry a line.
 */
#ifndef LOADSHARE_CLUSTER_KEYS_ROSTER_H
#define LOADSHARE_CLUSTER_KEYS_ROSTER_H

#include <uthash.h>

#include "cluster/keys/statement.h"

struct roster_node {
	u8 key[KEY_SIZE];
	/* Its ADMIT, and the statement that gave it its present name. */
	const Wire__Statement *admission, *naming;
	/* Revoked, or admitted by a revoked node and not kept. That is for good. */
	bool is_shut_out;
	bool is_member;
	UT_hash_handle hh;
};

struct roster_entry {
	Wire__Signed *message;
	Wire__Statement *statement;
	/* For the roster's owner. */
	u64 change;
	UT_hash_handle hh;
};

struct roster {
	/* Both are in the order that they were added in, so an issuer comes before what it signed.
	 */
	struct roster_entry *entries;
	struct roster_node *nodes;
	u64 digest, cancelled_ms;
	/* Open for appending, or -errno. The first entry that the file lacks, or NULL. */
	int fd;
	struct roster_entry *unsaved;
};

/*
 * Reads the roster beside the key file @path, which may be missing. With @writes it makes the file
 * if it can, and keeps it open. @keys is what the key file has.
 */
int roster_open(struct roster *roster, const char *path, const struct keys *keys, bool writes,
		struct error *error);
void roster_close(struct roster *roster);
/* Writes the new entries, and waits for the disk. Returns 0 or -errno. */
int roster_save(struct roster *roster, const u8 own_key[KEY_SIZE]);

enum voucher {
	VOUCHER_NONE,
	/* A fully trusted member sent it. */
	VOUCHER_MEMBER,
	/* It is from this node, its inviter, or a cluster that still has a shared key. */
	VOUCHER_SOURCE,
};

/* Returns the new entry, or NULL if it is known or refused. */
struct roster_entry *roster_add(struct roster *roster, const Wire__Signed *message,
				enum voucher voucher);

/* NULL if no entry admits it. */
struct roster_node *roster_find(const struct roster *roster, const u8 key[KEY_SIZE]);
/* NULL unless a member has the name. */
struct roster_node *roster_find_member(const struct roster *roster, const char *name);
/* Whether a key of that name has been shut out. */
bool roster_has_shut_out(const struct roster *roster, const char *name);
/* The node itself, if it made the cluster or moved from a shared key. */
struct roster_node *roster_issuer(const struct roster *roster, const struct roster_node *node);

static inline const char *roster_name(const struct roster_node *node)
{
	return node->naming->name;
}

/* @node may be NULL. */
static inline bool roster_trusts(const struct roster_node *node)
{
	return node && node->is_member && !*node->admission->users;
}

#endif
