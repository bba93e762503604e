/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Measures what a job has used, and reads what its cgroup did to it. Memory is in bytes. @cgroup is
 * the cgroup's path, or is empty.
 */
#ifndef LOADSHARE_SUPERVISOR_USAGE_H
#define LOADSHARE_SUPERVISOR_USAGE_H

#include "wire/wire.h"

struct usage {
	u64 cpu_us;
	/* Anonymous and shared memory. The page cache is left out, since the kernel can drop it. */
	u64 peak_memory;
	/* The most of files that one process was seen to have mapped and resident. */
	u64 most_mapped;
};

/* Brings @usage, which starts as zeros, up to date. With no cgroup, it measures all descendants. */
void usage_measure(struct usage *usage, const char *cgroup);

/* Of the children that have been waited for. It is quick. */
u64 usage_reaped_cpu_us(void);

/* How many processes in the cgroup the kernel has killed for lack of memory. */
u64 usage_oom_kills(const char *cgroup);

/* The options in @resources whose limits the cgroup does not have, as in "--mem was"; or NULL. */
const char *usage_unenforced(const char *cgroup, const Wire__Resources *resources);

#endif
