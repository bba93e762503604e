// SPDX-License-Identifier: GPL-2.0-or-later
/* The files of /sys/kernel/loadshare: their defaults, and what they give back. */
#include "fixture.h"

static const char *const defaults[][2] = {
	{ "rule", "auto" },
	{ "hysteresis", "10" },
	{ "stale_ms", "3000" },
	{ "reserve_ms", "5000" },
	{ "gang/cycle_ms", "50" },
	{ "gang/max_share", "80" },
	{ "threshold/sum", "1" },
	{ "threshold/runqueue", "1" },
	{ "threshold/loadavg", "1" },
	{ "threshold/jobs", "1" },
	{ "threshold/syscalls", "50000" },
	{ "threshold/context_switches", "10000" },
	{ "threshold/page_faults", "50000" },
	{ "threshold/major_faults", "100" },
	{ "threshold/free_memory", "128" },
	{ "threshold/idle", "5" },
	{ "threshold/cpu_pressure", "50" },
	{ "threshold/memory_pressure", "20" },
	{ "threshold/io_pressure", "50" },
	{ "weight/runqueue", "1" },
	{ "weight/loadavg", "0" },
	{ "weight/jobs", "0" },
	{ "weight/syscalls", "0" },
	{ "weight/context_switches", "0" },
	{ "weight/page_faults", "0" },
	{ "weight/major_faults", "0" },
	{ "weight/free_memory", "0" },
	{ "weight/idle", "0" },
	{ "weight/cpu_pressure", "0" },
	{ "weight/memory_pressure", "0" },
	{ "weight/io_pressure", "0" },
};

TEST_F(module, loads_with_defaults)
{
	ASSERT_EQ(0, unload_module());
	ASSERT_EQ(0, load_module());
	EXPECT_STREQ("unknown", show("state"));
	EXPECT_STREQ("0", show("reserved"));
	EXPECT_STREQ("0", show("load/runqueue"));
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		EXPECT_STREQ(defaults[i][1], show(defaults[i][0]))
		{
			TH_LOG("in %s", defaults[i][0]);
		}
	}
}

TEST_F(module, each_setting_keeps_its_own_value)
{
	char texts[ARRAY_SIZE(defaults)][LOADSHARE_TEXT_SIZE] = { "idle" };
	struct message listed;

	for (size_t i = 1; i < ARRAY_SIZE(defaults); i++)
		snprintf(texts[i], sizeof(texts[i]), "%zu%s",
			 strstr(defaults[i][0], "_ms") ? 500 + i : i,
			 strstr(defaults[i][0], "gang/") ? "" : ".5");
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		EXPECT_EQ(0, store(defaults[i][0], texts[i]));

	listed = get_settings(self->agent);
	ASSERT_EQ((int)ARRAY_SIZE(defaults), listed.setting_count);
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		EXPECT_STREQ(texts[i], show(defaults[i][0]));
		EXPECT_STREQ(defaults[i][0], listed.settings[i].name);
		EXPECT_STREQ(texts[i], listed.settings[i].text);
	}
}

TEST_F(module, values_read_back_in_one_form)
{
	static const char longest[] =
		"all runqueue jobs syscalls context_switches page_faults major_faults free_memory idle cpu_pressure memory_pressure io_pressure";
	static const struct {
		const char *file, *written, *read;
	} cases[] = {
		{ "threshold/runqueue", "1.5\n", "1.5" },
		{ "threshold/runqueue", " \t02.50 ", "2.5" },
		{ "threshold/runqueue", ".001", "0.001" },
		{ "threshold/runqueue", "10.0000000", "10" },
		{ "threshold/runqueue", "0", "0" },
		{ "threshold/runqueue", "1000000000", "1000000000" },
		{ "threshold/idle", "100", "100" },
		{ "weight/idle", "1000", "1000" },
		{ "hysteresis", "0", "0" },
		{ "stale_ms", "100", "100" },
		{ "gang/cycle_ms", "5.0", "5" },
		{ "gang/cycle_ms", "1000", "1000" },
		{ "gang/max_share", "90", "90" },
		{ "rule", "sum\n", "sum" },
		{ "rule", " any  idle\tjobs idle\n", "any jobs idle" },
		{ "rule", longest, longest },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(0, store(cases[i].file, cases[i].written));
		EXPECT_STREQ(cases[i].read, show(cases[i].file));
	}
}

TEST_F(module, load_shows_the_sample)
{
	static const char *const files[][2] = {
		{ "load/runqueue", "0.25" },	   { "load/loadavg", "1.5" },
		{ "load/jobs", "0.75" },	   { "load/syscalls", "1000000000" },
		{ "load/context_switches", "40" }, { "load/page_faults", "50" },
		{ "load/major_faults", "0.006" },  { "load/free_memory", "2048" },
		{ "load/idle", "99.9" },	   { "load/cpu_pressure", "1" },
		{ "load/memory_pressure", "2.5" }, { "load/io_pressure", "3" },
	};
	struct sample sample = { .cpus = 4, .jobs = 3 };
	struct message report;

	sample.load[LOADSHARE_D_RUNQUEUE] = 250;
	sample.load[LOADSHARE_D_LOADAVG] = 1500;
	sample.load[LOADSHARE_D_SYSCALLS] = LOADSHARE_VALUE_MAX;
	sample.load[LOADSHARE_D_CONTEXT_SWITCHES] = 40000;
	sample.load[LOADSHARE_D_PAGE_FAULTS] = 50000;
	sample.load[LOADSHARE_D_MAJOR_FAULTS] = 6;
	sample.load[LOADSHARE_D_FREE_MEMORY] = 2048000;
	sample.load[LOADSHARE_D_IDLE] = 99900;
	sample.load[LOADSHARE_D_CPU_PRESSURE] = 1000;
	sample.load[LOADSHARE_D_MEMORY_PRESSURE] = 2500;
	sample.load[LOADSHARE_D_IO_PRESSURE] = 3000;
	ASSERT_EQ(0, send_sample(self->agent, sample).error);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		EXPECT_STREQ(files[i][1], show(files[i][0]));
	report = get_state(self->agent);
	EXPECT_EQ(4, report.cpus);
	for (int d = 1; d <= LOADSHARE_D_MAX; d++)
		EXPECT_EQ(d == LOADSHARE_D_JOBS ? 750 : sample.load[d], report.load[d]);
}

TEST_F(module, measurements_are_read_only)
{
	EXPECT_EQ(-EACCES, store("state", "overloaded"));
	EXPECT_EQ(-EACCES, store("reserved", "1"));
	EXPECT_EQ(-EACCES, store("load/runqueue", "1"));
}

TEST_HARNESS_MAIN
