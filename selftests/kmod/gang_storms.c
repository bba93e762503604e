// SPDX-License-Identifier: GPL-2.0-or-later
/* Tasks and CPUs come and go under a gang. tools/vm fails the run if the kernel complains. */
#include "gang.h"

#define FORKERS 3
#define KEPT_MAX 200
#define RELOADS 3
#define EXTRA_THREADS 8
#define POOL_SIZE (LOADSHARE_GANG_TASKS_MAX - 1 + EXTRA_THREADS)
#define STACK_SIZE 2048

struct storm {
	_Atomic bool is_over;
	_Atomic int births, stopped, kept_count;
	_Atomic pid_t kept[KEPT_MAX];
};

static void *return_at_once(void *unused)
{
	return NULL;
}

/* Most of the tasks that it creates exit at once. Every fourth child stays, to be checked. */
static void *keep_forking(void *argument)
{
	struct storm *storm = argument;

	while (!storm->is_over) {
		bool stays = storm->births++ % 4 == 0 && storm->kept_count < KEPT_MAX - FORKERS;
		pthread_t thread = spawn_thread(return_at_once, NULL);
		pid_t child = fork_child();

		require(child >= 0, "fork");
		if (!child && stays)
			sleep_for_ever(NULL);
		if (!child)
			_exit(0);
		if (stays)
			storm->kept[storm->kept_count++] = child;
		else
			waitpid(child, NULL, 0);
		pthread_join(thread, NULL);
	}
	storm->stopped++;
	return sleep_for_ever(NULL);
}

/* The forkers are already forking when they join. */
static struct storm *start_storm(struct nl_sock *sock, struct gang_spec spec)
{
	struct storm *storm = shared(sizeof(*storm));

	rise_above_gangs();
	for (int i = 0; i < FORKERS; i++)
		start_gang(sock, spec, spawn(keep_forking, storm));
	return storm;
}

/* The time limit is for each birth, since the debug kernel is many times slower. */
static bool keeps_forking(struct storm *storm)
{
	for (int seen = storm->births, enough = seen + 24; seen <= enough; seen = storm->births)
		if (!eventually(storm->births > seen))
			return false;
	return true;
}

static bool stops_forking(struct storm *storm)
{
	storm->is_over = true;
	return eventually(storm->stopped == FORKERS);
}

static void expect_ordinary(struct __test_metadata *_metadata, const struct storm *storm)
{
	ASSERT_GT((int)storm->kept_count, 0);
	for (int i = 0; i < storm->kept_count; i++)
		EXPECT_EQ(SCHED_OTHER, sched_getscheduler(storm->kept[i]));
}

TEST_F_TIMEOUT(module, a_storm_loses_no_child_and_keeps_no_dead, 120)
{
	struct gang_spec spec = { .cycle_ms = 10 };
	struct storm *storm = start_storm(self->agent, spec);
	/* Each forker may have begun one fork before it joined. */
	int first = storm->kept_count + FORKERS, members = FORKERS;

	ASSERT_TRUE(keeps_forking(storm) && keeps_forking(storm) && stops_forking(storm));
	ASSERT_GT((int)storm->kept_count, first);
	for (int i = 0; i < storm->kept_count; i++) {
		bool joined = is_member(storm->kept[i]);

		EXPECT_TRUE(joined || i < first);
		members += joined;
	}
	EXPECT_TRUE(eventually(set_gang(self->agent, spec).tasks == members));
	EXPECT_EQ(0, set_gang(self->agent, spec).missed);
	ASSERT_EQ(0, unload_module());
	expect_ordinary(_metadata, storm);
}

TEST_F_TIMEOUT(module, unloading_in_a_storm, 120)
{
	struct storm *storm = start_storm(self->agent, (struct gang_spec){ .cycle_ms = 10 });

	ASSERT_TRUE(keeps_forking(storm));
	ASSERT_EQ(0, unload_module());
	ASSERT_TRUE(stops_forking(storm));
	expect_ordinary(_metadata, storm);
}

TEST_F(module, joining_races_with_exit)
{
	struct gang_spec spec = { .cycle_ms = 5 };
	int joined = 0;

	for (int round = 0; round < 30; round++) {
		pid_t process = spawn(return_at_once, NULL);
		int err;

		ASSERT_EQ(0, set_gang(self->agent, spec).error);
		/* The kernel reaps some at once, and the rest are zombies for a while. */
		signal(SIGCHLD, round % 2 ? SIG_IGN : SIG_DFL);
		err = join(self->agent, GANG, process);
		EXPECT_TRUE(!err || err == -ESRCH);
		joined += !err;
		if (round % 3 == 0)
			ASSERT_EQ(0, end_gang(self->agent, GANG));
		waitpid(process, NULL, 0);
	}
	/* At least the first round's process was there to join, if only as a zombie. */
	EXPECT_GT(joined, 0);
	EXPECT_TRUE(eventually(set_gang(self->agent, spec).tasks == 0));
}

struct thread_pool {
	_Atomic bool may_start;
	_Atomic int count;
	pid_t threads[POOL_SIZE];
};

/* It shares its creator's thread-local storage, so it keeps out of most of libc. */
static int pause_for_ever(void *unused)
{
	for (;;)
		syscall(SYS_pause);
	return 0;
}

static void *create_threads(void *argument)
{
	static char stacks[POOL_SIZE][STACK_SIZE] __attribute__((aligned(16)));
	const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
	struct thread_pool *pool = argument;

	while (!pool->may_start)
		poll_pause();
	for (int i = 0; i < POOL_SIZE; i++, pool->count++) {
		/* Half of the extra threads are created outside a window, and half in one. */
		if (i >= POOL_SIZE - EXTRA_THREADS / 2)
			await_own(RAISED);
		pool->threads[i] = clone(pause_for_ever, stacks[i] + STACK_SIZE, flags, NULL);
		require(pool->threads[i] > 0, "create a thread");
	}
	return sleep_for_ever(NULL);
}

static bool grows_to(const struct thread_pool *pool, int count)
{
	for (int seen = pool->count; seen < count; seen = pool->count) {
		long long deadline_ns = now_ns() + TIMEOUT_MS * MS;

		/* Polls seldom, since each poll slows the creation of threads. */
		while (pool->count == seen && now_ns() < deadline_ns)
			usleep(50000);
		if (pool->count == seen)
			return false;
	}
	return true;
}

TEST_F_TIMEOUT(module, a_full_gang_leaves_the_rest_ordinary, 120)
{
	struct gang_spec spec = { .cycle_ms = 500, .share = 80 };
	struct thread_pool *pool = shared(sizeof(*pool));
	pid_t process = spawn(create_threads, pool), late = spawn(sleep_for_ever, NULL);
	struct message report;

	ASSERT_EQ(0, prlimit(process, RLIMIT_NPROC,
			     &(struct rlimit){ 2UL * POOL_SIZE, 2UL * POOL_SIZE }, NULL));
	start_gang(self->agent, spec, process);
	ASSERT_EQ(0, store("gang/max_share", "0"));
	ASSERT_EQ(0, set_gang(self->agent, spec).error);
	ASSERT_TRUE(becomes(process, LOWERED));
	pool->may_start = true;
	ASSERT_TRUE(grows_to(pool, POOL_SIZE - EXTRA_THREADS / 2));
	ASSERT_EQ(0, store("gang/max_share", "80"));
	begin_cycle(self->agent);
	ASSERT_TRUE(grows_to(pool, POOL_SIZE));

	report = set_gang(self->agent, spec);
	EXPECT_EQ(LOADSHARE_GANG_TASKS_MAX, report.tasks);
	EXPECT_EQ(EXTRA_THREADS, report.missed);
	EXPECT_EQ(-ENOSPC, join(self->agent, GANG, late));
	for (int i = POOL_SIZE - EXTRA_THREADS; i < POOL_SIZE; i++)
		ASSERT_TRUE(becomes(pool->threads[i], SCHED_OTHER));

	ASSERT_EQ(0, unload_module());
	for (int i = 0; i < POOL_SIZE; i++)
		ASSERT_EQ(SCHED_OTHER, sched_getscheduler(pool->threads[i]));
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
	start_gang(self->agent, (struct gang_spec){}, pinned);
	ASSERT_EQ(0, join(self->agent, GANG, roaming));
	/* No ASSERT, which would leave the other tests a CPU short. */
	for (int round = 0; round < 2; round++) {
		EXPECT_TRUE(becomes(pinned, round ? LOWERED : RAISED));
		EXPECT_TRUE(set_online("0"));
		EXPECT_TRUE(takes_turns(pinned) && takes_turns(roaming));
		EXPECT_TRUE(set_online("1"));
		EXPECT_TRUE(takes_turns(pinned) && takes_turns(roaming));
	}
	ASSERT_EQ(0, unload_module());
	EXPECT_EQ(SCHED_OTHER, sched_getscheduler(pinned));
	EXPECT_EQ(SCHED_OTHER, sched_getscheduler(roaming));
}

/* Runs until it is killed. It is above the gang, which would otherwise hold it up. */
static pid_t start_hotplug(_Atomic int *rounds)
{
	pid_t child = fork_child();

	require(child >= 0, "fork");
	if (child)
		return child;
	rise_above_gangs();
	while (set_online("0") && set_online("1"))
		++*rounds;
	_exit(1);
}

TEST_F_TIMEOUT(module, reloading_in_a_storm_while_a_cpu_comes_and_goes, 120)
{
	/* A gang pays for moving its tasks, which on the debug kernel uses up a short window. */
	struct gang_spec spec = { .cycle_ms = 200 };
	struct storm *storm = shared(sizeof(*storm));
	_Atomic int *rounds = shared(sizeof(*rounds));
	pid_t forkers[FORKERS], hotplug = start_hotplug(rounds);

	rise_above_gangs();
	for (int i = 0; i < FORKERS; i++)
		forkers[i] = spawn(keep_forking, storm);
	/* No ASSERT, which would leave the other tests a CPU short. */
	for (int cycle = 0; cycle < RELOADS; cycle++) {
		struct nl_sock *sock = connect_to_module();
		int before = *rounds;

		EXPECT_EQ(0, set_gang(sock, spec).error);
		for (int i = 0; i < FORKERS; i++)
			EXPECT_EQ(0, join(sock, GANG, forkers[i]));
		EXPECT_TRUE(keeps_forking(storm) && eventually(*rounds > before));
		EXPECT_TRUE(takes_turns(forkers[0]));
		EXPECT_EQ(0, unload_module());
		EXPECT_EQ(0, load_module());
	}
	kill(hotplug, SIGKILL);
	waitpid(hotplug, NULL, 0);
	EXPECT_TRUE(set_online("1"));
	ASSERT_TRUE(stops_forking(storm));
	expect_ordinary(_metadata, storm);
}

TEST_HARNESS_MAIN
