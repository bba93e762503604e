// SPDX-License-Identifier: GPL-2.0-or-later
/* What the automaton learns of lengths, memory and speeds, and where it then sends jobs. */
#include "policy/prediction.h"

#include <math.h>

#include "pool.h"

#define SECONDS(count) ((u64)((count)*NSEC_PER_SEC))
#define MIB(count) ((u64)(count) << 20)
#define FREE_WITH(...) \
	((struct node_view){ .available = true, .underloaded = true, .cpus = 4, __VA_ARGS__ })

/* How many of a hundred jobs are offered to @node. */
static unsigned int offers_to(FIXTURE_DATA(pool) * self, unsigned int node)
{
	unsigned int count = 0;

	for (int i = 0; i < 100; i++) {
		count += submit(self) == node;
		placer_withdraw(&self->placer, &self->job);
	}
	return count;
}

TEST(keys_tell_commands_apart)
{
	struct job_keys keys = KEYS("ada", "./train --rate 0.1 run7");

	EXPECT_EQ(keys.similar, KEYS("ada", "./train --rate 25 run18").similar);
	EXPECT_NE(keys.command, KEYS("ada", "./train --rate 25 run18").command);
	EXPECT_NE(keys.similar, KEYS("ada", "./train --test").similar);
	EXPECT_EQ(keys.program, KEYS("ada", "/opt/train --test").program);
	EXPECT_EQ(keys.program, KEYS("ada", "/bin/bash -c './train a | sort'").program);
	EXPECT_EQ(keys.program, KEYS("ada", "sh -c train").program);
	EXPECT_NE(keys.program, KEYS("bob", "./train").program);
	EXPECT_NE(KEYS("ada", "").program, KEYS("ada", "sh").program);
}

TEST_F(pool, a_length_is_from_the_last_two_of_the_closest_kind)
{
	NODES(FREE);
	EXPECT_EQ(BASIS_NONE, placer_predict(&self->placer, &self->job).basis);
	self->job.keys = KEYS("ada", "./work 1");
	run_on(self, 0, SUCCESS(SECONDS(100)));
	run_on(self, 0, SUCCESS(SECONDS(2)));
	run_on(self, 0, SUCCESS(SECONDS(4)));
	run_on(self, 0, (struct outcome){ .length_ns = SECONDS(50) });
	EXPECT_EQ(BASIS_COMMAND, placer_predict(&self->placer, &self->job).basis);
	EXPECT_EQ(3500, (placer_predict(&self->placer, &self->job).length_ns + 500000) / 1000000);
	self->job.keys = KEYS("ada", "./work 2");
	EXPECT_EQ(BASIS_SIMILAR, placer_predict(&self->placer, &self->job).basis);
	self->job.keys = KEYS("ada", "./work harder");
	EXPECT_EQ(BASIS_USER, placer_predict(&self->placer, &self->job).basis);
	self->job.keys = KEYS("bob", "./work 1");
	EXPECT_EQ(BASIS_NONE, placer_predict(&self->placer, &self->job).basis);
}

TEST_F(pool, only_a_long_job_leaves_a_free_but_slow_origin)
{
	NODES(FREE_WITH(.speed = 0.5F), FREE_WITH(.speed = 1.5F));
	EXPECT_EQ(100, offers_to(self, 0));
	run_on(self, 0, SUCCESS(SECONDS(60)));
	EXPECT_LE(99, offers_to(self, 1));
	EXPECT_EQ(20, (self->job.decision.length_ns + SECONDS(0.5)) / SECONDS(1));

	self->job.keys = KEYS("ada", "true");
	EXPECT_EQ(100, offers_to(self, 0));
	run_on(self, 0, SUCCESS(SECONDS(0.002)));
	EXPECT_EQ(100, offers_to(self, 0));

	self->job.keys = KEYS("ada", "sleep 60");
	run_on(self, 0, SUCCESS(SECONDS(60), .cpu_ns = SECONDS(0.001)));
	EXPECT_EQ(100, offers_to(self, 0));
}

TEST_F(pool, one_commands_runs_correct_a_calibration_for_all)
{
	NODES(FREE, FREE, FREE_WITH(.speed = 1, .is_speed_set = true));
	for (int i = 0; i < 10; i++)
		for (unsigned int node = 0; node < 3; node++)
			run_on(self, node, SUCCESS(SECONDS(node ? 10 : 40)));
	EXPECT_TRUE(placer_speed(&self->placer, 0) < 0.4 * placer_speed(&self->placer, 1));
	EXPECT_TRUE(placer_speed(&self->placer, 2) == 1);

	self->job.keys = KEYS("bob", "./other");
	self->job.is_presumed_long = true;
	/* A few go there all the same, so that it can show that it has been mended. */
	EXPECT_GT(10, offers_to(self, 0));
	self->tuning.learn = false;
	EXPECT_EQ(100, offers_to(self, 0));
}

TEST_F(pool, equal_nodes_stay_near_speed_one_however_lengths_vary)
{
	unsigned short seed[3] = { 11 };

	NODES(FREE, FREE, FREE);
	for (int i = 0; i < 30000; i++)
		run_on(self, i % 3, SUCCESS(SECONDS(-log(1 - erand48(seed)))));
	for (unsigned int node = 0; node < 3; node++)
		EXPECT_TRUE(fabs(log(placer_speed(&self->placer, node))) < log(1.3));
}

TEST_F(pool, a_command_that_only_waits_has_its_own_speeds)
{
	NODES(BUSY(1), FREE, FREE);
	for (int i = 0; i < 3; i++)
		for (unsigned int node = 1; node < 3; node++)
			run_on(self, node, SUCCESS(SECONDS(node == 1 ? 30 : 10), .cpu_ns = 1000));
	EXPECT_TRUE(placer_speed(&self->placer, 1) == 1);
	EXPECT_GT(10, offers_to(self, 1));
}

TEST_F(pool, a_job_keeps_from_nodes_without_its_memory)
{
	struct placement first;

	NODES(FREE_WITH(.free_mib = 500), FREE_WITH(.free_mib = 1500), FREE_WITH(.free_mib = 1500));
	run_on(self, 0, SUCCESS(SECONDS(1), .memory = MIB(1000)));
	EXPECT_EQ(0, offers_to(self, 0));

	/* A job that has just started has yet to show in its node's status. */
	first = self->job;
	placer_submit(&self->placer, &first, 0);
	placer_next(&self->placer, 0);
	placer_answer(&self->placer, &first, OFFER_ADMITTED, 0);
	EXPECT_EQ(100, offers_to(self, 3 - first.decision.node));
	placer_withdraw(&self->placer, &first);

	NODES(FREE_WITH(.free_mib = 500), DOWN, DOWN);
	EXPECT_EQ(100, offers_to(self, 0));
}

TEST_F(pool, no_policy_forces_a_job_on_a_node_that_lacks_memory)
{
	struct node_view lacking = BUSY(1);

	lacking.lacks_memory = true;
	self->job.has_queue = true;
	NODES(BUSY(9), lacking, BUSY(9));
	for (const struct policy *const *policy = policies; *policy; policy++) {
		self->job.policy = *policy;
		EXPECT_EQ(0, offers_to(self, 1));
	}
}

TEST_F(pool, a_long_job_is_held_longer_unless_a_terminal_waits)
{
	NODES(BUSY(1), BUSY(1));
	run_on(self, 0, SUCCESS(SECONDS(512)));
	submit(self);
	EXPECT_EQ(HOLD_NS, placer_deadline(&self->placer));
	placer_withdraw(&self->placer, &self->job);
	self->job.is_unattended = true;
	submit(self);
	EXPECT_EQ(SECONDS(512), placer_deadline(&self->placer));
	placer_withdraw(&self->placer, &self->job);

	self->job.keys = KEYS("ada", "./work --help");
	submit(self);
	EXPECT_EQ(HOLD_NS, placer_deadline(&self->placer));
}

TEST_F(pool, the_commands_that_ran_longest_ago_are_forgotten)
{
	for (u64 key = 0; key <= RUN_STATS_MAX; key++) {
		run_table_change(&self->placer.runs, hash_mix(key));
		run_table_change(&self->placer.runs, hash_mix(0));
	}
	EXPECT_NE(NULL, run_table_find(&self->placer.runs, hash_mix(0)));
	EXPECT_EQ(NULL, run_table_find(&self->placer.runs, hash_mix(1)));
	EXPECT_NE(NULL, run_table_find(&self->placer.runs, hash_mix(2)));
}

TEST_HARNESS_MAIN
