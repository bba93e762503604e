/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of cluster/ share: watching members, and the gossip about them. */
#ifndef LOADSHARE_CLUSTER_MEMBER_H
#define LOADSHARE_CLUSTER_MEMBER_H

#include "cluster/cluster.h"

/* cluster.c */
transport_receive_fn cluster_receive;
void cluster_broadcast_within(struct cluster *cluster, u64 gap_ns);

/* member.c */
struct member *member_new(struct cluster *cluster, const char *name);
/* Works out .up, and tells whoever needs to know. */
void member_settle(struct member *member);
void member_heard(struct member *member, const Wire__Status *status);
/* Each heartbeat. */
void members_review(struct cluster *cluster);

/* gossip.c */
struct wire_profile {
	Wire__Profile message;
	Wire__Needs capacity;
	struct host_port address;
};

struct gossip {
	struct wire_profile *profiles;
	Wire__Profile **pointers;
	size_t count;
};

void gossip_describe(struct member *member, struct wire_profile *profile);
/* Sets the version and health of @member's profile, and has that passed on. */
void gossip_note(struct member *member, u64 version, Wire__Profile__Health health);
/* Takes whatever is news in @profile. @host stands in if it has none. NULL if it is unusable. */
struct member *gossip_merge(struct cluster *cluster, const Wire__Profile *profile,
			    const char *host);
/* Arranges to tell @member everything if the two of us go on disagreeing. */
void gossip_compare(struct member *member, u64 digest);

/* The profiles that @to has not had from us. */
void gossip_gather(struct gossip *gossip, struct member *to);
void gossip_free(struct gossip *gossip);

#endif
