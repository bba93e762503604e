/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Processes that make load. They cannot be threads, since the meter leaves out its own. */
#ifndef SELFTESTS_BPF_WORKERS_H
#define SELFTESTS_BPF_WORKERS_H

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/child.h"
#include "base/base.h"

#define ANY_CPU (-1)

static pid_t workers[16];
static unsigned int worker_count;
/* What the workers have done, by their own count. */
static volatile u64 *work_done;

/* For set-up, in any process. */
static inline void require(bool done, const char *what)
{
	if (done)
		return;
	fprintf(stderr, "# cannot %s: %m\n", what);
	abort();
}

static inline void pin(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	require(!sched_setaffinity(0, sizeof(only), &only), "move to a CPU");
}

static inline void spin_for(u64 length_ns)
{
	u64 end_ns = clock_ns() + length_ns;

	while (clock_ns() < end_ns)
		;
}

static inline void spin(void)
{
	for (;;)
		;
}

static inline void workers_init(void)
{
	work_done = mmap(NULL, sizeof(*work_done), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(work_done != MAP_FAILED, "share memory");
}

/* The worker sleeps once @work returns. */
static inline pid_t start_worker(void (*work)(void), int cpu)
{
	pid_t pid = fork_child();

	require(pid >= 0 && worker_count < ARRAY_SIZE(workers), "start a worker");
	if (pid)
		return workers[worker_count++] = pid;
	/* A copy of a BPF link would keep it attached. */
	closefrom(STDERR_FILENO + 1);
	if (cpu != ANY_CPU)
		pin(cpu);
	work();
	for (;;)
		pause();
}

static inline void stop_workers(void)
{
	for (unsigned int i = 0; i < worker_count; i++)
		kill(workers[i], SIGKILL);
	while (worker_count)
		waitpid(workers[--worker_count], NULL, 0);
}

#endif
