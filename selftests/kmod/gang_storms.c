// SPDX-License-Identifier: GPL-2.0-or-later
/* Tasks and CPUs come and go under a gang. tools/vm fails the run if the kernel complains. */
#include "gang.h"

#define FORKERS 3
#define KEPT_MAX 200
#define EXTRA_THREADS 8
#define CROWD (LOADSHARE_GANG_TASKS_MAX - 1 + EXTRA_THREADS)
#define STACK_SIZE 2048

struct storm {
	_Atomic bool is_over;
	_Atomic int births, calmed, kept_count;
	_Atomic pid_t kept[KEPT_MAX];
};

static void *return_at_once(void *unused)
{
	return NULL;
}

/* Most of what it creates exits at once. Every fourth child stays, to be looked at. */
static void *keep_forking(void *argument)
{
	struct storm *storm = argument;

	while (!storm->is_over) {
		bool stays = storm->births++ % 4 == 0 && storm->kept_count < KEPT_MAX - FORKERS;
		pthread_t thread = spawn_thread(return_at_once, NULL);
		pid_t child = fork();

		require(child >= 0, "fork");
		if (!child && stays && !prctl(PR_SET_PDEATHSIG, SIGKILL))
			sleep_for_ever(NULL);
		if (!child)
			_exit(0);
		if (stays)
			storm->kept[storm->kept_count++] = child;
		else
			waitpid(child, NULL, 0);
		pthread_join(thread, NULL);
	}
	storm->calmed++;
	return sleep_for_ever(NULL);
}

/* The forkers are at it already when they join. */
static struct storm *start_storm(struct nl_sock *sock, struct terms terms)
{
	struct storm *storm = shared(sizeof(*storm));

	rise_above_gangs();
	for (int i = 0; i < FORKERS; i++)
		start_gang(sock, terms, spawn(keep_forking, storm));
	return storm;
}

static bool rages(struct storm *storm)
{
	int births = storm->births;

	return eventually(storm->births > births + 24);
}

static bool calms(struct storm *storm)
{
	storm->is_over = true;
	return eventually(storm->calmed == FORKERS);
}

static void expect_ordinary(struct __test_metadata *_metadata, const struct storm *storm)
{
	for (int i = 0; i < storm->kept_count; i++)
		EXPECT_EQ(SCHED_OTHER, sched_getscheduler(storm->kept[i]));
}

TEST_F(module, a_storm_loses_no_child_and_keeps_no_dead)
{
	struct terms terms = { .cycle_ms = 10 };
	struct storm *storm = start_storm(self->agent, terms);
	/* Each forker may have one on the way from before it joined. */
	int first = storm->kept_count + FORKERS, members = FORKERS;

	ASSERT_TRUE(rages(storm) && rages(storm) && calms(storm));
	for (int i = 0; i < storm->kept_count; i++) {
		bool is_member = sched_getscheduler(storm->kept[i]) & SCHED_RESET_ON_FORK;

		EXPECT_TRUE(is_member || i < first);
		members += is_member;
	}
	EXPECT_TRUE(eventually(set_gang(self->agent, terms).tasks == members));
	EXPECT_EQ(0, set_gang(self->agent, terms).missed);
	ASSERT_EQ(0, unload_module());
	expect_ordinary(_metadata, storm);
}

TEST_F(module, unloading_in_a_storm)
{
	struct storm *storm = start_storm(self->agent, (struct terms){ .cycle_ms = 10 });

	ASSERT_TRUE(rages(storm));
	ASSERT_EQ(0, unload_module());
	ASSERT_TRUE(calms(storm));
	expect_ordinary(_metadata, storm);
}

TEST_F(module, joining_races_with_exit)
{
	struct terms terms = { .cycle_ms = 5 };

	for (int round = 0; round < 30; round++) {
		pid_t process = spawn(return_at_once, NULL);
		int err;

		ASSERT_EQ(0, set_gang(self->agent, terms).error);
		/* The kernel reaps some at once, and the rest are zombies for a while. */
		signal(SIGCHLD, round % 2 ? SIG_IGN : SIG_DFL);
		err = join(self->agent, GANG, process);
		EXPECT_TRUE(!err || err == -ESRCH);
		if (round % 3 == 0)
			ASSERT_EQ(0, end_gang(self->agent, GANG));
		waitpid(process, NULL, 0);
	}
	EXPECT_TRUE(eventually(set_gang(self->agent, terms).tasks == 0));
}

struct crowd {
	_Atomic bool may_gather;
	_Atomic int count;
	pid_t threads[CROWD];
};

/* It shares its creator's thread-local storage, so it keeps out of most of libc. */
static int stand_by(void *unused)
{
	for (;;)
		syscall(SYS_pause);
	return 0;
}

static void *gather(void *argument)
{
	static char stacks[CROWD][STACK_SIZE] __attribute__((aligned(16)));
	const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
	struct crowd *crowd = argument;

	while (!crowd->may_gather)
		breathe();
	for (int i = 0; i < CROWD; i++, crowd->count++) {
		/* Of those that find the gang full, half are born outside a window and half in one.
		 */
		if (i >= CROWD - EXTRA_THREADS / 2)
			await_own(RAISED);
		crowd->threads[i] = clone(stand_by, stacks[i] + STACK_SIZE, flags, NULL);
		require(crowd->threads[i] > 0, "create a thread");
	}
	return sleep_for_ever(NULL);
}

static bool grows_to(const struct crowd *crowd, int count)
{
	for (int seen = crowd->count; seen < count; seen = crowd->count) {
		long long deadline_ns = now_ns() + PATIENCE_MS * MS;

		/* Seldom, since each look slows the crowd down. */
		while (crowd->count == seen && now_ns() < deadline_ns)
			usleep(50000);
		if (crowd->count == seen)
			return false;
	}
	return true;
}

TEST_F_TIMEOUT(module, a_full_gang_leaves_the_rest_ordinary, 120)
{
	struct terms terms = { .cycle_ms = 500, .share = 80 };
	struct crowd *crowd = shared(sizeof(*crowd));
	pid_t process = spawn(gather, crowd), late = spawn(sleep_for_ever, NULL);
	struct message report;

	ASSERT_EQ(0, prlimit(process, RLIMIT_NPROC, &(struct rlimit){ 2UL * CROWD, 2UL * CROWD },
			     NULL));
	start_gang(self->agent, terms, process);
	ASSERT_EQ(0, store("gang/max_share", "0"));
	ASSERT_EQ(0, set_gang(self->agent, terms).error);
	ASSERT_TRUE(becomes(process, RESTING));
	crowd->may_gather = true;
	ASSERT_TRUE(grows_to(crowd, CROWD - EXTRA_THREADS / 2));
	ASSERT_EQ(0, store("gang/max_share", "80"));
	begin_cycle(self->agent);
	ASSERT_TRUE(grows_to(crowd, CROWD));

	report = set_gang(self->agent, terms);
	EXPECT_EQ(LOADSHARE_GANG_TASKS_MAX, report.tasks);
	EXPECT_EQ(EXTRA_THREADS, report.missed);
	EXPECT_EQ(-ENOSPC, join(self->agent, GANG, late));
	for (int i = CROWD - EXTRA_THREADS; i < CROWD; i++)
		ASSERT_TRUE(becomes(crowd->threads[i], SCHED_OTHER));

	ASSERT_EQ(0, unload_module());
	for (int i = 0; i < CROWD; i++)
		ASSERT_EQ(SCHED_OTHER, sched_getscheduler(crowd->threads[i]));
	kill(process, SIGKILL);
	waitpid(process, NULL, 0);
}

static bool set_online(const char *text)
{
	int fd = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);
	bool is_done = write(fd, text, 1) == 1;

	close(fd);
	return is_done;
}

TEST_F(module, a_cpu_goes_and_comes_back)
{
	pid_t pinned = spawn(spin_for_ever, NULL), roaming = spawn(spin_for_ever, NULL);

	pin(pinned, 1);
	start_gang(self->agent, (struct terms){}, pinned);
	ASSERT_EQ(0, join(self->agent, GANG, roaming));
	/* No ASSERT, which would leave the other tests a CPU short. */
	for (int round = 0; round < 2; round++) {
		EXPECT_TRUE(becomes(pinned, round ? RESTING : RAISED));
		EXPECT_TRUE(set_online("0"));
		EXPECT_TRUE(takes_turns(pinned) && takes_turns(roaming));
		EXPECT_TRUE(set_online("1"));
		EXPECT_TRUE(takes_turns(pinned) && takes_turns(roaming));
	}
	ASSERT_EQ(0, unload_module());
	EXPECT_EQ(SCHED_OTHER, sched_getscheduler(pinned));
	EXPECT_EQ(SCHED_OTHER, sched_getscheduler(roaming));
}

TEST_HARNESS_MAIN
