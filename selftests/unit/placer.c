// SPDX-License-Identifier: GPL-2.0-or-later
/* The placer and the two automata. */
#include "pool.h"

static struct action_stats learned(FIXTURE_DATA(pool) * self, unsigned int state, unsigned int node)
{
	struct action_stats by_node[8] = {};

	self->job.policy->probabilities(&self->placer, state, by_node);
	return by_node[node];
}

TEST_F(pool, a_free_origin_keeps_its_job)
{
	NODES(FREE, FREE);
	EXPECT_EQ(0, submit(self));
	EXPECT_FALSE(self->job.decision.force);
}

TEST_F(pool, one_busy_node_does_not_wait)
{
	NODES(BUSY(3));
	EXPECT_EQ(0, submit(self));
	EXPECT_TRUE(self->job.decision.force);
}

TEST_F(pool, only_free_and_suitable_nodes_are_drawn)
{
	u32 drawn = 0;

	self->unsuitable = BIT(4);
	NODES(BUSY(1), FREE, BUSY(1), DOWN, FREE, FREE);
	for (int i = 0; i < 200; i++) {
		unsigned int node = submit(self);

		ASSERT_NE(PLACER_NOWHERE, node);
		drawn |= BIT(node % 32);
		placer_withdraw(&self->placer, &self->job);
	}
	EXPECT_EQ(BIT(1) | BIT(5), drawn);
}

TEST_F(pool, a_refusal_is_a_penalty_and_another_is_tried)
{
	unsigned int first;

	NODES(BUSY(1), FREE, FREE);
	first = submit(self);
	EXPECT_FALSE(placer_answer(&self->placer, &self->job, OFFER_REFUSED, 0));
	EXPECT_EQ(3 - first, offered_to(&self->placer, 0));
	EXPECT_TRUE(placer_answer(&self->placer, &self->job, OFFER_ADMITTED, 0));
	EXPECT_EQ(1, learned(self, 0, first).penalties);
	EXPECT_EQ(0, learned(self, 0, 3 - first).rewards);
	end(self, &self->job, SUCCESS(1), 0);
	EXPECT_EQ(1, learned(self, 0, 3 - first).rewards);
}

/* Of a thousand jobs, with node 1 answering so and running them so much longer than node 2. */
static unsigned int sent_to_first(FIXTURE_DATA(pool) * self, enum offer_outcome outcome,
				  u64 slowness)
{
	unsigned int sent = 0;

	for (int i = 0; i < 1000; i++) {
		bool first;

		NODES(BUSY(1), FREE, FREE);
		first = submit(self) == 1;
		sent += first;
		if (placer_answer(&self->placer, &self->job, first ? outcome : OFFER_ADMITTED, 0))
			end(self, &self->job, SUCCESS(HOLD_NS * (first ? slowness : 1)), 0);
		placer_withdraw(&self->placer, &self->job);
	}
	return sent;
}

TEST_F(pool, a_node_that_refuses_is_asked_seldom_but_not_never)
{
	unsigned int sent = sent_to_first(self, OFFER_REFUSED, 1);

	EXPECT_GT(sent, 10);
	EXPECT_LT(sent, 80);
}

TEST_F(pool, a_silent_node_is_soon_left_alone)
{
	EXPECT_LT(sent_to_first(self, OFFER_UNANSWERED, 1), 5);
}

TEST_F(pool, a_slow_node_gets_few_jobs)
{
	EXPECT_LT(sent_to_first(self, OFFER_ADMITTED, 4), 80);
}

TEST_F(pool, without_learning_the_draw_is_even)
{
	self->tuning.learn = false;
	EXPECT_GT(sent_to_first(self, OFFER_UNANSWERED, 1), 450);
}

TEST_F(pool, the_typical_length_is_the_median_of_the_latest)
{
	unsigned short seed[3] = { 3 };
	u64 lengths[300];

	NODES(FREE);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t count = min(i + 1, (size_t)PLACER_HISTORY), below = 0, above = 0;

		lengths[i] = 1 + nrand48(seed) % 50;
		run_on(self, 0, SUCCESS(lengths[i]));
		for (size_t back = 0; back < count; back++) {
			below += lengths[i - back] < self->placer.median_length_ns;
			above += lengths[i - back] > self->placer.median_length_ns;
		}
		ASSERT_LE(below, count / 2);
		ASSERT_LE(above, (count - 1) / 2);
	}
}

TEST_F(pool, a_held_job_takes_the_first_node_to_come_free)
{
	NODES(BUSY(1), BUSY(5), BUSY(1));
	EXPECT_EQ(PLACER_NOWHERE, submit(self));
	EXPECT_EQ(HOLD_NS, placer_deadline(&self->placer));
	NODES(BUSY(1), FREE, BUSY(1));
	EXPECT_EQ(1, offered_to(&self->placer, HOLD_NS / 2));
}

TEST_F(pool, after_the_hold_it_shares_the_least_loaded)
{
	NODES(BUSY(2), BUSY(3), ((struct node_view){ .available = true, .cpus = 4, .backlog = 6 }));
	submit(self);
	EXPECT_EQ(PLACER_NOWHERE, offered_to(&self->placer, HOLD_NS - 1));
	EXPECT_EQ(2, offered_to(&self->placer, HOLD_NS));
	EXPECT_TRUE(self->job.decision.force);
}

TEST_F(pool, short_jobs_are_held_briefly)
{
	NODES(BUSY(1), BUSY(1));
	run_on(self, 0, SUCCESS(HOLD_NS / 10));
	submit(self);
	EXPECT_EQ(HOLD_NS / 10, placer_deadline(&self->placer));
}

TEST_F(pool, a_held_job_takes_a_node_that_joins)
{
	NODES(BUSY(1), BUSY(1));
	submit(self);
	NODES(BUSY(1), DOWN, FREE);
	EXPECT_EQ(2, offered_to(&self->placer, 1));
}

TEST_F(pool, with_no_suitable_node_it_fails)
{
	self->unsuitable = BIT(0);
	NODES(FREE, DOWN);
	for (const struct policy *const *policy = policies; *policy; policy++) {
		self->job.policy = *policy;
		submit(self);
		if (self->job.decision.kind == DECISION_ASK) {
			placer_take_advice(&self->placer, &self->job, PLACER_SELF);
			placer_next(&self->placer, 0);
		}
		EXPECT_EQ(DECISION_FAIL, self->job.decision.kind);
		EXPECT_EQ(PLACEMENT_IDLE, self->job.stage);
	}
}

TEST_F(pool, a_burst_spreads_before_any_answer_comes)
{
	unsigned int landed[3] = {};
	struct placement jobs[30];

	NODES(FREE, FREE, FREE);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = self->job;
		placer_submit(&self->placer, &jobs[i], 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		landed[offered_to(&self->placer, HOLD_NS)]++;
	for (size_t node = 0; node < ARRAY_SIZE(landed); node++)
		EXPECT_EQ(10, landed[node]);
}

TEST_F(pool, peeking_predicts_the_draw)
{
	NODES(BUSY(1), FREE, FREE, FREE);
	for (int i = 0; i < 50; i++) {
		unsigned int predicted = placer_peek(&self->placer, &self->job, 0).node;

		EXPECT_EQ(predicted, submit(self));
		placer_withdraw(&self->placer, &self->job);
	}
}

TEST_F(pool, classic_stays_at_once_when_no_node_is_free)
{
	self->job.policy = &policy_automaton_classic;
	NODES(BUSY(9), BUSY(1), BUSY(1));
	EXPECT_EQ(0, submit(self));
	EXPECT_TRUE(self->job.decision.force);
}

TEST_F(pool, classic_learns_the_free_node_of_each_state)
{
	self->job.policy = &policy_automaton_classic;
	for (unsigned int i = 0; i < 300; i++) {
		unsigned int free_node = 1 + i % 3, drawn;

		NODES(BUSY(1), free_node == 1 ? FREE : BUSY(1), free_node == 2 ? FREE : BUSY(1),
		      free_node == 3 ? FREE : BUSY(1));
		drawn = submit(self);
		ASSERT_TRUE(self->job.decision.force);
		placer_answer(&self->placer, &self->job,
			      drawn == free_node ? OFFER_ADMITTED : OFFER_FORCED, 0);
	}
	for (unsigned int state = 0; state < 3; state++)
		EXPECT_TRUE(learned(self, state, state + 1).probability > 0.95);
}

static struct node_view random_view(unsigned short seed[3])
{
	long kind = nrand48(seed) % 3;

	return kind == 0 ? DOWN : kind == 1 ? FREE : BUSY(nrand48(seed) % 4);
}

TEST_F(pool, under_churn_offers_go_to_live_nodes_and_none_is_forgotten)
{
	struct placement jobs[8] = {}, *job;
	unsigned short seed[3] = { 7 };
	unsigned int placed = 0;

	NODES(FREE);
	for (u64 now_ns = 0; now_ns < 2000 * HOLD_NS; now_ns += HOLD_NS / 10) {
		unsigned int node = min((u32)nrand48(seed) % 6, self->placer.node_count);
		struct node_view view = random_view(seed);

		view.rank = 9 - node;
		placer_update(&self->placer, node, view);
		job = &jobs[nrand48(seed) % ARRAY_SIZE(jobs)];
		if (job->stage == PLACEMENT_RUNNING) {
			end(self, job, (struct outcome){ .has_succeeded = nrand48(seed) % 2 },
			    now_ns);
		} else if (job->stage == PLACEMENT_IDLE) {
			*job = self->job;
			job->policy = policies[nrand48(seed) % 10];
			placer_submit(&self->placer, job, now_ns);
		} else if (job->stage == PLACEMENT_AWAITING_ANSWER &&
			   job->decision.kind == DECISION_ASK) {
			placer_take_advice(&self->placer, job, placer_advise(&self->placer));
		} else if (job->stage == PLACEMENT_AWAITING_ANSWER) {
			placed += placer_answer(&self->placer, job, nrand48(seed) % 4, now_ns);
		}
		while ((job = placer_next(&self->placer, now_ns)))
			ASSERT_TRUE(job->decision.kind == DECISION_FAIL ||
				    self->placer.nodes[job->decision.node].view.available);
		ASSERT_TRUE(!placer_deadline(&self->placer) ||
			    placer_deadline(&self->placer) > now_ns);
	}
	EXPECT_GT(placed, 1000);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		placer_withdraw(&self->placer, &jobs[i]);
	for (unsigned int node = 0; node < self->placer.node_count; node++)
		EXPECT_EQ(0, self->placer.nodes[node].offers);
}

TEST_HARNESS_MAIN
