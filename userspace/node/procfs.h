/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The load as /proc tells it. Each returns false, or a negative number, if /proc does not. */
#ifndef LOADSHARE_NODE_PROCFS_H
#define LOADSHARE_NODE_PROCFS_H

#include "node/counters.h"

bool procfs_cpu_time(struct counters *counters);
/* Context switches and faults. BPF counts these instead, when it is available. */
bool procfs_events(struct counters *counters);
/* A file that cannot be read counts as no traffic. */
struct traffic procfs_traffic(void);

double procfs_loadavg(void);
/* Runnable tasks at this instant, not counting the caller. Zero if /proc does not say. */
long procfs_runnable(void);
long procfs_available_kib(void);

/* For how many microseconds some task has been stalled. @resource is "cpu", "memory" or "io". */
long long procfs_stalled_us(const char *resource);
/* Pages that kswapd has scanned. It runs when the machine is short, not for a cgroup's limit. */
long long procfs_kswapd_pages(void);

#endif
