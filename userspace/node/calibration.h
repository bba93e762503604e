/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The speed of one CPU, comparable between nodes. calibration.c has the method. */
#ifndef LOADSHARE_NODE_CALIBRATION_H
#define LOADSHARE_NODE_CALIBRATION_H

#include "base/loop.h"

#define CALIBRATION_ROUNDS 16

struct calibration {
	/* Steps of the standard work in a millisecond, or zero if that could not be measured. */
	u32 speed;

	u32 cpus;
	const char *cgroup;
	struct watch next_round;
	u64 pause_ns;
	u32 rounds, results[CALIBRATION_ROUNDS];
};

/*
 * Measures once before it returns. Jobs get @cpus CPUs, and @cgroup is as in cpus_quota(). To
 * finish, stop .next_round.
 */
void calibration_init(struct calibration *calibration, struct event_base *loop, u32 cpus,
		      const char *cgroup);

#endif
