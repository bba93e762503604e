// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/queue/order.h"

#include <math.h>

/* Shorter jobs, and jobs of unknown length, all count as this long. */
#define LENGTH_MIN_S 10.0
/* Recent use adds one for each whole such amount of CPU-seconds, so that near equals alternate. */
#define RECENT_UNIT 10

struct rank rank_of(const struct demand *demand, struct use use, u64 turn, u64 now_ns)
{
	double length = fmax((double)(demand->length_ns ?: demand->guess_ns) / NSEC_PER_SEC,
			     LENGTH_MIN_S);
	double own = weigh(demand->resources.cpus, demand->resources.gpus);
	double held = weigh(use.cpus, use.gpus);
	long long at_head_ns = max((long long)now_ns - demand->head_ns, 0LL);
	long long waited_ns = held <= own ? (long long)now_ns - demand->since_ns : at_head_ns;
	double size = length * (own + held) / (1 + (double)at_head_ns / NSEC_PER_SEC / length);

	return (struct rank){ .priority = demand->priority_is_global ? demand->priority : 0,
			      .is_overdue = waited_ns >= (long long)OVERDUE_NS,
			      .cost = fmax(size, LENGTH_MIN_S) + floor(use.recent / RECENT_UNIT),
			      .turn = turn,
			      .submitted_ms = demand->submitted_ms };
}

int compare_ranks(const struct rank *a, const struct rank *b)
{
	int by_age = ORDER(a->submitted_ms, b->submitted_ms);

	if (a->priority != b->priority)
		return ORDER(b->priority, a->priority);
	if (a->is_overdue || b->is_overdue)
		return ORDER(b->is_overdue, a->is_overdue) ?: by_age;
	return ORDER(a->cost, b->cost) ?: ORDER(a->turn, b->turn) ?: by_age;
}
