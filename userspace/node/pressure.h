/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's pressure stall information: the share of the time in which some task waits for a
 * CPU, for memory or for I/O. The kernel's shortest average takes 16 s to fall from 100% to 20%, so
 * this averages its totals instead, with a half-life of one second.
 */
#ifndef LOADSHARE_NODE_PRESSURE_H
#define LOADSHARE_NODE_PRESSURE_H

#include "base/base.h"

/* In the order of their descriptors. */
enum pressure_resource {
	PRESSURE_CPU,
	PRESSURE_MEMORY,
	PRESSURE_IO,
	PRESSURE_COUNT
};

struct pressure {
	/* Negative if the kernel does not say. */
	double percent[PRESSURE_COUNT];
	/* Tasks stall on memory, and the machine as a whole has lately had to reclaim some. */
	bool reclaiming;

	/* The last readings. Each total is negative if it was not read. */
	u64 at_ns;
	long long stalled_us[PRESSURE_COUNT], kswapd_pages;
	u64 reclaiming_until_ns;
};

void pressure_init(struct pressure *pressure);
/* Call about once a second. */
void pressure_update(struct pressure *pressure);

#endif
