// SPDX-License-Identifier: GPL-2.0-or-later
/* The probability vector follows Kunz's reward and penalty, and stays one whatever happens. */
#include <kselftest_harness.h>
#include <math.h>

#include "policy/odds.h"

#define EXPECT_NEAR(expected, seen) EXPECT_TRUE(fabs((expected) - (seen)) < 1e-9)

FIXTURE(four)
{
	struct odds odds;
};

FIXTURE_SETUP(four)
{
	for (unsigned int action = 0; action < 4; action++)
		odds_offer(&self->odds, action, true);
}

FIXTURE_TEARDOWN(four)
{
	odds_exit(&self->odds);
}

#define P(index) (self->odds.action[index].probability)

TEST_F(four, start_even)
{
	for (unsigned int action = 0; action < 4; action++)
		EXPECT_NEAR(0.25, P(action));
}

TEST_F(four, a_reward_takes_a_quarter_from_each_other)
{
	odds_learn(&self->odds, 1, true);
	EXPECT_NEAR(0.1875, P(0));
	EXPECT_NEAR(0.4375, P(1));
}

TEST_F(four, a_penalty_gives_up_three_tenths)
{
	odds_learn(&self->odds, 1, false);
	EXPECT_NEAR(0.275, P(0));
	EXPECT_NEAR(0.175, P(1));
}

TEST_F(four, coming_and_going_keeps_the_others_ratios)
{
	odds_learn(&self->odds, 1, true);
	odds_offer(&self->odds, 7, true);
	EXPECT_NEAR(0.2, P(7));
	EXPECT_NEAR(0.4375 / 0.1875, P(1) / P(0));
	odds_offer(&self->odds, 2, false);
	EXPECT_NEAR(0, P(2));
	EXPECT_NEAR(0.4375 / 0.1875, P(1) / P(0));
}

TEST_F(four, the_sole_favourite_can_leave)
{
	for (int i = 0; i < 5000; i++)
		odds_learn(&self->odds, 0, true);
	odds_offer(&self->odds, 0, false);
	EXPECT_NEAR(1.0 / 3, P(1));
}

TEST_F(four, always_sum_to_one)
{
	unsigned short seed[3] = { 1 };

	for (int step = 0; step < 100000; step++) {
		unsigned int action = nrand48(seed) % 6;
		bool yes = nrand48(seed) % 2;
		double sum = 0;

		if (nrand48(seed) % 4)
			odds_learn(&self->odds, action, yes);
		else
			odds_offer(&self->odds, action, yes);
		for (action = 0; action < self->odds.size; action++) {
			ASSERT_TRUE(P(action) >= 0 &&
				    (self->odds.action[action].offered || !P(action)));
			sum += P(action);
		}
		ASSERT_TRUE(fabs(sum - !!self->odds.offered) < 1e-9);
	}
}

TEST_HARNESS_MAIN
