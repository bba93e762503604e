/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A supervisor runs one job, as the job's user. It owns the job's streams and exit status, and
 * speaks to the client through the agents. It runs on a lease that its agent renews, so the job
 * ends in time whether that agent dies, hangs or loses touch with the origin.
 *
 * A job that exits may leave processes behind, as it could locally. One that is killed, or whose
 * client has gone, takes them all with it.
 */
#ifndef LOADSHARE_JOB_SUPERVISOR_H
#define LOADSHARE_JOB_SUPERVISOR_H

struct job_site {
	const char *node;
	/* The agent's. */
	const char *socket;
};

/* @agent is a socket on which a Start will come. */
_Noreturn void supervisor_run(int agent, const struct job_site *site);

/* Tells the agent that the job will not run, and exits. */
_Noreturn void supervisor_decline(int agent, const char *why);

#endif
