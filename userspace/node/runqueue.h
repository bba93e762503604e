/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows the number of runnable tasks, in whole tasks and within tens of milliseconds.
 *
 * The count at an instant is mostly noise: daemons wake for microseconds, and so does whoever
 * looks. With BPF this takes the exact average over a short window instead, and sleeps while the
 * count holds. Without, it polls /proc and believes a change once it has seen it twice.
 */
#ifndef LOADSHARE_NODE_RUNQUEUE_H
#define LOADSHARE_NODE_RUNQUEUE_H

#include "base/loop.h"
#include "node/telemetry.h"

struct runqueue {
	u32 tasks;
	/* When the measurement behind it began. */
	u64 since_ns;

	/* NULL for /proc. */
	struct telemetry *telemetry;
	u64 window_ns;
	watch_fn *measured;
	void *context;

	struct watch window_end;
	/* The open window may only lower the count. */
	bool probing;
	/* From /proc, .area holds the count at that instant. */
	struct runqueue_reading opening;
	bool prompt;
};

/* @measured is called after each window, whether or not the count has changed. */
void runqueue_init(struct runqueue *runqueue, struct event_base *loop, struct telemetry *telemetry,
		   u64 window_ns, watch_fn *measured, void *context);
void runqueue_exit(struct runqueue *runqueue);

/* Whether to follow changes as they happen. If not, it measures only when asked. */
void runqueue_set_prompt(struct runqueue *runqueue, bool prompt);

/* Opens a window unless one is open. Also for BELL_RUNQUEUE. */
void runqueue_measure(struct runqueue *runqueue);

/* A task is known to have ended: believe a lower count after a fraction of the window. */
void runqueue_expect_drop(struct runqueue *runqueue);

#endif
