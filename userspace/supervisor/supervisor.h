/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A supervisor runs one job, as the job's user. It owns the job's streams and exit status, and
 * outlives its agent. An attached job's streams go to its client through the agents. A detached
 * job's output goes to the spool.
 *
 * A job that someone waits on, or may run again, has a lease that its agent renews. The
 * supervisor ends the job when the lease expires, so the job stops in time even if that agent dies,
 * hangs or loses touch with the origin.
 *
 * A plain attached job may leave processes behind when it exits, as it could locally. Plain means
 * no resources or time limit, and not a pilot or a spawned child. No other job can.
 */
#ifndef LOADSHARE_SUPERVISOR_SUPERVISOR_H
#define LOADSHARE_SUPERVISOR_SUPERVISOR_H

#include "base/error.h"
#include "store/spool.h"

/* What a supervisor knows of its node. */
struct node_info {
	const char *node;
	/* The path of the agent's socket. */
	const char *socket;
	bool use_cgroups;
	/* Empty unless the launcher tried to set up cgroups and failed. */
	struct error why_no_cgroups;
	/* For the launcher and the agent: the GPUs that were found. NULL if none are looked for. */
	struct devices *devices;
};

/* @agent is a socket on which a Start will come. @cgroup is the job's path, or empty. */
_Noreturn void supervisor_run(int agent, const struct spool_files *spool,
			      const struct node_info *info, const char *cgroup);

#endif
