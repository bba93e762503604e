// SPDX-License-Identifier: GPL-2.0-or-later
/* Admission checks and reserves in one step, so a burst fills the free CPUs and no more. */
#include "fixture.h"

#define ADMITTERS 8
#define ATTEMPTS 100
#define CPUS 500

TEST_F(module, fills_the_free_cpus)
{
	struct message reply;

	/* One task on three CPUs. */
	runqueue(self->agent, 3, 333);
	for (int reserved = 1; reserved <= 2; reserved++) {
		reply = admit(self->agent, 1, false);
		EXPECT_EQ(LOADSHARE_UNDERLOADED, reply.grade);
		EXPECT_GT(reply.token, 0);
		EXPECT_EQ(reserved, reply.reserved);
	}
	EXPECT_EQ(LOADSHARE_OVERLOADED, reply.state);

	reply = admit(self->agent, 1, false);
	EXPECT_EQ(0, reply.error);
	EXPECT_EQ(LOADSHARE_OVERLOADED, reply.grade);
	EXPECT_EQ(ABSENT, reply.token);
	EXPECT_STREQ("2", show("reserved"));
	EXPECT_STREQ("0.333", show("load/runqueue"));
}

TEST_F(module, forced_job_is_graded_but_not_refused)
{
	struct message reply;

	reply = admit(self->agent, 1, false);
	EXPECT_EQ(LOADSHARE_UNKNOWN, reply.grade);
	EXPECT_EQ(ABSENT, reply.token);
	reply = admit(self->agent, 2, true);
	EXPECT_EQ(LOADSHARE_UNKNOWN, reply.grade);
	EXPECT_GT(reply.token, 0);

	runqueue(self->agent, 2, 0);
	reply = admit(self->agent, 3, true);
	EXPECT_EQ(LOADSHARE_OVERLOADED, reply.grade);
	EXPECT_GT(reply.token, 0);
	EXPECT_EQ(5, reply.reserved);
}

/* Starts when the @barrier pipe is closed. */
static void admit_many(int barrier[2], long long *tokens)
{
	struct nl_sock *sock = connect_to_module();
	char byte;

	close(barrier[1]);
	require(read(barrier[0], &byte, 1) == 0, "wait for the others");
	for (int i = 0; i < ATTEMPTS; i++) {
		struct message reply = admit(sock, 1, false);

		require(!reply.error, "ask for admission");
		tokens[i] = reply.token;
	}
}

TEST_F(module, is_atomic)
{
	long long(*tokens)[ATTEMPTS] = mmap(NULL, ADMITTERS * sizeof(*tokens),
					    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
					    0);
	pid_t children[ADMITTERS];
	int barrier[2], admitted = 0;

	ASSERT_NE(MAP_FAILED, tokens);
	ASSERT_EQ(0, pipe(barrier));
	runqueue(self->agent, CPUS, 0);
	for (int i = 0; i < ADMITTERS; i++) {
		children[i] = fork_child();
		ASSERT_GE(children[i], 0);
		if (!children[i]) {
			admit_many(barrier, tokens[i]);
			_exit(0);
		}
	}
	close(barrier[1]);
	for (int i = 0; i < ADMITTERS; i++)
		ASSERT_TRUE(has_succeeded(children[i]));
	EXPECT_EQ(CPUS, get_state(self->agent).reserved);

	/* A token that had been given out twice would fail the second time. */
	for (int i = 0; i < ADMITTERS; i++) {
		for (int j = 0; j < ATTEMPTS; j++) {
			if (tokens[i][j] == ABSENT)
				continue;
			EXPECT_EQ(0, release(self->agent, tokens[i][j]).error);
			admitted++;
		}
	}
	EXPECT_EQ(CPUS, admitted);
	EXPECT_STREQ("0", show("reserved"));
}

TEST_HARNESS_MAIN
