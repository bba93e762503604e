/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells other nodes which of our jobs wait for them. policy/queue/ledger.h says why. */
#ifndef LOADSHARE_AGENT_ORIGIN_PENDING_H
#define LOADSHARE_AGENT_ORIGIN_PENDING_H

#include "cluster/cluster.h"
#include "policy/queue/queue.h"

struct pending_lists {
	struct cluster *cluster;
	struct queue *queue;
	struct watch review;
};

void pending_init(struct pending_lists *lists, struct cluster *cluster, struct queue *queue);
void pending_exit(struct pending_lists *lists);

/* Sends @node its list, if that has changed. Call it before an offer. */
void pending_send_to(struct pending_lists *lists, struct member *node);
/*
 * The same for all nodes. Call it after scheduling, so that a job that starts at once is not
 * listed.
 */
void pending_send(struct pending_lists *lists);

#endif
