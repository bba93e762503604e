// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/meter.h"

#include "node/procfs.h"

#define TICK_NS NSEC_PER_SEC
/* So that a new agent has rates before long. */
#define FIRST_TICK_NS (100 * NSEC_PER_MSEC)

/* A negative value is one that could not be measured. */
static void record(struct ls_load *load, enum loadshare_descriptor d, double value)
{
	if (value < 0)
		return;
	load->value[d] = (u64)min(value * LOADSHARE_UNIT + 0.5, (double)LOADSHARE_VALUE_MAX);
	load->measured |= BIT(d);
}

static bool read_counters(struct meter *meter, struct counters *counters)
{
	if (meter->telemetry)
		telemetry_events(meter->telemetry, counters);
	counters->traffic = procfs_traffic();
	counters->at_ns = clock_ns();
	return (meter->telemetry || procfs_events(counters)) && procfs_cpu_time(counters);
}

/* A total can fall, when a network interface is removed. */
static u64 per_second(u64 old, u64 new, u64 span_ns)
{
	return (u64)((double)(new - min(old, new)) * NSEC_PER_SEC / (double)span_ns + 0.5);
}

static void record_rates(struct meter *meter, const struct counters *old,
			 const struct counters *new)
{
	u64 span_ns = new->at_ns - old->at_ns;
	double cpu_seconds = (double)span_ns / NSEC_PER_SEC * meter->cpus;
	/* The kernel's iowait can run backwards. */
	double idle = max((double)new->idle_time - (double)old->idle_time, 0.0);
	double all = max((double)new->all_time - (double)old->all_time, 1.0);
	struct ls_load *load = &meter->load;

	record(load, LOADSHARE_D_CONTEXT_SWITCHES,
	       (double)(new->context_switches - old->context_switches) / cpu_seconds);
	record(load, LOADSHARE_D_PAGE_FAULTS,
	       (double)(new->page_faults - old->page_faults) / cpu_seconds);
	record(load, LOADSHARE_D_MAJOR_FAULTS,
	       (double)(new->major_faults - old->major_faults) / cpu_seconds);
	record(load, LOADSHARE_D_IDLE, 100 * min(idle / all, 1.0));
	meter->traffic = (struct traffic){
		.disk_kib = per_second(old->traffic.disk_kib, new->traffic.disk_kib, span_ns),
		.packets = per_second(old->traffic.packets, new->traffic.packets, span_ns),
	};
}

/* BPF has left out the idle work already. */
static u32 runnable_tasks(const struct meter *meter)
{
	u32 idle = meter->all_idle_work_counts ? 0 : meter->idle_tasks.count;

	return meter->runqueue.tasks - min(meter->runqueue.tasks, idle);
}

static void tick(void *context)
{
	struct meter *meter = context;
	struct ls_load *load = &meter->load;
	struct counters counters = {};

	watch_after(&meter->tick, TICK_NS);
	*load = (struct ls_load){};
	if (read_counters(meter, &counters)) {
		record_rates(meter, &meter->counters, &counters);
		meter->rates_since_ns = meter->counters.at_ns;
		meter->counters = counters;
	}
	if (meter->telemetry)
		record(load, LOADSHARE_D_SYSCALLS,
		       syscall_rate_take(&meter->syscall_rate) / meter->cpus);
	record(load, LOADSHARE_D_LOADAVG, procfs_loadavg() / meter->cpus);
	record(load, LOADSHARE_D_FREE_MEMORY, (double)procfs_available_kib() / 1024);
	pressure_update(&meter->pressure);
	for (unsigned int i = 0; i < PRESSURE_COUNT; i++)
		record(load, LOADSHARE_D_CPU_PRESSURE + i, meter->pressure.percent[i]);

	if (!meter->telemetry)
		idle_tasks_update(&meter->idle_tasks,
				  meter->all_idle_work_counts ? 0 : meter->runqueue.tasks);
	meter->tasks = runnable_tasks(meter);
	runqueue_measure(&meter->runqueue);
	meter->sampled(meter->context);
}

static void runqueue_measured(void *context)
{
	struct meter *meter = context;

	if (runnable_tasks(meter) == meter->tasks && !meter->awaited)
		return;
	meter->tasks = runnable_tasks(meter);
	meter->sampled(meter->context);
}

static void wakeup_receive(void *context)
{
	struct meter *meter = context;
	u32 reasons = telemetry_read_wakeups(meter->telemetry);

	if (reasons & BIT(WAKEUP_RUNQUEUE))
		runqueue_measure(&meter->runqueue);
	if (reasons & BIT(WAKEUP_SYSCALLS))
		syscall_rate_over_budget(&meter->syscall_rate);
}

u32 meter_descriptors(const struct meter *meter)
{
	u32 missing = meter->pressure.percent[PRESSURE_MEMORY] < 0 ? LS_PRESSURES : 0;

	return ~(meter->telemetry ? missing : missing | BIT(LOADSHARE_D_SYSCALLS));
}

void meter_set_wanted(struct meter *meter, u32 wanted, bool awaited)
{
	meter->wanted = wanted;
	meter->awaited = awaited;
	runqueue_set_continuous(&meter->runqueue, wanted & BIT(LOADSHARE_D_RUNQUEUE));
	if (awaited)
		runqueue_measure(&meter->runqueue);
}

void meter_count_idle_work(struct meter *meter, bool all)
{
	meter->all_idle_work_counts = all;
	if (meter->telemetry)
		telemetry_count_idle_work(meter->telemetry, all);
}

bool meter_sample(const struct meter *meter, struct ls_sample *sample)
{
	u64 now_ns = clock_ns(), since_ns = now_ns;

	if (!meter->runqueue.since_ns || !meter->load.measured)
		return false;

	/* From the oldest measurement in the rule, so a reservation lasts until all see its job. */
	if (meter->wanted & BIT(LOADSHARE_D_RUNQUEUE))
		since_ns = meter->runqueue.since_ns;
	if (meter->wanted & ~(BIT(LOADSHARE_D_RUNQUEUE) | BIT(LOADSHARE_D_JOBS)))
		since_ns = min(since_ns, meter->rates_since_ns);

	*sample = (struct ls_sample){ .load = meter->load, .cpus = meter->cpus };
	sample->reclaiming = meter->pressure.reclaiming;
	sample->span_ns = now_ns - since_ns;
	sample->load.value[LOADSHARE_D_RUNQUEUE] = meter->tasks * LOADSHARE_UNIT / meter->cpus;
	sample->load.measured |= BIT(LOADSHARE_D_RUNQUEUE);
	return true;
}

void meter_init(struct meter *meter, struct event_base *loop, struct telemetry *telemetry, u32 cpus,
		u64 window_ns, watch_fn *sampled, void *context)
{
	*meter = (struct meter){
		.telemetry = telemetry,
		.cpus = cpus,
		.sampled = sampled,
		.context = context,
		.awaited = true,
	};
	runqueue_init(&meter->runqueue, loop, telemetry, window_ns, runqueue_measured, meter);
	if (telemetry) {
		syscall_rate_init(&meter->syscall_rate, loop, telemetry);
		watch_fd(&meter->wakeup, loop, telemetry_wakeup_fd(telemetry), EV_READ,
			 wakeup_receive, meter);
		watch_start(&meter->wakeup);
	}
	read_counters(meter, &meter->counters);
	pressure_init(&meter->pressure);
	watch_timer(&meter->tick, loop, tick, meter);
	watch_after(&meter->tick, FIRST_TICK_NS);
}

void meter_exit(struct meter *meter)
{
	watch_stop(&meter->tick);
	watch_stop(&meter->wakeup);
	watch_stop(&meter->syscall_rate.sample_timer);
	watch_stop(&meter->runqueue.window_end);
}
