/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rate of system calls, at a bounded cost. Counting slows each call by about as much as the
 * cheapest one takes. While calls are few that is nothing, and all are counted. Once any CPU passes
 * a budget, they are counted only in short glimpses at uneven intervals.
 *
 * Weakness: a program that does nothing but make calls is slowed during a glimpse, so it reads low.
 */
#ifndef LOADSHARE_NODE_SYSCALL_RATE_H
#define LOADSHARE_NODE_SYSCALL_RATE_H

#include "base/loop.h"
#include "node/telemetry.h"

struct syscall_rate {
	struct telemetry *telemetry;
	bool glimpsing;
	struct watch glimpse;
	/* When the stretch of counting now under way began, or zero, and the total then. */
	u64 since_ns, since_calls;
	/* The stretches since the rate was last taken. */
	u64 counted_ns, counted_calls;
};

void syscall_rate_init(struct syscall_rate *rate, struct event_base *loop,
		       struct telemetry *telemetry);
void syscall_rate_exit(struct syscall_rate *rate);

/* For BELL_SYSCALLS. */
void syscall_rate_over_budget(struct syscall_rate *rate);

/* Call about once a second. Returns calls a second since last time, or negative if not known. */
double syscall_rate_take(struct syscall_rate *rate);

#endif
