/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples the load: the run queue whenever it changes, and everything else each second. */
#ifndef LOADSHARE_NODE_METER_H
#define LOADSHARE_NODE_METER_H

#include "kmod/load_state.h"
#include "node/idle_tasks.h"
#include "node/pressure.h"
#include "node/runqueue.h"
#include "node/syscall_rate.h"

struct meter {
	/* NULL when /proc is the source. */
	struct telemetry *telemetry;
	u32 cpus;
	watch_fn *sampled;
	void *context;

	struct runqueue runqueue;
	struct syscall_rate syscall_rate;
	struct pressure pressure;
	/* Used only without BPF. */
	struct idle_tasks idle_tasks;
	bool all_idle_work_counts;
	struct watch wakeup, tick;
	/* As passed to meter_set_wanted(). */
	u32 wanted;
	bool awaited;

	struct counters counters;
	struct ls_load load;
	/* Per second. The load state does not depend on it. */
	struct traffic traffic;
	u32 tasks;
	/* The start of the second over which the rates were measured. */
	u64 rates_since_ns;
};

/* @sampled is called from the loop whenever meter_sample() has something new. */
void meter_init(struct meter *meter, struct event_base *loop, struct telemetry *telemetry, u32 cpus,
		u64 window_ns, watch_fn *sampled, void *context);
void meter_exit(struct meter *meter);

/* BIT() of each descriptor that this source can give. */
u32 meter_descriptors(const struct meter *meter);

/* @wanted has BIT() of each descriptor in the rule. @awaited: a reservation needs every sample. */
void meter_set_wanted(struct meter *meter, u32 wanted, bool awaited);

/* Tasks of the idle class are load only in jobs' cgroups, unless @all is set. */
void meter_count_idle_work(struct meter *meter, bool all);

/* False until the first measurement. The caller fills in .jobs. */
bool meter_sample(const struct meter *meter, struct ls_sample *sample);

#endif
