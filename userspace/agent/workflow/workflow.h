/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a detached job does at its origin besides waiting for room: it waits for other jobs, makes
 * tasks, gathers several nodes, moves to another origin, and has a notification run.
 * origin/ tells this of each change.
 */
#ifndef LOADSHARE_AGENT_WORKFLOW_WORKFLOW_H
#define LOADSHARE_AGENT_WORKFLOW_WORKFLOW_H

#include "agent/workflow/handover.h"
#include "agent/workflow/notifier.h"
#include "agent/workflow/parallel.h"
#include "agent/workflow/takeover.h"
#include "agent/workflow/tracker.h"

struct workflow {
	struct origin *origin;
	struct tracker tracker;
	struct notifier notifier;
	struct handovers handovers;
	struct takeovers takeovers;
	struct parallel_jobs parallel_jobs;
	/* Ends the pauses of jobs that were not killed after all. */
	struct watch resume;
};

void workflow_init(struct workflow *workflow, struct origin *origin, struct rpc_client *rpcs);
/* Call it after origin_exit(). */
void workflow_exit(struct workflow *workflow);
void workflow_receive(struct workflow *workflow, struct member *from,
		      const Wire__Handover *message);

/* Keeps a job that is about to be killed from starting, for some seconds. */
void workflow_pause(struct workflow *workflow, struct origin_job *job);

#endif
