/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory that the telemetry programs share with the agent. All counters only grow. */
#ifndef LOADSHARE_TELEMETRY_H
#define LOADSHARE_TELEMETRY_H

#include <linux/types.h>

/* A count of tasks and its integral over time, from which a reader takes any average. */
struct gauge {
	/* Odd while the one writer is at work. */
	__u32 sequence;
	__s32 level;
	__u64 since_ns;
	/* In task-nanoseconds, up to since_ns. */
	__u64 area;
};

/* One for each possible CPU, on cache lines of its own. */
struct cpu_telemetry {
	/* Written from any CPU, under this one's run-queue lock. */
	struct gauge runnable;

	/* The rest is written from this CPU only. */
	/* The agent's tasks and young clients: one if it runs here, plus own_waiting. */
	struct gauge own;
	/* Those preempted here less those resumed here. They migrate, so only the sum is a count.
	 */
	__s32 own_waiting;
	/* Runnable tasks at the last switch or tick, less ours if it ran. */
	__u32 others;

	__u64 context_switches;
	__u64 syscalls;
	__u64 minor_faults;
	__u64 major_faults;
	/* The running task's own fault counts, when they were last added to the two above. */
	__u64 task_minor_faults;
	__u64 task_major_faults;

	/* Set by the agent: ring the bell when syscalls gets here. */
	__u64 syscall_alarm;
	/* Set by the agent: what others was when it armed the bell. */
	__u32 expected;
	__u32 primed;
} __attribute__((aligned(64)));

/* A record in the ring buffer is one of these, as a __u32. */
enum telemetry_bell {
	BELL_RUNQUEUE = 1,
	BELL_SYSCALLS = 2,
};

#endif
