// SPDX-License-Identifier: GPL-2.0-or-later
/* The module can be removed while it is in use. tools/vm fails the run if the kernel complains. */
#include "fixture.h"

#define CYCLES 10

TEST_F(module, wakes_pollers)
{
	pid_t pollers[] = { fork_poller("ENODEV"), fork_poller("ENODEV"), fork_poller("ENODEV") };

	ASSERT_EQ(0, unload_module());
	for (size_t i = 0; i < ARRAY_SIZE(pollers); i++)
		EXPECT_TRUE(has_succeeded(pollers[i]));
}

TEST_F(module, open_files_go_dead)
{
	int state = watch_state(), rule = open_file("rule", O_RDWR);

	ASSERT_EQ(0, unload_module());
	EXPECT_EQ(-1, access(SYSFS, F_OK));
	EXPECT_TRUE(is_notified(state, 0));
	EXPECT_STREQ("ENODEV", read_line(state));

	ASSERT_EQ(0, load_module());
	EXPECT_EQ(-1, write(rule, "idle", 4));
	EXPECT_STREQ("ENODEV", read_line(rule));
	EXPECT_STREQ("auto", show("rule"));
}

TEST_F(module, owner_and_reservations_are_forgotten)
{
	ASSERT_EQ(0, runqueue(self->agent, 1, 0).error);
	ASSERT_EQ(1, admit(self->agent, 1, false).reserved);
	ASSERT_EQ(0, unload_module());
	EXPECT_EQ(-ENOENT, get_state(self->agent).error);

	ASSERT_EQ(0, load_module());
	EXPECT_STREQ("0", show("reserved"));
	EXPECT_EQ(LOADSHARE_UNDERLOADED, runqueue(connect_to_module(), 1, 0).state);
}

/* Keeps every entry point and the timer busy, and writes to @running once it does. */
static bool use_until_gone(int running)
{
	struct nl_sock *sock = connect_to_module();
	int err = store("reserve_ms", "100");

	for (int round = 0; !err; round++) {
		err = runqueue(sock, 1, round % 2 * 2000LL).error ?: admit(sock, 1, true).error;
		store("hysteresis", "20");
		show("state");
		if (!round)
			require(write(running, "", 1) == 1, "tell the test");
	}
	return err == -ENOENT;
}

TEST_F(module, during_requests)
{
	int running[2];
	char byte;

	ASSERT_EQ(0, pipe(running));
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		pid_t user = fork_child();

		ASSERT_GE(user, 0);
		if (!user)
			_exit(!use_until_gone(running[1]));
		ASSERT_EQ(1, read(running[0], &byte, 1));
		ASSERT_EQ(0, unload_module());
		EXPECT_TRUE(has_succeeded(user));
		ASSERT_EQ(0, load_module());
	}
}

TEST_HARNESS_MAIN
