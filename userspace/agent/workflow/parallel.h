/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gets a job that has --ranks its turn on several nodes.
 *
 * The job stays blocked while its parts wait in the queue. A part is a job with no command, which
 * holds one rank's CPUs and memory once a node admits it, or all that a named node is to give. When
 * every part is held, the job itself starts on the first of their nodes, with nothing set aside. It
 * runs "lsctl gang alloc", and that gang takes the parts' place.
 *
 * A gangless job has one part on each of its nodes. The job itself takes the first part's place,
 * and starts attached jobs that take the others'.
 *
 * The first part counts for the whole job in its user's limits. If there is such a limit, the
 * others exist only while that one is held. An origin has parts for one job of each user at a time.
 * policy/queue/ledger.h says why two jobs cannot deadlock. Parts are not stored, and a restarted
 * origin makes new ones.
 */
#ifndef LOADSHARE_AGENT_WORKFLOW_PARALLEL_H
#define LOADSHARE_AGENT_WORKFLOW_PARALLEL_H

#include "agent/origin/job.h"

struct parallel_jobs {
	struct origin *origin;
	/* In the order of submission. */
	struct parallel *list;
	struct watch review;
};

void parallel_jobs_init(struct parallel_jobs *jobs, struct origin *origin);
/* Call it when the origin has no jobs left. */
void parallel_jobs_exit(struct parallel_jobs *jobs);

/* For a job with --ranks, or a part: at each change of its state, and before it is freed. */
void parallel_changed(struct parallel_jobs *jobs, struct origin_job *job);
void parallel_freeing(struct origin_job *job);

/* A part that waits for room, or NULL. Stores how many ranks have theirs. */
const struct origin_job *parallel_waiting_part(const struct origin_job *job, u32 *ranks_held);
/* Whether the nodes that are up are too few for the job. */
bool parallel_lacks_nodes(const struct origin_job *job);

#endif
