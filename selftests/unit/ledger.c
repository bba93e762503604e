// SPDX-License-Identifier: GPL-2.0-or-later
/* Resources are never given out twice, and users and wide jobs get their turn. */
#include <kselftest_harness.h>

#include "policy/queue/ledger.h"

#define SECONDS(count) ((u64)(count)*NSEC_PER_SEC)
#define DEMAND(name, since, ...) \
	((struct demand){ .user = name, .resources = { __VA_ARGS__ }, .submitted_ms = since })
/* Of one CPU. */
#define JOB(name, ...) \
	((struct demand){ .user = name, .resources.cpus = 1, .submitted_ms = 9, __VA_ARGS__ })

FIXTURE(node)
{
	struct shares shares;
	struct ledger ledger;
	struct claim claims[16];
	size_t claim_count;
	u64 now_ns;
};

FIXTURE_SETUP(node)
{
	self->ledger.shares = &self->shares;
	self->ledger.capacity = (struct resources){ .cpus = 4, .gpus = 3, .memory = 1000 };
}

FIXTURE_TEARDOWN(node)
{
	ledger_exit(&self->ledger);
	shares_exit(&self->shares);
}

static bool admits(FIXTURE_DATA(node) * self, struct demand demand)
{
	demand.since_ns = demand.head_ns = (long long)self->now_ns;
	return ledger_admits(&self->ledger, &demand, LEDGER_NO_ORIGIN, self->now_ns);
}

static struct claim *take(FIXTURE_DATA(node) * self, struct demand demand)
{
	struct claim *claim = &self->claims[self->claim_count++];

	ledger_take(&self->ledger, claim, &demand, 0, self->now_ns);
	return claim;
}

static void set_pending(FIXTURE_DATA(node) * self, unsigned int origin, struct demand demand,
			bool gathers)
{
	ledger_set_pending(&self->ledger, origin,
			   &(struct pending){ .demand = demand, .gathers = gathers }, 1, ~0ULL);
}

#define ADMITS(...) admits(self, DEMAND(__VA_ARGS__))
#define TAKE(user, ...) take(self, DEMAND(user, 0, __VA_ARGS__))
#define PENDING(origin, ...) set_pending(self, origin, DEMAND(__VA_ARGS__), true)
#define RELEASE(claim) ledger_release(&self->ledger, claim, self->now_ns)

TEST_F(node, a_freed_cpu_goes_to_the_user_who_holds_fewer)
{
	TAKE("ada", .cpus = 3);
	PENDING(1, "bob", 9, .cpus = 1);
	EXPECT_FALSE(ADMITS("ada", 1, .cpus = 1));
	EXPECT_TRUE(ADMITS("bob", 9, .cpus = 1));
}

TEST_F(node, equals_alternate)
{
	const char *users[] = { "ada", "bob" };

	PENDING(0, "ada", 1, .cpus = 4);
	PENDING(1, "bob", 2, .cpus = 4);
	for (int turn = 0; turn < 6; turn++) {
		ASSERT_FALSE(ADMITS(users[!(turn % 2)], 1 + !(turn % 2), .cpus = 4));
		ASSERT_TRUE(ADMITS(users[turn % 2], 1 + turn % 2, .cpus = 4));
		RELEASE(TAKE(users[turn % 2], .cpus = 4));
	}
}

TEST_F(node, a_few_seconds_of_use_or_waiting_do_not_stop_users_alternating)
{
	struct claim *claim = TAKE("ada", .cpus = 1);

	self->now_ns = SECONDS(5);
	RELEASE(claim);
	RELEASE(TAKE("bob", .cpus = 1));
	TAKE("eve", .cpus = 3);
	PENDING(1, "ada", 9, .cpus = 1);
	EXPECT_FALSE(ADMITS("bob", 1, .cpus = 1));
	RELEASE(TAKE("ada", .cpus = 1));
	EXPECT_TRUE(ADMITS("bob", 1, .cpus = 1));
}

TEST_F(node, a_pending_job_keeps_only_what_it_will_lack)
{
	TAKE("ada", .cpus = 1, .gpus = 3);
	PENDING(1, "bob", 1, .cpus = 3, .gpus = 1);
	EXPECT_TRUE(ADMITS("ada", 2, .cpus = 1));
	EXPECT_FALSE(ADMITS("ada", 2, .cpus = 2));
}

TEST_F(node, a_job_that_has_passed_makes_no_room_for_the_next)
{
	TAKE("ada", .cpus = 1, .gpus = 3);
	PENDING(1, "bob", 1, .cpus = 3, .gpus = 1);
	self->now_ns = SECONDS(600);
	TAKE("ada", .cpus = 1);
	EXPECT_FALSE(ADMITS("ada", 2, .cpus = 1));
}

TEST_F(node, a_job_that_another_node_gathers_for_keeps_its_turn_only_once_it_fits)
{
	struct claim *claim = TAKE("ada", .cpus = 1);

	set_pending(self, 1, DEMAND("ada", 1, .cpus = 4), false);
	EXPECT_TRUE(ADMITS("ada", 2, .cpus = 3));
	RELEASE(claim);
	EXPECT_FALSE(ADMITS("ada", 2, .cpus = 1));
}

TEST_F(node, a_job_passes_if_it_should_end_before_the_reservation)
{
	take(self, JOB("ada", .length_ns = SECONDS(100), .limit_ns = SECONDS(1000)));
	PENDING(1, "ada", 1, .cpus = 4);
	self->now_ns = SECONDS(40);
	EXPECT_TRUE(admits(self, JOB("ada", .length_ns = SECONDS(60))));
	EXPECT_TRUE(admits(self, JOB("ada", .limit_ns = SECONDS(60))));
	EXPECT_FALSE(admits(self, JOB("ada", .length_ns = SECONDS(61))));
	EXPECT_EQ(SECONDS(100), self->ledger.review_ns);
	EXPECT_FALSE(admits(self, JOB("ada")));

	/* The running job is now expected to reach its limit. */
	self->now_ns = SECONDS(100);
	EXPECT_TRUE(admits(self, JOB("ada", .length_ns = SECONDS(900))));
	EXPECT_FALSE(admits(self, JOB("ada", .length_ns = SECONDS(901))));
}

TEST_F(node, only_a_time_limit_passes_an_overdue_job)
{
	PENDING(1, "ada", 1, .cpus = 4);
	self->now_ns = OVERDUE_NS;
	take(self, JOB("bob", .length_ns = SECONDS(100)));
	EXPECT_FALSE(admits(self, JOB("eve", .length_ns = SECONDS(1))));
	EXPECT_TRUE(admits(self, JOB("eve", .limit_ns = SECONDS(100))));
}

TEST_F(node, the_forecast_says_when_more_will_be_spare)
{
	struct forecast forecast;

	take(self, JOB("ada", .length_ns = SECONDS(30)));
	take(self, JOB("ada", .limit_ns = SECONDS(20)));
	TAKE("ada", .cpus = 2);
	ledger_forecast(&self->ledger, &forecast, SECONDS(17));
	ASSERT_EQ(3, forecast.count);
	EXPECT_EQ(SECONDS(20), forecast.steps[0].at_ns);
	EXPECT_EQ(SECONDS(30), forecast.steps[1].at_ns);
	EXPECT_EQ(2, forecast.steps[1].spare.cpus);
	EXPECT_FALSE(forecast.steps[1].is_guess);
	EXPECT_EQ(4, forecast.steps[2].spare.cpus);
	EXPECT_TRUE(forecast.steps[2].is_guess);
}

TEST_F(node, a_gpu_counts_for_more_than_a_few_cpus)
{
	TAKE("ada", .gpus = 1);
	TAKE("bob", .cpus = 3);
	PENDING(1, "bob", 9, .cpus = 1);
	EXPECT_FALSE(ADMITS("ada", 1, .cpus = 1));
}

TEST_F(node, recent_use_counts_and_fades)
{
	struct claim *claim = TAKE("ada", .cpus = 4);

	self->now_ns = SECONDS(600);
	RELEASE(claim);
	TAKE("bob", .cpus = 3);
	set_pending(self, 1, JOB("bob", .since_ns = SECONDS(600), .head_ns = SECONDS(600)), true);
	EXPECT_FALSE(ADMITS("ada", 1, .cpus = 1));
	self->now_ns = SECONDS(36000);
	set_pending(self, 1, JOB("bob", .since_ns = SECONDS(36000), .head_ns = SECONDS(36000)),
		    true);
	EXPECT_TRUE(ADMITS("ada", 1, .cpus = 1));
}

TEST_F(node, what_a_user_holds_on_other_nodes_counts)
{
	struct share_report kept = {}, report = { .count = 1 };

	report.users[0] = (struct reported_use){ .user = user_key("ada"), .use.cpus = 8 };
	TAKE("bob", .cpus = 3);
	PENDING(1, "bob", 9, .cpus = 1);
	EXPECT_TRUE(ADMITS("ada", 1, .cpus = 1));
	shares_replace(&self->shares, &kept, &report, 0);
	EXPECT_FALSE(ADMITS("ada", 1, .cpus = 1));
	shares_replace(&self->shares, &kept, &(struct share_report){}, 0);
	EXPECT_TRUE(ADMITS("ada", 1, .cpus = 1));
}

TEST_F(node, a_sweep_that_has_waited_for_days_shuts_no_one_out)
{
	TAKE("ada", .cpus = 3);
	self->now_ns = 2 * OVERDUE_NS;
	set_pending(self, 1, JOB("ada", .head_ns = (long long)(self->now_ns - SECONDS(60))), true);
	EXPECT_TRUE(ADMITS("bob", 99, .cpus = 1));
}

TEST_F(node, a_turn_that_is_not_taken_lapses)
{
	u32 epoch;

	TAKE("ada", .cpus = 3);
	PENDING(1, "bob", 1, .cpus = 1);
	epoch = self->ledger.epoch;
	EXPECT_FALSE(ADMITS("ada", 2, .cpus = 1));
	ledger_advance_epoch(&self->ledger);
	EXPECT_NE(epoch, self->ledger.epoch);
	self->now_ns = SECONDS(1);
	EXPECT_TRUE(ADMITS("ada", 2, .cpus = 1));
}

TEST_F(node, a_user_at_the_limit_holds_up_no_one)
{
	self->ledger.user_cpus_max = 2;
	TAKE("bob", .cpus = 1);
	TAKE("ada", .cpus = 1);
	PENDING(1, "bob", 1, .cpus = 2);
	EXPECT_TRUE(ADMITS("ada", 2, .cpus = 1));
	/* A job that sets nothing aside counts too. */
	TAKE("ada");
	EXPECT_FALSE(ADMITS("ada", 2));
}

#define NESTED(name, level, count) \
	((struct demand){          \
		.user = name, .resources.cpus = count, .submitted_ms = 9, .depth = level })
#define ADMITS_NESTED(...) admits(self, NESTED(__VA_ARGS__))

TEST_F(node, a_waiting_job_lends_to_its_users_deeper_jobs)
{
	struct claim *parent = take(self, NESTED("ada", 1, 4)), *child;

	PENDING(1, "bob", 1, .cpus = 1);
	EXPECT_FALSE(ADMITS_NESTED("ada", 2, 1));
	ledger_lend(&self->ledger, parent, true);
	EXPECT_FALSE(ADMITS_NESTED("ada", 1, 1));
	EXPECT_FALSE(ADMITS_NESTED("bob", 2, 1));
	ASSERT_TRUE(ADMITS_NESTED("ada", 2, 3));
	child = take(self, NESTED("ada", 2, 3));
	EXPECT_EQ(1, self->ledger.lendable_cpus);
	EXPECT_TRUE(ADMITS_NESTED("ada", 2, 1));
	EXPECT_FALSE(ADMITS_NESTED("ada", 2, 2));
	EXPECT_EQ(0, ledger_spare(&self->ledger).cpus);

	/* The borrower's CPUs become its own. */
	RELEASE(parent);
	EXPECT_EQ(1, ledger_spare(&self->ledger).cpus);
	RELEASE(child);
	EXPECT_EQ(4, ledger_spare(&self->ledger).cpus);
	EXPECT_EQ(0, self->ledger.lendable_cpus);
}

TEST_F(node, a_waiting_job_lends_its_part_of_the_users_limit)
{
	struct claim *parent = TAKE("ada");

	self->ledger.user_cpus_max = 1;
	EXPECT_FALSE(ADMITS_NESTED("ada", 1, 1));
	ledger_lend(&self->ledger, parent, true);
	EXPECT_FALSE(ADMITS_NESTED("ada", 0, 1));
	EXPECT_FALSE(ADMITS_NESTED("ada", 1, 2));
	EXPECT_TRUE(ADMITS_NESTED("ada", 1, 1));
}

TEST_F(node, nothing_is_given_twice)
{
	unsigned short seed[3] = { 3 };
	struct claim claims[6] = {};
	unsigned int admitted = 0;

	for (int step = 0; step < 50000; step++) {
		struct resources wanted = { .cpus = nrand48(seed) % 4,
					    .gpus = nrand48(seed) % 3,
					    .memory = nrand48(seed) % 600 };
		struct demand demand = { .user = "ada", .resources = wanted };
		struct resources sum = {};
		struct claim *claim = &claims[nrand48(seed) % ARRAY_SIZE(claims)];
		u64 gpus = 0;

		RELEASE(claim);
		if (admits(self, demand)) {
			ledger_take(&self->ledger, claim, &demand, 0, 0);
			ASSERT_EQ(wanted.gpus, __builtin_popcountll(claim->gpu_mask));
			admitted++;
		}
		for (claim = claims; claim < claims + ARRAY_SIZE(claims); claim++) {
			if (!claim->usage)
				continue;
			ASSERT_EQ(0, gpus & claim->gpu_mask);
			gpus |= claim->gpu_mask;
			sum = resources_plus(sum, claim->demand.resources);
		}
		ASSERT_TRUE(resources_cover(self->ledger.capacity, sum));
	}
	EXPECT_GT(admitted, 10000);
}

TEST_F(node, a_priority_counts_between_users_only_if_it_is_global)
{
	TAKE("ada", .cpus = 3);
	PENDING(1, "bob", 1, .cpus = 1);
	EXPECT_FALSE(admits(self, JOB("ada", .priority = 5)));
	EXPECT_TRUE(admits(self, JOB("ada", .priority = 5, .priority_is_global = true)));
}

TEST_F(node, a_part_gives_way_to_a_part_of_an_older_job)
{
	struct demand older = JOB("bob", .part_of = 1);

	older.submitted_ms = 1;
	set_pending(self, 1, older, false);
	EXPECT_FALSE(admits(self, JOB("ada", .part_of = 2)));
	set_pending(self, 2, JOB("ada", .part_of = 2), true);
	EXPECT_TRUE(admits(self, older));
}

TEST_F(node, a_job_of_one_cpu_does_not_pass_for_its_users_older_part)
{
	struct demand part = JOB("ada", .part_of = 1);

	part.submitted_ms = 1;
	TAKE("bob", .cpus = 3);
	set_pending(self, 1, part, true);
	EXPECT_FALSE(admits(self, JOB("ada")));
	EXPECT_TRUE(admits(self, part));
}

TEST_F(node, no_reservation_counts_on_the_end_of_a_part)
{
	take(self, JOB("ada", .part_of = 1, .limit_ns = SECONDS(60)));
	PENDING(1, "ada", 1, .cpus = 4);
	EXPECT_TRUE(admits(self, JOB("ada", .part_of = 1, .limit_ns = SECONDS(600))));
}

TEST_F(node, a_gpu_that_two_claims_may_have_is_free_only_when_both_end)
{
	ledger_take(&self->ledger, &self->claims[0], &DEMAND("ada", 0, .gpus = 1), 1, 0);
	ledger_take(&self->ledger, &self->claims[1], &DEMAND("bob", 0, .gpus = 2), 3, 0);
	self->claim_count = 2;
	RELEASE(&self->claims[1]);
	EXPECT_EQ(2, TAKE("eve", .gpus = 1)->gpu_mask);
}

TEST_HARNESS_MAIN
