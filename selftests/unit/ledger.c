// SPDX-License-Identifier: GPL-2.0-or-later
/* Resources are never given out twice, and users and wide jobs get their turn. */
#include <kselftest_harness.h>

#include "policy/queue/ledger.h"

#define DEMAND(name, since, ...) \
	(&(struct demand){ .user = name, .resources = { __VA_ARGS__ }, .submitted_ms = since })

FIXTURE(node)
{
	struct ledger ledger;
};

FIXTURE_SETUP(node)
{
	self->ledger.capacity = (struct resources){ .cpus = 4, .gpus = 3, .memory = 1000 };
}

FIXTURE_TEARDOWN(node)
{
	ledger_exit(&self->ledger);
}

#define ADMITS(...) ledger_admits(&self->ledger, DEMAND(__VA_ARGS__), 0)
#define TAKE(user, ...) ledger_take(&self->ledger, user, (struct resources){ __VA_ARGS__ }, 0)
#define PENDING(origin, ...) ledger_set_pending(&self->ledger, origin, DEMAND(__VA_ARGS__), 1, 0)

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
		struct claim claim;

		ASSERT_FALSE(ADMITS(users[!(turn % 2)], 1 + !(turn % 2), .cpus = 4));
		ASSERT_TRUE(ADMITS(users[turn % 2], 1 + turn % 2, .cpus = 4));
		claim = TAKE(users[turn % 2], .cpus = 4);
		ledger_release(&self->ledger, &claim);
	}
}

TEST_F(node, a_pending_job_keeps_only_what_it_needs)
{
	TAKE("ada", .cpus = 1, .gpus = 3);
	PENDING(1, "bob", 1, .cpus = 1, .gpus = 1);
	EXPECT_TRUE(ADMITS("ada", 2, .cpus = 2));
	EXPECT_FALSE(ADMITS("ada", 2, .cpus = 3));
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
	EXPECT_TRUE(ledger_admits(&self->ledger, DEMAND("ada", 2, .cpus = 1), NSEC_PER_SEC));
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

#define ADMITS_NESTED(name, level, count)                        \
	ledger_admits(&self->ledger,                             \
		      &(struct demand){ .user = name,            \
					.resources.cpus = count, \
					.submitted_ms = 9,       \
					.depth = level },        \
		      0)

TEST_F(node, a_waiting_job_lends_to_its_users_deeper_jobs)
{
	struct claim parent = TAKE("ada", .cpus = 4), child;

	ledger_borrow(&self->ledger, &parent, 1);
	PENDING(1, "bob", 1, .cpus = 1);
	EXPECT_FALSE(ADMITS_NESTED("ada", 2, 1));
	ledger_lend(&self->ledger, &parent, true);
	EXPECT_FALSE(ADMITS_NESTED("ada", 1, 1));
	EXPECT_FALSE(ADMITS_NESTED("bob", 2, 1));
	ASSERT_TRUE(ADMITS_NESTED("ada", 2, 3));
	child = TAKE("ada", .cpus = 3);
	ledger_borrow(&self->ledger, &child, 2);
	EXPECT_EQ(1, self->ledger.lendable_cpus);
	EXPECT_TRUE(ADMITS_NESTED("ada", 2, 1));
	EXPECT_FALSE(ADMITS_NESTED("ada", 2, 2));
	EXPECT_EQ(0, ledger_spare(&self->ledger).cpus);

	/* The borrower's CPUs become its own. */
	ledger_release(&self->ledger, &parent);
	EXPECT_EQ(1, ledger_spare(&self->ledger).cpus);
	ledger_release(&self->ledger, &child);
	EXPECT_EQ(4, ledger_spare(&self->ledger).cpus);
	EXPECT_EQ(0, self->ledger.lendable_cpus);
}

TEST_F(node, a_waiting_job_lends_its_part_of_the_users_limit)
{
	struct claim parent = TAKE("ada");

	self->ledger.user_cpus_max = 1;
	EXPECT_FALSE(ADMITS_NESTED("ada", 1, 1));
	ledger_lend(&self->ledger, &parent, true);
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
		struct resources sum = {};
		struct claim *claim = &claims[nrand48(seed) % ARRAY_SIZE(claims)];
		u64 gpus = 0;

		ledger_release(&self->ledger, claim);
		if (ledger_admits(&self->ledger,
				  &(struct demand){ .user = "ada", .resources = wanted }, 0)) {
			*claim = ledger_take(&self->ledger, "ada", wanted, 0);
			ASSERT_EQ(wanted.gpus, __builtin_popcountll(claim->gpu_mask));
			admitted++;
		}
		for (claim = claims; claim < claims + ARRAY_SIZE(claims); claim++) {
			if (!claim->usage)
				continue;
			ASSERT_EQ(0, gpus & claim->gpu_mask);
			gpus |= claim->gpu_mask;
			sum = resources_plus(sum, claim->resources);
		}
		ASSERT_TRUE(resources_cover(self->ledger.capacity, sum));
	}
	EXPECT_GT(admitted, 10000);
}

TEST_HARNESS_MAIN
