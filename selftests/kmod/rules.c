// SPDX-License-Identifier: GPL-2.0-or-later
/* Each kind of rule, at the edge of its threshold. Hysteresis is off. */
#include "fixture.h"

static int state_at(struct nl_sock *sock, long long tasks, long long free_memory)
{
	struct sample sample = {};

	sample.load[LOADSHARE_D_RUNQUEUE] = tasks;
	sample.load[LOADSHARE_D_FREE_MEMORY] = free_memory;
	return send_sample(sock, sample).state;
}

static int use_rule(const char *rule)
{
	return store("hysteresis", "0") ?: store("rule", rule);
}

TEST_F(module, one_descriptor)
{
	static const struct {
		const char *rule;
		int d;
		long long underloaded, overloaded;
	} cases[] = {
		{ "runqueue", LOADSHARE_D_RUNQUEUE, 999, 1000 },
		{ "loadavg", LOADSHARE_D_LOADAVG, 999, 1000 },
		{ "syscalls", LOADSHARE_D_SYSCALLS, 49999999, 50000000 },
		{ "context_switches", LOADSHARE_D_CONTEXT_SWITCHES, 9999999, 10000000 },
		{ "page_faults", LOADSHARE_D_PAGE_FAULTS, 49999999, 50000000 },
		{ "major_faults", LOADSHARE_D_MAJOR_FAULTS, 99999, 100000 },
		{ "free_memory", LOADSHARE_D_FREE_MEMORY, 128001, 128000 },
		{ "idle", LOADSHARE_D_IDLE, 5001, 5000 },
		{ "cpu_pressure", LOADSHARE_D_CPU_PRESSURE, 49999, 50000 },
		{ "memory_pressure", LOADSHARE_D_MEMORY_PRESSURE, 19999, 20000 },
		{ "io_pressure", LOADSHARE_D_IO_PRESSURE, 49999, 50000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, use_rule(cases[i].rule));
		measure(self->agent, 1, cases[i].d, cases[i].underloaded);
		EXPECT_STREQ("underloaded", show("state"))
		{
			TH_LOG("by %s", cases[i].rule);
		}
		measure(self->agent, 1, cases[i].d, cases[i].overloaded);
		EXPECT_STREQ("overloaded", show("state"))
		{
			TH_LOG("by %s", cases[i].rule);
		}
	}
}

TEST_F(module, jobs)
{
	struct sample sample = { .cpus = 3, .jobs = 2 };

	ASSERT_EQ(0, use_rule("jobs"));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, send_sample(self->agent, sample).state);
	sample.jobs++;
	EXPECT_EQ(LOADSHARE_OVERLOADED, send_sample(self->agent, sample).state);
}

TEST_F(module, auto_minds_memory_and_runqueue_does_not)
{
	struct sample stalled = { .reclaiming = true };

	ASSERT_EQ(0, use_rule("auto"));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 999, 128001));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 1000, 128001));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 999, 128000));
	stalled.load[LOADSHARE_D_RUNQUEUE] = ZERO;
	stalled.load[LOADSHARE_D_MEMORY_PRESSURE] = 20000;
	EXPECT_EQ(LOADSHARE_OVERLOADED, send_sample(self->agent, stalled).state);
	EXPECT_EQ(ABSENT, admit(self->agent, 1, false).token);

	ASSERT_EQ(0, use_rule("runqueue"));
	EXPECT_STREQ("underloaded", show("state"));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 999, 11000));
}

TEST_F(module, any)
{
	ASSERT_EQ(0, use_rule("any runqueue free_memory"));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 999, 128001));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 1000, 128001));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 999, 128000));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 1000, 128000));
}

TEST_F(module, all)
{
	ASSERT_EQ(0, use_rule("all runqueue free_memory"));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 1000, 128000));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 1000, 128001));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 999, 128000));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 999, 128001));
}

/* 2 * runqueue + 0.5 * (MiB short of 128) against 10 */
TEST_F(module, sum)
{
	ASSERT_EQ(0, use_rule("sum"));
	ASSERT_EQ(0, store("threshold/sum", "10"));
	ASSERT_EQ(0, store("weight/runqueue", "2"));
	ASSERT_EQ(0, store("weight/free_memory", "0.5"));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 4999, 128000));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 5000, 4096000));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, state_at(self->agent, 2999, 120000));
	EXPECT_EQ(LOADSHARE_OVERLOADED, state_at(self->agent, 3000, 120000));
}

TEST_F(module, unmeasured_descriptor_is_unknown)
{
	EXPECT_EQ(LOADSHARE_UNDERLOADED, runqueue(self->agent, 1, 0).state);
	ASSERT_EQ(0, use_rule("any runqueue syscalls"));
	EXPECT_STREQ("unknown", show("state"));
	ASSERT_EQ(0, use_rule("sum"));
	EXPECT_STREQ("underloaded", show("state"));
	ASSERT_EQ(0, store("weight/syscalls", "0.001"));
	EXPECT_STREQ("unknown", show("state"));
}

TEST_F(module, threshold_applies_without_a_new_sample)
{
	EXPECT_EQ(LOADSHARE_OVERLOADED, runqueue(self->agent, 1, 1500).state);
	ASSERT_EQ(0, store("threshold/runqueue", "2"));
	EXPECT_STREQ("underloaded", show("state"));
}

TEST_HARNESS_MAIN
