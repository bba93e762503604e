/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A child that outlives its test holds the runner's pipe open, and the runner waits for ever. */
#ifndef SELFTESTS_LIB_CHILD_H
#define SELFTESTS_LIB_CHILD_H

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Like fork(), but the child dies with the calling thread, even if it has not run by then. */
static inline pid_t fork_child(void)
{
	pid_t parent = getpid(), child = fork();

	if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(1);
	return child;
}

#endif
