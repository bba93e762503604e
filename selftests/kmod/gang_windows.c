// SPDX-License-Identifier: GPL-2.0-or-later
/* When windows open and close, and whose they are. */
#include "gang.h"

/* Whether @task has @policy at a moment from @from to @to percent into a cycle. */
static bool is_seen(pid_t task, int policy, long long cycle_ns, long long offset_ns, int from,
		    int to)
{
	long long before_ns = now_ns() + offset_ns;
	int seen = sched_getscheduler(task);
	long long after_ns = now_ns() + offset_ns, start_ns = before_ns - before_ns % cycle_ns;

	return seen == policy && before_ns >= start_ns + cycle_ns * from / 100 &&
	       after_ns < start_ns + cycle_ns * to / 100;
}

TEST_F(module, a_window_lasts_its_share)
{
	pid_t member = spawn(sleep_for_ever, NULL);
	struct terms terms = { .cycle_ms = 100, .share = 50 };

	start_gang(self->agent, terms, member);
	EXPECT_TRUE(eventually(is_seen(member, RAISED, 100 * MS, 0, 35, 50)));
	EXPECT_TRUE(eventually(is_seen(member, RESTING, 100 * MS, 0, 50, 65)));

	terms.share = 20;
	ASSERT_EQ(0, set_gang(self->agent, terms).error);
	EXPECT_TRUE(eventually(is_seen(member, RAISED, 100 * MS, 0, 0, 20)));
	EXPECT_TRUE(eventually(is_seen(member, RESTING, 100 * MS, 0, 20, 35)));
}

TEST_F(module, the_clock_moves_the_phase)
{
	static const long long offsets_ns[] = { 50 * MS, 25 * MS, 3600075 * MS };
	pid_t member = spawn(sleep_for_ever, NULL);

	start_gang(self->agent, (struct terms){ .cycle_ms = 100, .share = 20 }, member);
	for (size_t i = 0; i < ARRAY_SIZE(offsets_ns); i++) {
		ASSERT_EQ(0, set_clock(self->agent, offsets_ns[i]));
		ASSERT_TRUE(becomes(member, RESTING));
		EXPECT_TRUE(eventually(is_seen(member, RAISED, 100 * MS, offsets_ns[i], 0, 20)));
	}
}

/* Looks at a member that has asked for 90% and may have 20%. Returns the percentage that it gets.
 */
static int capped_share(struct nl_sock *sock, bool keep_beginning)
{
	struct terms terms = { .cycle_ms = 50, .share = 90 };
	pid_t member = spawn(sleep_for_ever, NULL);
	int looks = 0, raised = 0;
	long long windows = 0;

	require(!store("gang/max_share", "20"), "set max_share");
	start_gang(sock, terms, member);
	require(becomes(member, RAISED), "see a window");
	for (; looks < 200 || (windows < 6 && looks < PATIENCE_MS); looks++) {
		windows = set_gang(sock, terms).windows;
		if (keep_beginning)
			begin_cycle(sock);
		breathe();
		raised += sched_getscheduler(member) == RAISED;
	}
	return raised * 100 / looks;
}

TEST_F(module, max_share_caps_a_window)
{
	int share = capped_share(self->agent, false);

	EXPECT_LT(share, 55);
}

TEST_F(module, max_share_holds_when_the_clock_jumps)
{
	int share = capped_share(self->agent, true);

	EXPECT_LT(share, 55);
}

TEST_F(module, max_share_of_zero_refuses_and_suspends)
{
	pid_t member = spawn(sleep_for_ever, NULL);
	struct message reply;
	long long until_ns;

	start_gang(self->agent, (struct terms){}, member);
	ASSERT_TRUE(becomes(member, RAISED));
	ASSERT_EQ(0, store("gang/max_share", "0"));
	reply = set_gang(self->agent, (struct terms){ .id = 2 });
	EXPECT_EQ(-EACCES, reply.error);
	EXPECT_STREQ("gang/max_share is 0", reply.why);

	reply = set_gang(self->agent, (struct terms){});
	EXPECT_EQ(0, reply.error);
	ASSERT_TRUE(becomes(member, RESTING));
	for (until_ns = now_ns() + 100 * MS; now_ns() < until_ns; breathe())
		ASSERT_EQ(RESTING, sched_getscheduler(member));
	EXPECT_EQ(reply.windows, set_gang(self->agent, (struct terms){}).windows);

	ASSERT_EQ(0, store("gang/max_share", "80"));
	EXPECT_TRUE(becomes(member, RAISED));
}

static long long windows_of(struct nl_sock *sock, const struct terms terms[2])
{
	return set_gang(sock, terms[0]).windows + set_gang(sock, terms[1]).windows;
}

TEST_F(module, gangs_never_overlap_and_both_run)
{
	const struct terms terms[] = { { .id = 1, .share = 80 }, { .id = 2, .share = 80 } };
	pid_t members[] = { spawn(sleep_for_ever, NULL), spawn(sleep_for_ever, NULL) };
	long long deadline_ns = now_ns() + PATIENCE_MS * MS;
	int alone[2] = {};

	for (int i = 0; i < 2; i++)
		start_gang(self->agent, terms[i], members[i]);
	for (; alone[0] < 30 || alone[1] < 30; breathe()) {
		long long windows = windows_of(self->agent, terms);
		bool first = sched_getscheduler(members[0]) == RAISED;
		bool second = sched_getscheduler(members[1]) == RAISED;

		ASSERT_LT(now_ns(), deadline_ns);
		/* The turn may have passed between the two looks. */
		if (windows != windows_of(self->agent, terms))
			continue;
		ASSERT_FALSE(first && second);
		alone[0] += first;
		alone[1] += second;
	}
}

TEST_F(module, priority_weights_turns_and_none_starves)
{
	const struct terms terms[] = {
		{ .id = 1, .cycle_ms = 5, .priority = 1 },
		{ .id = 2, .cycle_ms = 5, .priority = LOADSHARE_PRIORITY_MAX },
	};
	long long low, high;

	rise_above_gangs();
	ASSERT_EQ(0, set_gang(self->agent, terms[1]).error);
	ASSERT_TRUE(eventually(windows_of(self->agent, terms) >= 120));
	ASSERT_TRUE(eventually(set_gang(self->agent, terms[0]).windows > 0));
	low = set_gang(self->agent, terms[0]).windows;
	high = set_gang(self->agent, terms[1]).windows;
	/* It is a lottery, in which to expect ten times as many. */
	EXPECT_GT(high, 2 * low);
}

static struct message set_with_rivals(struct nl_sock *sock, struct terms terms, int count)
{
	struct nl_msg *request = terms_request(terms);
	struct nlattr *rivals = nla_nest_start(request, LOADSHARE_A_RIVALS | NLA_F_NESTED);

	for (int i = 1; i <= count; i++) {
		struct nlattr *rival = nla_nest_start(request, i | NLA_F_NESTED);

		nla_put_u64(request, LOADSHARE_A_GANG, GANG + i);
		nla_put_u32(request, LOADSHARE_A_PRIORITY, 1);
		nla_nest_end(request, rival);
	}
	nla_nest_end(request, rivals);
	return transact(sock, request);
}

/* Of two with one ticket each, each wins one of every pair of cycles. */
TEST_F(module, a_rival_elsewhere_takes_its_turns_too)
{
	struct terms terms = { .cycle_ms = 20 };
	long long start_ns = now_ns(), windows;

	rise_above_gangs();
	ASSERT_TRUE(eventually((windows = set_with_rivals(self->agent, terms, 1).windows) >= 20));
	EXPECT_LE(windows, (now_ns() - start_ns) / (20 * MS) / 2 + 2);
	EXPECT_EQ(0, set_with_rivals(self->agent, terms, LOADSHARE_RIVALS_MAX).error);
	EXPECT_EQ(-EINVAL, set_with_rivals(self->agent, terms, LOADSHARE_RIVALS_MAX + 1).error);
}

TEST_HARNESS_MAIN
