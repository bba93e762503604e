/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who is in the cluster, how they are, and messages to them by name.
 *
 * A node greets its seeds, and each answer lists the members that its sender knows, who are then
 * greeted in turn. From there every node sends its status to every other: at once when its state
 * changes, and each second regardless. A member is up while its status keeps coming, addressed to
 * us by name, which shows that it hears us too. No node is special, and no two need agree.
 *
 * Weakness: traffic per node grows with the number of nodes.
 */
#ifndef LOADSHARE_CLUSTER_CLUSTER_H
#define LOADSHARE_CLUSTER_CLUSTER_H

#include <uthash.h>

#include "cluster/contacts.h"
#include "cluster/status.h"

struct member {
	char name[NODE_NAME_SIZE];
	/* Dense, and zero for this node. Members are never removed. */
	unsigned int index;
	bool up;
	struct node_status status;

	struct cluster *cluster;
	char address[ADDRESS_SIZE];
	u64 incarnation, heard_ns;
	struct dialer *dialer;
	struct watch silence;
	UT_hash_handle hh;
};

struct cluster_ops {
	/* Its status or health. New members come in order of index. */
	void (*member_changed)(void *context, struct member *member);
	void (*receive)(void *context, struct member *from, Wire__Peer *message);
};

struct cluster {
	struct event_base *loop;
	const struct cluster_ops *ops;
	void *context;
	struct member *self, *by_name, **members;
	unsigned int member_count;

	/* NULL in a cluster of one. */
	struct transport *transport;
	struct contacts contacts;
	/* With no host if we listen on all addresses. */
	struct host_port listening;
	struct watch broadcast;
	u64 broadcast_ns, introduced_ns, complained_ns;
	unsigned int introductions;

	/* Messages to ourselves. */
	struct letter *letters;
	struct watch deliver;
};

void cluster_init(struct cluster *cluster, struct event_base *loop, const char *name,
		  const struct cluster_ops *ops, void *context);
/* Opens the port. Without this the cluster is this node alone. */
int cluster_join(struct cluster *cluster, const u8 key[KEY_SIZE], const char *listen,
		 const char *seeds, struct error *error);
void cluster_exit(struct cluster *cluster);

struct member *cluster_find(const struct cluster *cluster, const char *name);

/* Sets this node's status. */
void cluster_publish(struct cluster *cluster, const struct node_status *status);

/* Fills in the envelope. It is lost if @to is down. One to ourselves arrives from the loop. */
void cluster_send(struct member *to, Wire__Peer *message);

/* cluster_tell(member, .offer = &offer) */
#define cluster_tell(to, ...) cluster_send(to, &(Wire__Peer)WIRE(peer, __VA_ARGS__))

/* How long @member's status has been missing. */
u64 member_silence_ns(const struct member *member);

#endif
