/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fixture "pool": a placer in virtual time. Node 0 is the origin, and nodes have one CPU. */
#ifndef SELFTESTS_UNIT_POOL_H
#define SELFTESTS_UNIT_POOL_H

#include <kselftest_harness.h>

#include "policy/policy.h"

#define HOLD_NS (100 * NSEC_PER_MSEC)
#define BUSY(tasks) ((struct node_view){ .available = true, .cpus = 1, .backlog = (tasks) })
#define FREE ((struct node_view){ .available = true, .underloaded = true, .cpus = 1 })
#define DOWN ((struct node_view){})
#define KEYS(user, command) job_keys_from(user, "/", command, (struct resources){}, 0)

FIXTURE(pool)
{
	struct tuning tuning;
	struct placer placer;
	struct placement job;
	u32 unsuitable;
};

static inline bool suits(void *unsuitable, unsigned int node)
{
	return !(*(u32 *)unsuitable & BIT(node));
}

FIXTURE_SETUP(pool)
{
	self->tuning = TUNING_DEFAULTS;
	self->tuning.hold_ms = HOLD_NS / NSEC_PER_MSEC;
	placer_init(&self->placer, 42, &self->tuning);
	self->job = (struct placement){ .policy = &policy_automaton,
					.suits = suits,
					.context = &self->unsuitable,
					.user = "ada",
					.keys = KEYS("ada", "./work") };
}

FIXTURE_TEARDOWN(pool)
{
	placer_exit(&self->placer);
}

static inline void report(struct placer *placer, const struct node_view *views, size_t count)
{
	for (unsigned int node = 0; node < count; node++) {
		struct node_view view = views[node];

		view.rank = node;
		view.group = group_of(node, count, placer->tuning->group_size);
		placer_update(placer, node, view);
	}
}

#define NODES(...)                                                 \
	report(&self->placer, (struct node_view[]){ __VA_ARGS__ }, \
	       ARRAY_SIZE(((struct node_view[]){ __VA_ARGS__ })))

static inline unsigned int offered_to(struct placer *placer, u64 now_ns)
{
	struct placement *job = placer_next(placer, now_ns);

	return job && job->decision.kind == DECISION_OFFER ? job->decision.node : PLACER_NOWHERE;
}

static inline unsigned int submit(FIXTURE_DATA(pool) * self)
{
	placer_submit(&self->placer, &self->job, 0);
	return offered_to(&self->placer, 0);
}

/* The job, which has been admitted, ends at @now_ns. */
static inline void end(FIXTURE_DATA(pool) * self, struct placement *job, struct outcome outcome,
		       u64 now_ns)
{
	placer_learn(&self->placer, job, outcome, now_ns);
	placer_withdraw(&self->placer, job);
}

#define SUCCESS(length, ...) \
	((struct outcome){ .has_succeeded = true, .length_ns = (length), __VA_ARGS__ })

/* Has @node run the pool's job, whatever its load. */
static inline void run_on(FIXTURE_DATA(pool) * self, unsigned int node, struct outcome outcome)
{
	u32 unsuitable = self->unsuitable;

	self->unsuitable = ~BIT(node);
	submit(self);
	placer_answer(&self->placer, &self->job, OFFER_ADMITTED, 0);
	end(self, &self->job, outcome, 0);
	self->unsuitable = unsuitable;
}

#endif
