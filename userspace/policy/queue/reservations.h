/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which node gathers resources for which of an origin's waiting jobs. The jobs choose in order, and
 * each takes the remaining node where it should start soonest. So a wide job idles only one node.
 */
#ifndef LOADSHARE_POLICY_QUEUE_RESERVATIONS_H
#define LOADSHARE_POLICY_QUEUE_RESERVATIONS_H

#include "policy/queue/queue.h"

struct pending_list {
	size_t count;
	struct pending jobs[PENDING_MAX];
};

/* Sets the classes' gatherers and expected starts, if the queue has changed since the last time. */
void reservations_plan(struct queue *queue, u64 now_ns);

/*
 * Returns true, and fills in @list, if @node's ledger is to be told of our pending jobs: they have
 * changed, or it was last told @repeat_ns ago. Call it before an offer, and after scheduling.
 */
bool reservations_list(struct queue *queue, unsigned int node, struct pending_list *list,
		       u64 repeat_ns, u64 now_ns);

#endif
