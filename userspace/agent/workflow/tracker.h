/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds out how detached jobs end, whichever node has them.
 *
 * A job that this origin has in memory costs nothing. For any other, the tracker does what
 * "lsctl wait" does: it asks the nodes for their records, subscribes at the node that is in charge
 * of the job, and asks again at each change and every few seconds. So it needs no state on other
 * nodes, and works with those of release 0.1.0.
 */
#ifndef LOADSHARE_AGENT_WORKFLOW_TRACKER_H
#define LOADSHARE_AGENT_WORKFLOW_TRACKER_H

#include "agent/common/rpc_client.h"
#include "agent/origin/job.h"

struct tracker {
	struct origin *origin;
	struct rpc_client *rpcs;
	/* By key and by id; and how many of them are not in this origin's memory. */
	struct tracked_job *jobs, *by_id;
	unsigned int remote_count;
	/* The jobs that are to be asked about or have ended, and how many are being asked about. */
	struct tracked_job *ready;
	unsigned int asking_count;
	struct watch work;
};

/* @end is NULL if no node has had a record of the job for a day. */
typedef void tracking_fn(void *context, const Wire__Record *end);

/* Embedded in whoever waits. All zeros is one that is not in use. */
struct tracking {
	struct tracked_job *job;
	tracking_fn *ended;
	void *context;
	struct tracking *prev, *next;
};

void tracker_init(struct tracker *tracker, struct origin *origin, struct rpc_client *rpcs);
/* Call it when all trackings have stopped. */
void tracker_exit(struct tracker *tracker);

/* Calls @ended once, from the loop. The nodes are asked as the user of @key. */
void tracking_start(struct tracking *tracking, struct tracker *tracker, struct job_key key,
		    tracking_fn *ended, void *context);
/* Harmless on one that has ended. */
void tracking_stop(struct tracking *tracking);

/* @job leaves this origin's memory, because it has finished or has another origin. */
void tracker_job_leaves(struct tracker *tracker, const struct origin_job *job);
/* Handles the parts of @msg that are for the tracker. */
void tracker_receive(struct tracker *tracker, const Wire__JobMsg *msg);

#endif
