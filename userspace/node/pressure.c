// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/pressure.h"

#include <math.h>

#include "node/procfs.h"

#define HALF_LIFE_NS NSEC_PER_SEC
/* As long as a stall shows in the average. */
#define RECLAIM_LASTS_NS (3 * HALF_LIFE_NS)
/* Below this the costly /proc/vmstat is not read. */
#define NEGLIGIBLE_PERCENT 0.1

static const char *const resources[PRESSURE_COUNT] = { "cpu", "memory", "io" };

static void update_reclaiming(struct pressure *pressure)
{
	bool stalls = pressure->percent[PRESSURE_MEMORY] >= NEGLIGIBLE_PERCENT;
	long long pages = stalls ? procfs_kswapd_pages() : -1;

	if (pressure->kswapd_pages >= 0 && pages > pressure->kswapd_pages)
		pressure->reclaiming_until_ns = pressure->at_ns + RECLAIM_LASTS_NS;
	pressure->kswapd_pages = pages;
	pressure->reclaiming = pressure->at_ns < pressure->reclaiming_until_ns;
}

void pressure_update(struct pressure *pressure)
{
	u64 now_ns = clock_ns();
	double span_ns = (double)max(now_ns - pressure->at_ns, 1ULL);
	double kept = exp2(-span_ns / HALF_LIFE_NS);

	pressure->at_ns = now_ns;
	for (unsigned int i = 0; i < PRESSURE_COUNT; i++) {
		long long old = pressure->stalled_us[i], new = procfs_stalled_us(resources[i]);
		double share = old < 0 ? 0 : (double)max(new - old, 0LL) * NSEC_PER_USEC / span_ns;
		double past = kept * max(pressure->percent[i], 0.0);

		pressure->stalled_us[i] = new;
		pressure->percent[i] = new < 0 ? -1 : past + (1 - kept) * 100 * min(share, 1.0);
	}
	update_reclaiming(pressure);
}

void pressure_init(struct pressure *pressure)
{
	*pressure = (struct pressure){ .stalled_us = { -1, -1, -1 } };
	pressure_update(pressure);
}
