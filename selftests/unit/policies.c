// SPDX-License-Identifier: GPL-2.0-or-later
/* The policies from the papers, and what an order does to all of them. */
#include "pool.h"

/* Underloaded with a task, as under a threshold of two. */
#define UNDERLOADED(count, tasks) \
	((struct node_view){      \
		.available = true, .underloaded = true, .cpus = count, .backlog = tasks })
#define LIGHT UNDERLOADED(1, 1)

static void use(FIXTURE_DATA(pool) * self, const struct policy *policy)
{
	self->job.policy = policy;
}

/* Refuses until the job is forced. Returns a bit for each node that was asked before. */
static u32 refuse_all(FIXTURE_DATA(pool) * self, u64 now_ns)
{
	u32 asked = 0;

	placer_submit(&self->placer, &self->job, now_ns);
	while (placer_next(&self->placer, now_ns) && !self->job.decision.force) {
		asked |= BIT(self->job.decision.node);
		if (self->job.decision.kind == DECISION_ASK)
			placer_take_advice(&self->placer, &self->job, PLACER_NOWHERE);
		else
			placer_answer(&self->placer, &self->job, OFFER_REFUSED, 0);
	}
	placer_answer(&self->placer, &self->job, OFFER_FORCED, 0);
	return asked;
}

static int probes(FIXTURE_DATA(pool) * self, u64 now_ns)
{
	return __builtin_popcount(refuse_all(self, now_ns));
}

/* A bit for each node that one of many jobs is first sent to. */
static u32 targets(FIXTURE_DATA(pool) * self)
{
	u32 nodes = 0;

	for (int i = 0; i < 100; i++) {
		nodes |= BIT(submit(self) % 32);
		placer_withdraw(&self->placer, &self->job);
	}
	return nodes;
}

TEST_F(pool, every_policy_keeps_a_job_on_a_free_origin)
{
	NODES(FREE, FREE, FREE);
	for (const struct policy *const *policy = policies; *policy; policy++) {
		use(self, *policy);
		EXPECT_EQ(BIT(0), targets(self));
	}
}

TEST_F(pool, random_ignores_status_and_stops_at_the_transfer_limit)
{
	u32 refused;

	use(self, &policy_random);
	NODES(BUSY(1), BUSY(9), FREE, DOWN, BUSY(1));
	EXPECT_EQ(BIT(1) | BIT(2) | BIT(4), targets(self));
	EXPECT_EQ(0, probes(self, 0));
	self->tuning.transfer_limit = 3;
	refused = refuse_all(self, 0);
	EXPECT_EQ(BIT(1) | BIT(2) | BIT(4), refused ^ BIT(self->job.decision.node));
	self->tuning.transfer_limit = 0;
	EXPECT_EQ(BIT(0), targets(self));
}

TEST_F(pool, probing_stops_at_the_limit_and_the_job_stays)
{
	NODES(BUSY(1), BUSY(1), BUSY(1), BUSY(1), BUSY(1), BUSY(1));
	for (self->tuning.probe_limit = 0; self->tuning.probe_limit < 8;
	     self->tuning.probe_limit++) {
		for (int shortest = 0; shortest < 2; shortest++) {
			use(self, shortest ? &policy_shortest : &policy_threshold);
			EXPECT_EQ(min(self->tuning.probe_limit, 5U), probes(self, 0));
			EXPECT_EQ(PLACER_SELF, self->job.decision.node);
		}
	}
}

TEST_F(pool, shortest_takes_the_least_loaded_of_its_probes)
{
	use(self, &policy_shortest);
	NODES(BUSY(2), BUSY(2), UNDERLOADED(1, 2), LIGHT);
	EXPECT_EQ(3, probes(self, 0));
	EXPECT_EQ(3, self->job.decision.node);
}

TEST_F(pool, shortest_looks_no_further_than_an_idle_cpu)
{
	use(self, &policy_shortest);
	NODES(BUSY(2), FREE, FREE, FREE);
	EXPECT_EQ(1, probes(self, 0));
	EXPECT_EQ(self->job.tried[0], self->job.decision.node);
}

TEST_F(pool, failures_in_a_row_stop_the_probing_for_a_while)
{
	use(self, &policy_threshold);
	self->tuning.failure_threshold = 2;
	self->tuning.backoff_ms = 1000;
	NODES(BUSY(1), BUSY(1));
	EXPECT_EQ(1, probes(self, 0));
	submit(self);
	placer_answer(&self->placer, &self->job, OFFER_ADMITTED, 0);
	EXPECT_EQ(1, probes(self, 0));
	EXPECT_EQ(1, probes(self, 0));
	EXPECT_EQ(0, probes(self, NSEC_PER_SEC - 1));
	EXPECT_EQ(1, probes(self, NSEC_PER_SEC));
}

TEST_F(pool, nothing_is_probed_above_the_second_threshold)
{
	use(self, &policy_threshold);
	self->tuning.second_threshold = 4;
	NODES(BUSY(3), BUSY(1));
	EXPECT_EQ(1, probes(self, 0));
	NODES(BUSY(4), BUSY(1));
	EXPECT_EQ(0, probes(self, 0));
}

TEST_F(pool, broadcast_keeps_to_its_group)
{
	use(self, &policy_broadcast);
	self->tuning.group_size = 3;
	NODES(BUSY(1), FREE, FREE, FREE, FREE, FREE);
	EXPECT_EQ(BIT(1) | BIT(2), targets(self));
	EXPECT_TRUE(policy_updates(&policy_broadcast, &self->placer, 2));
	EXPECT_FALSE(policy_updates(&policy_broadcast, &self->placer, 3));
	NODES(BUSY(1), BUSY(1), BUSY(1), FREE, FREE, FREE);
	EXPECT_EQ(BIT(0), targets(self));
}

TEST(groups_are_even_and_no_larger_than_asked)
{
	for (u32 count = 1; count < 100; count++) {
		u32 sizes[100] = {}, groups = group_of(count - 1, count, 8) + 1;

		for (u32 rank = 0; rank < count; rank++)
			sizes[group_of(rank, count, 8)]++;
		ASSERT_EQ((count + 7) / 8, groups);
		for (u32 group = 0; group < groups; group++)
			ASSERT_TRUE(sizes[group] <= 8 && sizes[group] - count / groups <= 1);
	}
}

TEST(only_some_changes_are_sent_before_the_heartbeat)
{
	EXPECT_TRUE(policy_update_gap_ns(&policy_broadcast, LIGHT, BUSY(2)));
	EXPECT_FALSE(policy_update_gap_ns(&policy_broadcast, FREE, LIGHT));
	EXPECT_FALSE(policy_update_gap_ns(&policy_broadcast, BUSY(2), BUSY(3)));
	EXPECT_FALSE(policy_update_gap_ns(&policy_automaton, BUSY(2), BUSY(3)));
	EXPECT_TRUE(policy_update_gap_ns(&policy_immediate, BUSY(2), BUSY(3)));
	EXPECT_FALSE(policy_update_gap_ns(&policy_threshold, FREE, BUSY(1)));
}

TEST_F(pool, the_next_in_the_group_is_asked_when_the_coordinator_dies)
{
	use(self, &policy_central);
	placer_update(&self->placer, 0,
		      (struct node_view){ .available = true, .cpus = 1, .backlog = 1, .rank = 3 });
	for (u32 node = 1; node < 4; node++)
		placer_update(&self->placer, node,
			      (struct node_view){ .available = true,
						  .cpus = 1,
						  .backlog = 1,
						  .rank = node - 1 });
	submit(self);
	EXPECT_EQ(DECISION_ASK, self->job.decision.kind);
	EXPECT_EQ(1, self->job.decision.node);
	EXPECT_FALSE(policy_updates(&policy_central, &self->placer, 2));

	placer_update(&self->placer, 1, DOWN);
	placer_answer(&self->placer, &self->job, OFFER_UNANSWERED, 0);
	EXPECT_EQ(2, placer_next(&self->placer, 0)->decision.node);
	EXPECT_TRUE(policy_updates(&policy_central, &self->placer, 2));
	placer_take_advice(&self->placer, &self->job, 3);
	EXPECT_EQ(3, offered_to(&self->placer, 0));
}

TEST_F(pool, a_coordinator_names_each_free_cpu_once)
{
	unsigned int named[3] = {}, node;

	NODES(BUSY(1), FREE, UNDERLOADED(4, 1));
	while ((node = placer_advise(&self->placer)) != PLACER_NOWHERE)
		named[node]++;
	EXPECT_TRUE(named[0] == 0 && named[1] == 1 && named[2] == 3);
}

TEST_F(pool, immediate_forces_the_least_loaded)
{
	use(self, &policy_immediate);
	NODES(BUSY(3), BUSY(2), BUSY(4), BUSY(2));
	EXPECT_EQ(BIT(1) | BIT(3), targets(self));
	EXPECT_TRUE(self->job.decision.force);
}

TEST_F(pool, delay_holds_jobs_in_order_for_as_long_as_it_takes)
{
	const u64 day_ns = 86400 * NSEC_PER_SEC;
	struct placement second;

	use(self, &policy_delay);
	second = self->job;
	NODES(BUSY(1), BUSY(1));
	submit(self);
	placer_submit(&self->placer, &second, 1);
	EXPECT_EQ(NULL, placer_next(&self->placer, day_ns));
	for (int refusals = 0; refusals < 2; refusals++) {
		NODES(BUSY(1), FREE);
		EXPECT_EQ(&self->job, placer_next(&self->placer, day_ns));
		placer_answer(&self->placer, &self->job, OFFER_REFUSED, 0);
		EXPECT_EQ(NULL, placer_next(&self->placer, day_ns));
	}

	NODES(DOWN, DOWN);
	placer_reconsider(&self->placer);
	EXPECT_EQ(DECISION_FAIL, placer_next(&self->placer, day_ns)->decision.kind);
}

static double highest_first(void *context, unsigned int node)
{
	return -(double)node;
}

TEST_F(pool, an_order_picks_among_the_free_nodes_under_every_policy)
{
	self->job.score = highest_first;
	self->unsuitable = BIT(4);
	NODES(FREE, FREE, FREE, BUSY(1), FREE);
	for (const struct policy *const *policy = policies; *policy; policy++) {
		use(self, *policy);
		/* Which the agent gives no order. */
		if (*policy != &policy_local)
			EXPECT_EQ(2, placer_peek(&self->placer, &self->job, 0).node);
	}
}

TEST_F(pool, with_none_free_an_order_breaks_ties)
{
	use(self, &policy_immediate);
	self->job.score = highest_first;
	NODES(BUSY(1), BUSY(1), BUSY(1), BUSY(2));
	EXPECT_EQ(BIT(2), targets(self));
}

/* Otherwise the queue would hand it back at once, for ever. */
TEST_F(pool, a_patient_job_is_offered_to_the_one_node_with_room)
{
	self->job.has_queue = true;
	self->unsuitable = BIT(0) | BIT(1) | BIT(2);
	self->tuning.group_size = 2;
	self->tuning.probe_limit = self->tuning.transfer_limit = 0;
	NODES(BUSY(1), BUSY(1), BUSY(1), FREE);
	for (const struct policy *const *policy = policies; *policy; policy++) {
		use(self, *policy);
		if (*policy != &policy_local)
			EXPECT_EQ(BIT(3), targets(self));
		EXPECT_FALSE(self->job.decision.force);
	}
}

TEST_HARNESS_MAIN
