/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Moves waiting jobs from a node that may go away to a server, their heir, which becomes their
 * origin. That is every job of a client or workstation, and the queue of a server that is draining.
 *
 *   ASK      Would the server take the job? Until it says WILLING, any other may be asked.
 *   GIVE     Sent once the giver's journal names the heir. From then on the giver never starts the
 *            job, and repeats this to that heir alone.
 *   TAKEN    Sent once the heir's journal has the job. The giver then removes its entry.
 *
 * So at most one node can start the job, and at least one has it. A job that has been admitted is
 * not handed over, unless it comes back to the queue. takeover.h is the heir's side.
 */
#ifndef LOADSHARE_AGENT_WORKFLOW_HANDOVER_H
#define LOADSHARE_AGENT_WORKFLOW_HANDOVER_H

#include "agent/origin/job.h"

struct handovers {
	struct origin *origin;
	struct handover *list;
	/* Looks for jobs to hand over, from the one after this sequence number on. */
	struct watch review;
	u64 reviewed;
};

void handovers_init(struct handovers *handovers, struct origin *origin);
/* Call it when the origin has no jobs left. */
void handovers_exit(struct handovers *handovers);
void handovers_member_changed(struct handovers *handovers);
/* Starts to hand over what can be, at once. Returns whether any job is on its way. */
bool handovers_hurry(struct handovers *handovers);
void handovers_receive(struct handovers *handovers, struct member *from,
		       const Wire__Handover *message);

/* For a job that is about to be enqueued. This has its client answered, now or later. */
void handover_consider(struct handovers *handovers, struct origin_job *job);
/* The job's heir has it, so it is freed. */
void handover_complete(struct origin_job *job);
/* For a job that is being freed. */
void handover_stop(struct origin_job *job);

#endif
