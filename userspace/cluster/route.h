/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The way to a member: direct, or through gateways. Each pair of nodes finds its own when it needs
 * one, so there is no map to keep up, and any node in touch with both ends will do as a gateway.
 *
 * A watcher whose member is late sends it probes through a few others. The member echoes each back
 * the way it came. The watcher takes the way of the first echo and returns that in turn, and then
 * the member takes it too. Meanwhile they greet each other, and an answer makes them direct again.
 *
 * A probe is like a greeting in that it does not count as hearing its sender. And a member that we
 * gave up on is not heard through a gateway before a new round trip, since a gateway may have sat
 * on its words for any time. So a way that fails in one direction is still down from both ends.
 */
#ifndef LOADSHARE_CLUSTER_ROUTE_H
#define LOADSHARE_CLUSTER_ROUTE_H

#include "base/loop.h"
#include "wire/wire.h"

#define PATH_GATEWAYS_MAX 3

struct cluster;
struct member;

/* The gateways between us and a member, nearest first. */
struct path {
	unsigned int length;
	struct member *gateways[PATH_GATEWAYS_MAX];
};

struct route {
	struct path path;
	/* It is direct, and we have heard this run of the agent from its address. */
	bool met;
	/* Rounds of probes since it was last heard, and seconds in use since the path was taken. */
	unsigned int rounds, age_s;
	u64 proven_ns, tended_ns;
	/* For our next status to return, so that the member takes the same path. */
	u64 echo;
	struct watch search;
};

void route_init(struct member *member);
/* Searches unless @member is heard soon. */
void route_expect(struct member *member);
/* After any change in its health. */
void route_settle(struct member *member, bool was_up);
/* Each heartbeat. */
void route_tend(struct member *member);
/* Whether a message might well be lost for want of a search. */
bool route_is_in_doubt(const struct member *member);

/* Whether to take @message, which came by gateways. @member is NULL for a stranger. */
bool route_admits(const struct member *member, const Wire__Peer *message, const struct path *path);
/* @message has a status. If @path is empty, it came from @address. */
void route_heard(struct member *member, const Wire__Peer *message, const struct path *path,
		 const char *address);

#endif
