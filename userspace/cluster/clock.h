/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The gang clock, by which windows coincide across nodes. No I/O, clock or globals.
 *
 * On each node it is CLOCK_MONOTONIC plus an offset, so the wall clock has no part in it. A node
 * that finds another's ahead of its own moves up to it. So all follow the fastest, with no leader.
 *
 * A message gives the sender's reading, late by its delay, and so can never push the clock on. Two
 * nodes that both have gangs make up for most of the least delay. A message's lag is the receiver's
 * monotonic time less the sender's, so the least recent lags each way add up to a round trip.
 */
#ifndef LOADSHARE_CLUSTER_CLOCK_H
#define LOADSHARE_CLUSTER_CLOCK_H

#include "wire/wire.h"

struct gang_clock {
	u64 offset_ns;
	/* This node has gangs until then. */
	u64 precise_until_ns;
};

/* Of one other node's messages. All zeros before the first. */
struct lag {
	/* In this span of time, which began at @since_ns, and in the last. */
	u64 least_ns[2];
	u64 since_ns;
};

/* @lag is the receiver's, or NULL. */
Wire__Timing gang_clock_tell(const struct gang_clock *clock, const struct lag *lag, u64 now_ns);
void gang_clock_hear(struct gang_clock *clock, struct lag *lag, const Wire__Timing *timing,
		     u64 now_ns);

#endif
