// SPDX-License-Identifier: GPL-2.0-or-later
/* The run queue counts the tasks that want a CPU, wherever they are, and no others. */
#include "fixture.h"

#include <math.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define CGROUP "/sys/fs/cgroup/"

/* Over the first whole window from now. */
static int runnable(FIXTURE_DATA(meter) * self)
{
	u64 now_ns = clock_ns();

	while (self->meter.runqueue.since_ns < now_ns) {
		runqueue_measure(&self->meter.runqueue);
		event_base_loop(self->loop, EVLOOP_ONCE);
	}
	return (int)lround(reading(self, LOADSHARE_D_RUNQUEUE) * CPUS);
}

/*
 * Kernel threads that wait behind spinners rightly count, and where the host is slow they wait for
 * most of a window. They only ever add, and in passing, so a high reading is taken again.
 */
static int runnable_at_rest(FIXTURE_DATA(meter) * self, int expected)
{
	int tasks = runnable(self);

	for (int tries = 0; tasks > expected && tries < 20; tries++)
		tasks = runnable(self);
	return tasks;
}

#define EXPECT_RUNNABLE(tasks) EXPECT_EQ(tasks, runnable_at_rest(self, tasks))

/* The lowest of several short averages, straight from BPF. */
static int fewest_runnable(const struct telemetry *telemetry)
{
	double fewest = INFINITY;

	for (int i = 0; i < 6; i++) {
		struct runqueue_reading opening = telemetry_runqueue(telemetry), closing;

		usleep(100000);
		closing = telemetry_runqueue(telemetry);
		fewest = fmin(fewest, telemetry_average(&opening, &closing));
	}
	return (int)lround(fewest);
}

static void write_file(const char *directory, const char *name, const char *text)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	file = fopen(path, "we");
	require(file && fputs(text, file) >= 0 && !fclose(file), path);
}

static void await_sleep(pid_t pid)
{
	char path[32], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	while (state != 'S') {
		FILE *file = fopen(path, "re");

		require(file && fscanf(file, "%*d %*s %c", &state) == 1, "read a worker's state");
		fclose(file);
		usleep(1000);
	}
}

TEST_F(meter, spinners_count_until_they_stop)
{
	static const unsigned int counts[] = { 0, 1, 2, 7 };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		while (worker_count < counts[i])
			start_worker(spin, ANY_CPU);
		EXPECT_RUNNABLE(counts[i]);
	}
	for (unsigned int i = 3; i < worker_count; i++) {
		kill(workers[i], SIGSTOP);
		waitpid(workers[i], NULL, WUNTRACED);
	}
	EXPECT_RUNNABLE(3);
	stop_workers();
	EXPECT_RUNNABLE(0);
}

/* With the cpu controller on, each has queues of its own, and counts once in its parent's. */
TEST_F(meter, spinners_count_in_nested_cgroups)
{
	static const char *const groups[] = { CGROUP "a", CGROUP "a/b", CGROUP "a/b/c",
					      CGROUP "a/d", CGROUP "e" };
	static const int homes[] = { 2, 2, 2, 3, 3, 4 };
	char pid[16];

	write_file(CGROUP, "cgroup.subtree_control", "+cpu");
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		ASSERT_EQ(0, mkdir(groups[i], 0755));
	write_file(groups[0], "cgroup.subtree_control", "+cpu");
	write_file(groups[1], "cgroup.subtree_control", "+cpu");
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		snprintf(pid, sizeof(pid), "%d", start_worker(spin, ANY_CPU));
		write_file(groups[homes[i]], "cgroup.procs", pid);
	}
	start_worker(spin, ANY_CPU);
	EXPECT_RUNNABLE(ARRAY_SIZE(homes) + 1);

	stop_workers();
	for (size_t i = ARRAY_SIZE(groups); i--;)
		EXPECT_EQ(0, rmdir(groups[i]));
	write_file(CGROUP, "cgroup.subtree_control", "-cpu");
}

static void exceed_fair_share(void)
{
	require(!setpriority(PRIO_PROCESS, 0, 19), "lower a worker's priority");
	sched_yield();
	spin_for(2 * NSEC_PER_MSEC);
}

/*
 * From 6.12 a task that falls asleep with more than its share stays queued until the others have
 * caught up. The lightest task behind the heaviest stays for seconds.
 */
TEST_F(meter, sleepers_do_not_count)
{
	pid_t spinner = start_worker(spin, 1);

	pin(0);
	for (int i = 0; i < 4; i++)
		await_sleep(start_worker(exceed_fair_share, 1));
	ASSERT_EQ(0, setpriority(PRIO_PROCESS, spinner, -20));
	/* Kernel threads wait behind such a spinner too, and rightly count, but only in passing. */
	EXPECT_EQ(1, fewest_runnable(self->meter.telemetry));

	kill(spinner, SIGKILL);
	waitid(P_PID, spinner, NULL, WEXITED | WNOWAIT);
	EXPECT_RUNNABLE(0);
}

static void set_policy(pid_t pid, int policy)
{
	require(!sched_setscheduler(pid, policy, &(struct sched_param){}), "set a worker's policy");
}

TEST_F(meter, idle_class_does_not_count)
{
	for (int i = 0; i < 5; i++)
		set_policy(start_worker(spin, ANY_CPU), SCHED_IDLE);
	EXPECT_RUNNABLE(0);
	set_policy(workers[0], SCHED_OTHER);
	EXPECT_RUNNABLE(1);
	meter_count_idle_work(&self->meter, true);
	EXPECT_RUNNABLE(5);
	meter_count_idle_work(&self->meter, false);
	EXPECT_RUNNABLE(1);
}

static void work_in_idle_class(void)
{
	set_policy(0, SCHED_IDLE);
	spin_for(2 * NSEC_PER_MSEC);
}

/* Such a sleeper may stay queued, and the kernel then counts it both as idle and as asleep. */
TEST_F(meter, idle_sleepers_hide_no_task)
{
	start_worker(spin, 1);
	pin(0);
	for (int i = 0; i < 2; i++)
		await_sleep(start_worker(work_in_idle_class, 1));
	EXPECT_EQ(1, fewest_runnable(self->meter.telemetry));
}

/*
 * Returns when it has run in @cgroup, since a job's idle tasks count on a CPU only from then on.
 * On Linux 7.3 an idle task in an idle cgroup can wait for most of a second.
 */
static pid_t spin_in(const char *cgroup, int cpu)
{
	pid_t worker = start_worker(spin, cpu);
	clockid_t cpu_time;
	char pid[16];

	require(!clock_getcpuclockid(worker, &cpu_time), "find a worker's CPU clock");
	snprintf(pid, sizeof(pid), "%d", worker);
	write_file(cgroup, "cgroup.procs", pid);
	for (u64 used_ns = read_clock_ns(cpu_time); read_clock_ns(cpu_time) == used_ns;)
		usleep(1000);
	return worker;
}

TEST_F(meter, idle_class_counts_in_jobs)
{
	static const char *const groups[] = { CGROUP "jobs", CGROUP "guests", CGROUP "jobs/a",
					      CGROUP "guests/a", CGROUP "other" };
	u64 ids[JOB_PARENTS];
	struct stat parent;

	write_file(CGROUP, "cgroup.subtree_control", "+cpu");
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		ASSERT_EQ(0, mkdir(groups[i], 0755));
	for (size_t i = 0; i < JOB_PARENTS; i++) {
		write_file(groups[i], "cgroup.subtree_control", "+cpu");
		ASSERT_EQ(0, stat(groups[i], &parent));
		ids[i] = parent.st_ino;
	}
	write_file(CGROUP "guests", "cpu.idle", "1");
	write_file(CGROUP "other", "cpu.idle", "1");

	/* As when an agent starts beside a guest that has a CPU to itself. */
	pin(0);
	spin_in(CGROUP "guests/a", 1);
	EXPECT_RUNNABLE(0);
	telemetry_set_job_parents(self->meter.telemetry, ids);
	EXPECT_RUNNABLE(1);

	spin_in(CGROUP "other", 0);
	spin_in(CGROUP "other", 1);
	EXPECT_RUNNABLE(1);
	set_policy(spin_in(CGROUP "guests/a", 0), SCHED_IDLE);
	EXPECT_RUNNABLE(2);
	set_policy(spin_in(CGROUP "jobs/a", 0), SCHED_IDLE);
	EXPECT_RUNNABLE(3);
	spin_in(CGROUP "jobs/a", 1);
	EXPECT_RUNNABLE(4);

	stop_workers();
	for (size_t i = ARRAY_SIZE(groups); i--;)
		EXPECT_EQ(0, rmdir(groups[i]));
	write_file(CGROUP, "cgroup.subtree_control", "-cpu");
}

TEST_F(meter, own_work_does_not_count)
{
	runqueue_measure(&self->meter.runqueue);
	for (u64 now_ns = clock_ns(); self->meter.runqueue.since_ns < now_ns;) {
		runqueue_measure(&self->meter.runqueue);
		event_base_loop(self->loop, EVLOOP_NONBLOCK);
	}
	EXPECT_EQ(0, self->meter.tasks);
}

static void spin_as_client(void)
{
	require(!prctl(PR_SET_NAME, "lsctl"), "change our name");
	/* The new name is noticed at a context switch. */
	usleep(1000);
	spin();
}

TEST_F(meter, client_name_does_not_hide_a_spinner)
{
	start_worker(spin_as_client, 1);
	while (!runnable(self))
		;
	EXPECT_RUNNABLE(1);
}

static void check_in_and_spin(void)
{
	__sync_fetch_and_add(work_done, 1);
	spin();
}

/* Between them they have CPU time to be excused for several windows, most of it spent waiting. */
TEST_F(meter, burst_of_clients_does_not_count)
{
	pin(0);
	require(!prctl(PR_SET_NAME, "lsctl"), "change our name");
	while (worker_count < 12)
		start_worker(check_in_and_spin, 1);
	while (*work_done < worker_count)
		usleep(1000);
	EXPECT_RUNNABLE(0);

	stop_workers();
	require(!prctl(PR_SET_NAME, "runqueue"), "change our name");
	start_worker(spin, 1);
	EXPECT_RUNNABLE(1);
}

static void arm_at(struct telemetry *telemetry, u32 tasks)
{
	do {
		usleep(1000);
		telemetry_read_wakeups(telemetry);
	} while (!telemetry_arm(telemetry, tasks));
}

static bool is_woken(struct telemetry *telemetry, int timeout_ms)
{
	poll(&(struct pollfd){ telemetry_wakeup_fd(telemetry), POLLIN }, 1, timeout_ms);
	return telemetry_read_wakeups(telemetry) & BIT(WAKEUP_RUNQUEUE);
}

TEST_F(meter, one_wakeup_for_each_arming)
{
	struct telemetry *telemetry = self->meter.telemetry;

	arm_at(telemetry, 0);
	start_worker(spin, ANY_CPU);
	EXPECT_TRUE(is_woken(telemetry, 10000));

	arm_at(telemetry, 1);
	stop_workers();
	EXPECT_TRUE(is_woken(telemetry, 10000));

	await_sleep(start_worker(exceed_fair_share, ANY_CPU));
	EXPECT_FALSE(is_woken(telemetry, 0));
}

TEST_F(meter, wakeup_is_not_armed_at_a_wrong_count)
{
	EXPECT_FALSE(telemetry_arm(self->meter.telemetry, 50));
	telemetry_read_wakeups(self->meter.telemetry);
	await_sleep(start_worker(exceed_fair_share, ANY_CPU));
	EXPECT_FALSE(is_woken(self->meter.telemetry, 0));
}

TEST_HARNESS_MAIN
