/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies a detached job's stdout and stderr to the spool, and finds the order of its writes.
 *
 * Two pipes have no common order. But with O_ASYNC each write to a pipe queues a real-time signal
 * that names the pipe, and those signals are in order. They do not say how long a write was. So if
 * the job has changed streams twice since the last look, each stream's lines are shared evenly
 * among its writes.
 */
#ifndef LOADSHARE_SUPERVISOR_LOGS_H
#define LOADSHARE_SUPERVISOR_LOGS_H

#include "store/job_log.h"
#include "supervisor/process.h"

struct logs {
	struct job_log log;
	/* Our ends of stdout and stderr. */
	int pipes[2], signal_fd;
	struct watch signalled, again;
	/* The job's stdin, stdout and stderr. They stay open, since closing one sends a signal too.
	 */
	struct fd_mapping mappings[3];
};

int logs_open(struct logs *logs, struct event_base *loop, const struct spool_files *spool,
	      u64 limit, struct error *error);

/* Copies what is left, once every writer has gone. Returns as job_log_sync() does. */
int logs_finish(struct logs *logs);

#endif
