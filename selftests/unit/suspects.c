// SPDX-License-Identifier: GPL-2.0-or-later
/* A queue of jobs drains through three nodes of four CPUs, some of which fail them. */
#include "policy/suspects.h"

#include <utlist.h>

#include "pool.h"

#define NODE_COUNT 3
#define CPUS 4
#define TICK_NS (10 * NSEC_PER_MSEC)

struct sweep {
	const char *user, *command;
	unsigned int jobs;
	/* How long a job that succeeds takes, and how many may run at once. Zero for no limit. */
	unsigned int ticks, at_once;
	/* BIT() of each node where all fail; and the share that fail anywhere. */
	u32 broken;
	double failure_rate;
};

struct tally {
	unsigned int jobs[NODE_COUNT], ticks;
};

struct slot {
	struct placement job;
	unsigned int ticks_left;
	struct outcome outcome;
};

static void report_load(FIXTURE_DATA(pool) * self)
{
	struct node_view views[NODE_COUNT];
	const struct placement *job;

	for (unsigned int node = 0; node < NODE_COUNT; node++) {
		views[node] = (struct node_view){ .available = true, .cpus = CPUS };
		if (node < self->placer.node_count)
			DL_COUNT(self->placer.nodes[node].running, job, views[node].backlog);
		views[node].underloaded = views[node].backlog < CPUS;
	}
	report(&self->placer, views, NODE_COUNT);
}

static bool start(FIXTURE_DATA(pool) * self, const struct sweep *sweep, struct slot *slot,
		  u64 now_ns)
{
	static unsigned short seed[3] = { 5 };
	bool fails;

	report_load(self);
	slot->job = self->job;
	slot->job.policy = &policy_automaton_for_batch;
	slot->job.user = sweep->user ?: "ada";
	slot->job.keys = KEYS(slot->job.user, sweep->command ?: "./work");
	placer_submit(&self->placer, &slot->job, now_ns);
	if (offered_to(&self->placer, now_ns) == PLACER_NOWHERE) {
		placer_withdraw(&self->placer, &slot->job);
		return false;
	}
	placer_answer(&self->placer, &slot->job, OFFER_ADMITTED, now_ns);
	fails = sweep->broken & BIT(slot->job.decision.node) || erand48(seed) < sweep->failure_rate;
	slot->ticks_left = fails ? 1 : sweep->ticks ?: 10;
	slot->outcome = (struct outcome){ .has_succeeded = !fails,
					  .length_ns = slot->ticks_left * TICK_NS };
	return true;
}

static struct tally run_sweep(FIXTURE_DATA(pool) * self, struct sweep sweep)
{
	struct slot slots[NODE_COUNT * CPUS] = {};
	struct slot *last = slots + (sweep.at_once ?: ARRAY_SIZE(slots));
	unsigned int running = 0;
	struct tally tally = {};

	for (u64 now_ns = self->placer.now_ns + TICK_NS; sweep.jobs || running; now_ns += TICK_NS) {
		tally.ticks++;
		suspects_review(&self->placer, now_ns);
		for (struct slot *slot = slots; slot < last; slot++) {
			if (slot->ticks_left && !--slot->ticks_left) {
				end(self, &slot->job, slot->outcome, now_ns);
				running--;
			}
			if (!slot->ticks_left && sweep.jobs && start(self, &sweep, slot, now_ns)) {
				tally.jobs[slot->job.decision.node]++;
				sweep.jobs--;
				running++;
			}
		}
	}
	return tally;
}

#define SWEEP(...) run_sweep(self, (struct sweep){ __VA_ARGS__ })

/* BIT() of each node. */
static u32 suspects(FIXTURE_DATA(pool) * self)
{
	const struct suspicion *suspicion;
	u32 nodes = 0;

	for (unsigned int node = 0; node < NODE_COUNT; node++)
		DL_FOREACH(self->placer.nodes[node].suspicions, suspicion)
			nodes |= suspicion->scope ? BIT(node) : 0;
	return nodes;
}

TEST_F(pool, a_broken_node_gets_at_most_a_tenth_whatever_the_jobs_length)
{
	for (unsigned int ticks = 1; ticks <= 10000; ticks *= 10) {
		for (unsigned int node = 0; node < NODE_COUNT; node++) {
			for (unsigned int at_once = 1; at_once <= 12; at_once += 11) {
				placer_exit(&self->placer);
				placer_init(&self->placer, ticks, &self->tuning);
				EXPECT_GE(10, SWEEP(.jobs = 100, .ticks = ticks, .at_once = at_once,
						    .broken = BIT(node))
						      .jobs[node]);
				/* One job at a time never leaves an origin that works. */
				EXPECT_EQ(node && at_once == 1 ? 0 : BIT(node), suspects(self));
			}
		}
	}
}

TEST_F(pool, two_broken_nodes_do_not_excuse_each_other)
{
	EXPECT_LE(80, SWEEP(.jobs = 100, .ticks = 100, .broken = BIT(0) | BIT(2)).jobs[1]);
	EXPECT_EQ(BIT(0) | BIT(2), suspects(self));
}

TEST_F(pool, a_mended_node_comes_back)
{
	SWEEP(.jobs = 100, .broken = BIT(2));
	EXPECT_LT(100, SWEEP(.jobs = 600).jobs[2]);
	EXPECT_EQ(0, suspects(self));
}

TEST_F(pool, a_mended_node_comes_back_before_a_long_job_has_ended)
{
	SWEEP(.jobs = 100, .broken = BIT(2));
	/* Its trial comes with the fourth eight, and the next three jobs follow that one there. */
	EXPECT_LE(4, SWEEP(.jobs = 36, .ticks = 10000).jobs[2]);
}

TEST_F(pool, jobs_that_fail_everywhere_blame_no_node_and_are_not_slowed)
{
	EXPECT_GE(30, SWEEP(.jobs = 240, .broken = ~0U).ticks);
	EXPECT_EQ(0, suspects(self));
	/* The program has been mended. */
	EXPECT_LE(70, SWEEP(.jobs = 240).jobs[2]);
	EXPECT_EQ(0, suspects(self));
	EXPECT_GE(10, SWEEP(.jobs = 100, .broken = BIT(2)).jobs[2]);
}

TEST_F(pool, a_program_that_often_fails_costs_little)
{
	unsigned int ticks = SWEEP(.jobs = 5000, .failure_rate = 0.3).ticks;

	/* On all twelve CPUs they would take 3,042 ticks on average. */
	EXPECT_GT(3042 * 1.1, ticks);
}

TEST_F(pool, a_program_that_is_being_debugged_blames_no_node)
{
	for (unsigned int failures = 1; failures < 8; failures++) {
		SWEEP(.jobs = failures, .at_once = 1, .broken = ~0U);
		SWEEP(.jobs = 1, .at_once = 1);
		EXPECT_EQ(0, suspects(self));
	}
}

TEST_F(pool, it_takes_two_users_to_cost_a_third_a_node)
{
	SWEEP(.jobs = 100, .broken = BIT(2));
	EXPECT_EQ(0, SWEEP(.jobs = 12, .command = "./other").jobs[2]);
	EXPECT_EQ(4, SWEEP(.jobs = 12, .user = "eve").jobs[2]);

	SWEEP(.jobs = 30, .user = "bob", .broken = BIT(1));
	SWEEP(.jobs = 30, .user = "joe", .broken = BIT(1));
	EXPECT_EQ(0, SWEEP(.jobs = 12, .user = "eve").jobs[1]);
}

TEST_F(pool, a_suspect_still_runs_what_no_other_node_can)
{
	SWEEP(.jobs = 100, .broken = BIT(2));
	self->unsuitable = BIT(0) | BIT(1);
	EXPECT_EQ(8, SWEEP(.jobs = 8, .broken = BIT(2)).jobs[2]);
}

TEST_F(pool, without_learning_a_broken_node_gets_most_jobs)
{
	self->tuning.learn = false;
	EXPECT_LT(50, SWEEP(.jobs = 100, .broken = BIT(2)).jobs[2]);
	EXPECT_EQ(0, suspects(self));
}

TEST_HARNESS_MAIN
