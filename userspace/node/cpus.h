/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How many CPUs this process and its children can keep busy, and the CPU time that it has had. */
#ifndef LOADSHARE_NODE_CPUS_H
#define LOADSHARE_NODE_CPUS_H

#include "base/base.h"

/* The fewest that affinity and any enclosing cgroup's quota allow, rounded up. */
u32 cpus_available(void);

/* Limits @cpus by the quotas. @membership is like /proc/self/cgroup, @root like /sys/fs/cgroup. */
u32 cpus_within_quota(u32 cpus, const char *membership, const char *root);

/*
 * Limits @cpus by the quotas of a cgroup and its ancestors, without rounding. @directory is below
 * /sys/fs/cgroup, or NULL for this process's cgroup.
 */
double cpus_quota(u32 cpus, const char *directory);

static inline u64 thread_cpu_ns(void)
{
	return read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

#endif
