/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When each slot will be free, as tasks are added.
 *
 * A stochastic timeline is Kamthe and Lee's: a wide task starts at the expected maximum of its
 * slots' times, and takes that of its portions', and the variance is carried forward. It carries
 * the covariances too. Slots that have shared a task are late together, and taking them as
 * independent would count that lateness again at every later maximum.
 */
#ifndef LOADSHARE_PLAN_TIMELINE_H
#define LOADSHARE_PLAN_TIMELINE_H

#include "plan/plan.h"

struct timeline {
	const struct problem *problem;
	bool stochastic;
	/* By slot. */
	struct moments *ready;
	/* By two slots, which differ. NULL where all would stay zero. */
	double *covariance;
	/* Room to list the slots that may end last, and for slots' weights in a maximum. */
	bool *is_seen;
	u32 *last;
	double *weights;

	/* For choosing. By node: the slot that is free first, and when. */
	u32 *earliest;
	double *earliest_time;
	/* The nodes in that order, once a wide task has needed it. */
	u32 *ranking;
	bool is_ranked;
};

void timeline_init(struct timeline *timeline, const struct problem *problem, bool stochastic);
void timeline_exit(struct timeline *timeline);

/* When @task would end, if it came next on @slots. */
double timeline_end(struct timeline *timeline, u32 task, const u32 *slots);
/* Stores the slots where that is soonest, or any where it is before @enough; and returns it. */
double timeline_choose(struct timeline *timeline, u32 task, u32 *slots, double enough);
void timeline_add(struct timeline *timeline, u32 task, const u32 *slots);

/* Starts afresh and returns the makespan, with the edges. It cannot choose afterwards. */
struct moments timeline_play(struct timeline *timeline, const struct plan *plan,
			     struct span *spans);

#endif
