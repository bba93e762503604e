// SPDX-License-Identifier: GPL-2.0-or-later
/* An overloaded node stays so until its load is well back past the threshold. */
#include "fixture.h"

/* Overload begins at @edge, lasts to @held and ends one thousandth further on. */
static void expect_band(struct __test_metadata *_metadata, struct nl_sock *sock, int cpus, int d,
			long long edge, long long held)
{
	long long beyond = held < edge ? held - 1 : held + 1;

	EXPECT_EQ(LOADSHARE_UNDERLOADED, measure(sock, cpus, d, held).state);
	EXPECT_EQ(LOADSHARE_OVERLOADED, measure(sock, cpus, d, edge).state);
	EXPECT_EQ(LOADSHARE_OVERLOADED, measure(sock, cpus, d, held).state);
	EXPECT_EQ(LOADSHARE_UNDERLOADED, measure(sock, cpus, d, beyond).state);
	EXPECT_EQ(LOADSHARE_UNDERLOADED, measure(sock, cpus, d, held).state);
}

TEST_F(module, is_a_share_of_the_threshold)
{
	expect_band(_metadata, self->agent, 1, LOADSHARE_D_RUNQUEUE, 1000, 900);
	ASSERT_EQ(0, store("hysteresis", "25"));
	expect_band(_metadata, self->agent, 1, LOADSHARE_D_RUNQUEUE, 1000, 750);
}

TEST_F(module, lies_above_an_inverted_threshold)
{
	ASSERT_EQ(0, store("rule", "free_memory"));
	expect_band(_metadata, self->agent, 1, LOADSHARE_D_FREE_MEMORY, 128000, 140800);
}

TEST_F(module, applies_to_the_sum)
{
	ASSERT_EQ(0, store("rule", "sum"));
	ASSERT_EQ(0, store("threshold/sum", "4"));
	expect_band(_metadata, self->agent, 1, LOADSHARE_D_RUNQUEUE, 4000, 3600);
}

TEST_F(module, is_at_most_half_a_task)
{
	expect_band(_metadata, self->agent, 50, LOADSHARE_D_RUNQUEUE, 1000, 990);
}

TEST_F(module, never_holds_a_node_without_load)
{
	ASSERT_EQ(0, store("rule", "idle"));
	ASSERT_EQ(0, store("threshold/idle", "95"));
	expect_band(_metadata, self->agent, 1, LOADSHARE_D_IDLE, 95000, 95500);

	ASSERT_EQ(0, store("rule", "loadavg"));
	ASSERT_EQ(0, store("hysteresis", "100"));
	expect_band(_metadata, self->agent, 1, LOADSHARE_D_LOADAVG, 1000, 1);
}

TEST_F(module, does_not_damp_a_new_threshold)
{
	EXPECT_EQ(LOADSHARE_OVERLOADED, runqueue(self->agent, 1, 1000).state);
	ASSERT_EQ(0, store("threshold/runqueue", "1.001"));
	EXPECT_STREQ("underloaded", show("state"));
}

TEST_HARNESS_MAIN
