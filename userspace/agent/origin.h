/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The jobs submitted on this node: carrying out the placer's decisions, and relaying between each
 * job's client and the node that runs it.
 *
 * An offer runs nothing, so one that goes unanswered can be made elsewhere. A Start may have run,
 * so it is only ever repeated to the same node, until that node says which or its lease ends.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_H
#define LOADSHARE_AGENT_ORIGIN_H

#include "agent/constraints.h"
#include "agent/server.h"

struct origin {
	struct cluster *cluster;
	const struct config *config;
	struct placer placer;
	struct watch decide;
	struct submitted *jobs;
};

void origin_init(struct origin *origin, struct cluster *cluster, const struct config *config);
/* After the clients have gone. */
void origin_exit(struct origin *origin);

void origin_submit(struct origin *origin, struct client *client, const Wire__Run *run);

void origin_member_changed(struct origin *origin, const struct member *member);
/* Takes whatever part of @message is for an origin. */
void origin_receive(struct origin *origin, struct member *from, Wire__Peer *message);

#endif
