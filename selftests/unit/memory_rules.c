// SPDX-License-Identifier: GPL-2.0-or-later
/* When a node lacks memory: by the default rule, and by an administrator's. */
#include <kselftest_harness.h>

#include "kmod/load_state.h"

#define PLENTY 4096

static struct ls_load_state ls;

static void start(u64 memory_mib)
{
	ls_load_state_init(&ls, memory_mib << 20, 1);
}

static int set(const char *name, const char *text)
{
	const char *why;

	return ls_load_state_set(&ls, ls_setting_find(name), text, LOADSHARE_BY_ADMINISTRATOR, &why,
				 1);
}

/* A negative @pressure is not measured. */
static const char *judge(u64 tasks, u64 free_mib, int pressure, bool reclaiming)
{
	struct ls_sample sample = { .cpus = 1, .reclaiming = reclaiming };

	sample.load.measured = BIT(LOADSHARE_D_RUNQUEUE) | BIT(LOADSHARE_D_FREE_MEMORY) |
			       (pressure < 0 ? 0 : LS_PRESSURES);
	sample.load.value[LOADSHARE_D_RUNQUEUE] = tasks * LOADSHARE_UNIT;
	sample.load.value[LOADSHARE_D_FREE_MEMORY] = free_mib * LOADSHARE_UNIT;
	sample.load.value[LOADSHARE_D_MEMORY_PRESSURE] = max(pressure, 0) * LOADSHARE_UNIT;
	ls_load_state_sample(&ls, &sample, 1);
	if (ls.lacks_memory && ls.report.state == LOADSHARE_OVERLOADED)
		return "lacks";
	return ls.lacks_memory ? "inconsistent" : ls_state_name(ls.report.state);
}

TEST(a_shortage_has_hysteresis_of_its_own)
{
	start(8192);
	EXPECT_STREQ("overloaded", judge(1, 135, 19, true));
	EXPECT_STREQ("overloaded", judge(1, 135, 19, true));
	EXPECT_STREQ("underloaded", judge(0, 135, 19, true));
	EXPECT_STREQ("lacks", judge(0, 128, 0, false));
	EXPECT_STREQ("lacks", judge(0, 140, 0, false));
	EXPECT_STREQ("underloaded", judge(0, 141, 0, false));
}

TEST(stalls_count_only_while_the_machine_reclaims)
{
	start(8192);
	EXPECT_STREQ("underloaded", judge(0, PLENTY, 90, false));
	EXPECT_STREQ("lacks", judge(0, PLENTY, 20, true));
	EXPECT_STREQ("lacks", judge(0, PLENTY, 18, true));
	EXPECT_STREQ("underloaded", judge(0, PLENTY, 17, true));
}

TEST(the_default_needs_no_pressures)
{
	start(8192);
	EXPECT_STREQ("underloaded", judge(0, PLENTY, -1, false));
	EXPECT_STREQ("lacks", judge(0, 11, -1, false));
	ASSERT_EQ(1, set("rule", "any runqueue memory_pressure"));
	EXPECT_STREQ("unknown", judge(0, 11, -1, false));
}

TEST(a_small_machine_needs_a_quarter_of_its_memory)
{
	start(200);
	EXPECT_STREQ("underloaded", judge(0, 51, 0, false));
	EXPECT_STREQ("lacks", judge(0, 50, 0, false));
	ASSERT_EQ(1, set("threshold/free_memory", "100"));
	EXPECT_STREQ("lacks", judge(0, 100, 0, false));
	start(200);
	ASSERT_EQ(1, set("rule", "free_memory"));
	EXPECT_STREQ("lacks", judge(0, 128, 0, false));
}

TEST(a_rule_that_names_no_memory_ignores_it)
{
	static const char *const rules[] = { "runqueue", "any runqueue io_pressure", "sum" };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		start(8192);
		ASSERT_EQ(1, set("rule", rules[i]));
		EXPECT_STREQ("underloaded", judge(0, 11, 90, true));
		EXPECT_STREQ("overloaded", judge(1, 11, 90, true));
	}
}

TEST(a_rule_that_names_memory)
{
	start(8192);
	ASSERT_EQ(1, set("rule", "any runqueue free_memory"));
	EXPECT_STREQ("overloaded", judge(1, PLENTY, 90, true));
	EXPECT_STREQ("lacks", judge(0, 11, 0, false));
	ASSERT_EQ(1, set("rule", "all runqueue free_memory"));
	EXPECT_STREQ("underloaded", judge(0, 11, 0, false));
	EXPECT_STREQ("lacks", judge(1, 11, 0, false));
	ASSERT_EQ(1, set("rule", "memory_pressure"));
	EXPECT_STREQ("lacks", judge(0, PLENTY, 20, false));
}

TEST(a_sum_lacks_memory_if_its_memory_terms_suffice)
{
	start(8192);
	ASSERT_EQ(1, set("rule", "sum"));
	ASSERT_EQ(1, set("weight/free_memory", "0.01"));
	EXPECT_STREQ("overloaded", judge(1, 100, 0, false));
	EXPECT_STREQ("underloaded", judge(0, 100, 0, false));
	EXPECT_STREQ("lacks", judge(0, 28, 0, false));
}

TEST(a_rule_too_long_to_read_back_is_refused)
{
	start(8192);
	EXPECT_EQ(
		-EINVAL,
		set("rule",
		    "any runqueue loadavg jobs syscalls context_switches page_faults major_faults "
		    "free_memory idle cpu_pressure memory_pressure io_pressure"));
	EXPECT_EQ(LS_RULE_AUTO, ls.settings.rule_kind);
}

TEST_HARNESS_MAIN
