/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When a node's resources will be free, and which jobs may start before one that has a reservation.
 *
 * A job may start if it fits beside the reservation, or is expected to end before it. An expected
 * length can be wrong again and again, so the reservation of an overdue job goes by time limits.
 */
#ifndef LOADSHARE_POLICY_QUEUE_BACKFILL_H
#define LOADSHARE_POLICY_QUEUE_BACKFILL_H

#include "policy/queue/order.h"

#define FORECAST_STEPS 8

/* What will be spare at some time, if no more jobs start. */
struct step {
	u64 at_ns;
	struct resources spare;
	/* It depends on a job with no limit, whose length is not known or has been outlasted. */
	bool is_guess;
};

/* Some of a node's steps, in order of time. The last is when all its jobs have ended. */
struct forecast {
	unsigned int count;
	struct step steps[FORECAST_STEPS];
};

struct reservation {
	u64 at_ns;
	/* What the job will leave spare then. */
	struct resources beside;
	bool is_overdue;
};

/* The least sure figure that the end of a job with a time limit may be estimated from. */
enum estimate_by {
	BY_GUESS,
	BY_LENGTH,
	BY_LIMIT,
};

/* When a job that started at @started_ns is expected to end. The step has the job's resources. */
struct step expected_end(const struct demand *job, enum estimate_by by, u64 started_ns, u64 now_ns);
/* These two take such ends, which they sort, and what is spare now. */
void forecast_from(struct forecast *forecast, struct step *ends, size_t count,
		   struct resources spare);
/* Sets the time of @reservation and what is beside it. Returns false if @wanted is never spare. */
bool reservation_find(struct reservation *reservation, struct resources wanted, struct step *ends,
		      size_t count, struct resources spare);

/* The first step at which @wanted is spare, or NULL. */
const struct step *forecast_first_with(const struct forecast *forecast, struct resources wanted);
bool reservation_lets_pass(const struct reservation *reservation, const struct demand *job,
			   u64 now_ns);

#endif
