/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's side of bpf/telemetry.bpf.c. Only loading needs privilege. */
#ifndef LOADSHARE_NODE_TELEMETRY_H
#define LOADSHARE_NODE_TELEMETRY_H

#include "base/error.h"
#include "bpf/telemetry.h"
#include "node/counters.h"

struct telemetry;

struct runqueue_reading {
	u64 at_ns;
	/* Of the runnable tasks other than our own, as in bpf/gauge.h. */
	u64 area;
};

struct telemetry *telemetry_load(struct error *error);
void telemetry_free(struct telemetry *telemetry);

/* Readable when BPF has sent a wakeup. Reading returns BIT() of each enum telemetry_wakeup. */
int telemetry_wakeup_fd(const struct telemetry *telemetry);
u32 telemetry_read_wakeups(struct telemetry *telemetry);

/* Tasks of the idle class count only in the children of these cgroups; or everywhere, if @all. */
void telemetry_set_job_parents(struct telemetry *telemetry, const u64 ids[JOB_PARENTS]);
void telemetry_count_idle_work(struct telemetry *telemetry, bool all);

struct runqueue_reading telemetry_runqueue(const struct telemetry *telemetry);
/* How many tasks were runnable between two readings. */
double telemetry_average(const struct runqueue_reading *opening,
			 const struct runqueue_reading *closing);
/*
 * If exactly @tasks are runnable, returns true and arms one WAKEUP_RUNQUEUE. That comes when one of
 * the tasks stops, or a new one has lasted until a tick.
 */
bool telemetry_arm(struct telemetry *telemetry, u32 tasks);

/* Fills in the context switches and faults. */
void telemetry_events(struct telemetry *telemetry, struct counters *counters);

/* System calls are counted only while this is on, which slows every one of them. */
int telemetry_count_syscalls(struct telemetry *telemetry, bool on);
u64 telemetry_syscalls(const struct telemetry *telemetry);
/* Sends WAKEUP_SYSCALLS when any one CPU has made @more calls. */
void telemetry_set_syscall_alarm(struct telemetry *telemetry, u64 more);

#endif
