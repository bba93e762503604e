/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a batch by a plan. planned.c gives each slot its lines in order, and replan.c plans the
 * lines that have not started whenever a node is lost or comes back, or a slot falls behind or runs
 * dry.
 */
#ifndef LOADSHARE_BATCH_PLANNER_H
#define LOADSHARE_BATCH_PLANNER_H

#include "batch/estimates.h"
#include "plan/plan.h"

/* A portion's place in a slot's queue. */
struct booking {
	struct line *line;
	/* In seconds since the batch began. */
	double start;
	/* Those of all its portions. */
	const u32 *slots;
	struct booking *next;
};

struct slot {
	struct worker *worker;
	struct booking *bookings;
	/* The plan took it to be waiting for its CPU. */
	bool was_waiting;
};

struct site {
	/* Its lanes are refused, so plans leave it out until one is not. */
	bool is_out, has_run;
	struct trouble trouble;
	char *why;
	/* The seconds that its lines have taken in this batch, and were expected to. */
	double actual, expected;
};

struct planner {
	const struct algorithm *algorithm;
	const struct estimates *estimates;
	/* By the estimates' slots and nodes. */
	struct slot *slots;
	struct site *sites;

	/* Of the latest plan. By portion: */
	struct booking *bookings;
	u32 *booked_slots;
	/* The lines that it saw and that still wait. More than those means one is back. */
	u64 seen;
	double end;
	bool is_stale;
	u64 next_ns;
	u32 plans;
	/* Of the first. */
	double expected_makespan;
};

/*
 * Becomes @batch's dispatcher. @estimates must last, and the batch's lanes be closed before the
 * exit.
 */
void planner_init(struct planner *planner, struct batch *batch, const struct estimates *estimates,
		  const struct algorithm *algorithm);
void planner_exit(struct planner *planner);

/* replan.c: makes a plan if that is due. */
void planner_review(struct batch *batch);

#endif
