/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory that telemetry.bpf.c shares with the agent. Counters are never reset. */
#ifndef LOADSHARE_TELEMETRY_H
#define LOADSHARE_TELEMETRY_H

#include "gauge.h"

/* The parents of jobs' cgroups: that of ordinary jobs, and that of guests. */
#define JOB_PARENTS 2

/* One for each possible CPU, on cache lines of its own. */
struct cpu_telemetry {
	/* A gauge, written from any CPU, under this CPU's run-queue lock; and by its tick. */
	__u64 runnable;

	/* The rest is written from this CPU only. */
	/*
	 * A gauge of our "own" tasks, which are the agent's, and lsctl's as it starts. Its level is
	 * own_waiting, plus one if such a task runs here.
	 */
	__u64 own;
	/*
	 * Own tasks preempted here, less those resumed here. They migrate, so only the sum over all
	 * CPUs is a count.
	 */
	__s32 own_waiting;
	/* Runnable tasks at the last switch or tick, less the running one if it is our own. */
	__u32 others;

	__u64 context_switches;
	__u64 syscalls;
	__u64 minor_faults;
	__u64 major_faults;
	/* The running task's own fault counts, when they were last added to the two above. */
	__u64 task_minor_faults;
	__u64 task_major_faults;

	/* Set by the agent, to be woken when .syscalls reaches this value. */
	__u64 syscall_alarm;
	/* Set by the agent: the value of .others when it armed the wakeup. */
	__u32 expected;
	/* Whether the task_*_faults have been set. */
	__u32 initialized;
} __attribute__((aligned(64)));

/* A record in the ring buffer is one of these, as a __u32. */
enum telemetry_wakeup {
	WAKEUP_RUNQUEUE = 1,
	WAKEUP_SYSCALLS = 2,
};

#endif
