// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/demand.h"

#include "job/spec.h"

static long long to_ns(u64 ms)
{
	return (long long)(min(ms, TIME_MAX_MS) * NSEC_PER_MSEC);
}

struct demand demand_from_wire(const char *user, const Wire__Resources *resources, u64 submitted_ms,
			       const Wire__Queued *queued)
{
	u64 now_ms = wall_clock_ms(), waited_ms = now_ms - min(now_ms, submitted_ms ?: now_ms);

	return (struct demand){
		.user = user,
		.resources = resources_from_wire(resources),
		.submitted_ms = submitted_ms,
		.since_ns = (long long)clock_ns() - to_ns(waited_ms),
		.head_ns = (long long)clock_ns() - to_ns(queued ? queued->at_head_ms : waited_ms),
		.length_ns = queued ? to_ns(queued->length_ms) : 0,
		.guess_ns = queued ? to_ns(queued->guess_ms) : 0,
		.limit_ns = resources ? to_ns(resources->time_ms) : 0,
		.priority = queued ? queued->priority : 0,
		.priority_is_global = queued && queued->priority_is_global,
		.part_of = queued ? queued->part_of : 0,
	};
}

struct demand demand_from_spec(const char *user, const Wire__JobSpec *spec, u64 submitted_ms,
			       const Wire__Queued *queued)
{
	struct demand demand = demand_from_wire(user, spec->constraints->resources, submitted_ms,
						queued);

	demand.depth = spec_depth(spec);
	demand.priority = spec->priority;
	demand.priority_is_global = spec->priority_is_global;
	demand.part_of = spec->part_of;
	/* A pilot job's time limit is for each command. */
	if (demand.limit_ns && spec->constraints->in_batch)
		demand.limit_ns += PILOT_SLICE_NS;
	return demand;
}

Wire__Queued demand_to_wire(const struct demand *demand)
{
	/* The length is rounded up, since zero means that it is not known. */
	return (Wire__Queued)WIRE(queued,
				  .length_ms = (demand->length_ns + NSEC_PER_MSEC - 1) /
					       NSEC_PER_MSEC,
				  .part_of = demand->part_of, .priority = demand->priority,
				  .priority_is_global = demand->priority_is_global,
				  .guess_ms = demand->guess_ns / NSEC_PER_MSEC,
				  .at_head_ms = (clock_ns() - demand->head_ns) / NSEC_PER_MSEC);
}
