// SPDX-License-Identifier: GPL-2.0-or-later
/* A bad write gets EINVAL and changes nothing, not even a setting's authority. */
#include "fixture.h"

static void expect_refusal(struct __test_metadata *_metadata, struct nl_sock *sock,
			   const char *name, const char *text)
{
	struct message before = get_settings(sock);
	int by_sysfs = store(name, text), by_netlink = set(sock, name, text, ABSENT).error;

	EXPECT_TRUE(by_sysfs == -EINVAL && by_netlink == -EINVAL && settings_are(sock, &before))
	{
		TH_LOG("'%s' for %s: sysfs gave %d, netlink %d", text, name, by_sysfs, by_netlink);
	}
}

TEST_F(module, malformed_values)
{
	static const char *const texts[] = {
		"\n",	 ".",	"-1",	"+1",	  "1e3", "0x10",	   "1,5",
		"1.2.3", "1 2", "1\n2", "1.0001", "one", "1000000000.001", "18446744073709551617",
		"\xff",
	};
	struct message all = get_settings(self->agent);

	ASSERT_GT(all.setting_count, 0);
	for (int setting = 0; setting < all.setting_count; setting++)
		for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
			expect_refusal(_metadata, self->agent, all.settings[setting].name,
				       texts[i]);
}

TEST_F(module, values_out_of_range)
{
	static const char *const cases[][2] = {
		{ "hysteresis", "100.001" },	   { "stale_ms", "99.999" },
		{ "stale_ms", "600001" },	   { "reserve_ms", "0" },
		{ "reserve_ms", "600001" },	   { "threshold/idle", "100.001" },
		{ "weight/runqueue", "1000.001" }, { "weight/idle", "1001" },
		{ "gang/cycle_ms", "4" },	   { "gang/cycle_ms", "1001" },
		{ "gang/cycle_ms", "50.5" },	   { "gang/max_share", "91" },
		{ "gang/max_share", "0.5" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_refusal(_metadata, self->agent, cases[i][0], cases[i][1]);
}

TEST_F(module, malformed_rules)
{
	static const char *const texts[] = {
		"any",
		"all",
		"run",
		"runqueues",
		"Idle",
		"anyidle",
		"idle jobs",
		"sum idle",
		"any sum",
		"any all idle",
		"any idle nonsense",
		"idle any",
		"auto idle",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		expect_refusal(_metadata, self->agent, "rule", texts[i]);
}

TEST_F(module, hidden_tails)
{
	struct message before = get_settings(self->agent);
	char padded[LOADSHARE_TEXT_SIZE];

	memset(padded, ' ', sizeof(padded));
	padded[0] = '2';
	EXPECT_EQ(-EINVAL, store_bytes("hysteresis", padded, sizeof(padded)));
	EXPECT_EQ(-EINVAL, store_bytes("hysteresis", "2\0x", 3));
	EXPECT_TRUE(settings_are(self->agent, &before));
	EXPECT_EQ(0, store_bytes("hysteresis", padded, sizeof(padded) - 1));
}

TEST_HARNESS_MAIN
