/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waits for the processes of a step, passes signals to them, and labels their output. */
#ifndef LOADSHARE_SLURM_NODE_CHILDREN_H
#define LOADSHARE_SLURM_NODE_CHILDREN_H

#include <signal.h>

#include "slurm/common/common.h"

struct children {
	struct child {
		/* Zero once it has ended. */
		pid_t pid;
		int status;
	} * child;
	size_t count;
	struct labelled *labelled;
	size_t labelled_count;
	/* Each has a process group of its own, which gets its signals. */
	bool have_groups;
	/* One that fails ends the others. */
	bool end_together;
	/* The connection to the job's leader, or -1. */
	int leader;
	sigset_t own_mask;
};

/* Call it before the first child is started. */
void children_init(struct children *children, int leader);
/* As fork(). The child has the signal mask that this process began with. */
pid_t children_start(struct children *children);
/* Returns a descriptor whose lines go to @fd whole, each after @label, which may be empty. */
int children_label(struct children *children, int fd, const char *label);
/* Returns the highest exit code. SIGALRM ends them all. */
int children_wait(struct children *children);

/* Returns @count descriptors that each give all of stdin. */
int *copy_input(size_t count);

#endif
