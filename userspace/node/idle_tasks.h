/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the runnable SCHED_IDLE tasks that are not in a job's cgroup, for a meter without BPF.
 * Searching all of /proc is costly, so searches are spaced to take about 0.1% of a CPU, but by at
 * most 15 s. In between, only the tasks that were found are looked at again.
 */
#ifndef LOADSHARE_NODE_IDLE_TASKS_H
#define LOADSHARE_NODE_IDLE_TASKS_H

#include <sys/types.h>

#include "base/base.h"

/* Any more count as load. */
#define IDLE_TASKS_MAX 256

/* It starts as all zeros. */
struct idle_tasks {
	u32 count;
	pid_t tids[IDLE_TASKS_MAX];
	u64 next_search_ns;
};

/* Call about once a second. It searches only if more tasks are @runnable than it has found. */
void idle_tasks_update(struct idle_tasks *idle, u32 runnable);

#endif
