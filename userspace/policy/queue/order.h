/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The order of waiting jobs, which origins and execution nodes both follow.
 *
 * One user's jobs go by priority, and then oldest first. Between users, a priority counts only if
 * an administrator has set it, and then before all else. Otherwise the job with the least cost goes
 * first, and equals alternate. The cost is the job's expected length times what its user would then
 * hold in the cluster, plus a part of what the user has recently used. So short jobs pass long
 * ones, and light users pass heavy ones. As a job waits at the head of its class, the first term
 * falls to that of the smallest job. An overdue job goes before all that are not.
 *
 * Time spent behind the user's own jobs makes a job overdue only if the user holds little.
 * Otherwise a sweep that takes a week would shut everyone else out from its third day.
 */
#ifndef LOADSHARE_POLICY_QUEUE_ORDER_H
#define LOADSHARE_POLICY_QUEUE_ORDER_H

#include "policy/queue/shares.h"

#define OVERDUE_NS (NSEC_PER_SEC * 48 * 3600)

/* What a job asks of a node. */
struct demand {
	const char *user;
	struct resources resources;
	/* By its origin's wall clock. It only orders jobs. */
	u64 submitted_ms;
	/* By this node's clock: when it was submitted, and reached the head of its class. */
	long long since_ns, head_ns;
	/* How long it is expected to run, and the longest that it can. Zero for not known. */
	u64 length_ns, limit_ns;
	/* If the length is not known: that of the user's other jobs. */
	u64 guess_ns;
	/* How many jobs this one is inside of. */
	u32 depth;
	int priority;
	bool priority_is_global;
	/* The parallel job that it holds resources for, or zero. */
	u64 part_of;
};

struct rank {
	int priority;
	bool is_overdue;
	double cost;
	/* For equal costs: the number of the user's last turn. */
	u64 turn;
	u64 submitted_ms;
};

struct rank rank_of(const struct demand *demand, struct use use, u64 turn, u64 now_ns);
/* Negative if @a goes first. They are of different users. */
int compare_ranks(const struct rank *a, const struct rank *b);

#endif
