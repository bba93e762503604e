// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/telemetry.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/program.h"

/* The analyzer assumes that a function from a system header frees nothing. */
#ifdef __clang_analyzer__
#include <bpf/libbpf.h>
#define bpf_object__destroy_skeleton free
#endif
#include "telemetry.skel.h"

#define for_each_cpu(cpu, telemetry)                                 \
	for (volatile struct cpu_telemetry *cpu = (telemetry)->cpus; \
	     cpu < (telemetry)->cpus + (telemetry)->cpu_count; cpu++)

struct telemetry {
	struct telemetry_bpf *bpf;
	struct ring_buffer *wakeup;
	u32 reasons;
	struct cpu_telemetry *cpus;
	int cpu_count;
};

static int run_on(const struct bpf_program *program, int cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU,
		    .cpu = max(cpu, 0));

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

static int record_wakeup(void *context, void *record, size_t size)
{
	struct telemetry *telemetry = context;

	telemetry->reasons |= BIT(*(u32 *)record);
	return 0;
}

static int load(struct telemetry *telemetry)
{
	struct telemetry_bpf *bpf = telemetry->bpf = telemetry_bpf__open();
	void *cpus;
	int err;

	if (!bpf)
		return -errno;
	telemetry->cpu_count = libbpf_num_possible_cpus();
	if (telemetry->cpu_count < 0)
		return telemetry->cpu_count;
	bpf_program__set_autoattach(bpf->progs.ls_syscall, false);
	bpf_program__set_autoattach(bpf->progs.ls_enqueue, false);
	err = bpf_map__set_max_entries(bpf->maps.cpus, telemetry->cpu_count);
	err = err ?: bpf_map__set_max_entries(bpf->maps.job_queues, telemetry->cpu_count);
	err = err ?: bpf_map__set_max_entries(bpf->maps.wakeup, getpagesize());
	err = err ?: telemetry_bpf__load(bpf);
	err = err ?: run_on(bpf->progs.ls_set_agent, -1);
	err = err ?: telemetry_bpf__attach(bpf);
	if (err)
		return err;
	/* This map holds kernel addresses, and the agent is about to give up root. */
	if (dup3(bpf_map__fd(bpf->maps.cpus), bpf_map__fd(bpf->maps.job_queues), O_CLOEXEC) < 0)
		return -errno;

	cpus = mmap(NULL, telemetry->cpu_count * sizeof(*telemetry->cpus), PROT_READ | PROT_WRITE,
		    MAP_SHARED, bpf_map__fd(bpf->maps.cpus), 0);
	if (cpus == MAP_FAILED)
		return -errno;
	telemetry->cpus = cpus;
	telemetry->wakeup = ring_buffer__new(bpf_map__fd(bpf->maps.wakeup), record_wakeup,
					     telemetry, NULL);
	if (!telemetry->wakeup)
		return -errno;

	/* This fails on an offline CPU, which has nothing to count. */
	for (int cpu = 0; cpu < telemetry->cpu_count; cpu++)
		run_on(bpf->progs.ls_refresh, cpu);
	/* Last, since it writes other CPUs' gauges under a lock that ls_refresh does not take. */
	bpf->links.ls_enqueue = bpf_program__attach(bpf->progs.ls_enqueue);
	return bpf->links.ls_enqueue ? 0 : -errno;
}

struct telemetry *telemetry_load(struct error *error)
{
	struct telemetry *telemetry = allocate(struct telemetry);
	int err;

	/* libbpf's own messages blame RLIMIT_MEMLOCK for a plain lack of privilege. */
	if (!getenv("LOADSHARE_DEBUG_BPF"))
		libbpf_set_print(NULL);
	err = load(telemetry);
	if (!err)
		return telemetry;
	error_set(error, -err,
		  "cannot load the BPF programs (%m): they need root and a kernel with BTF");
	telemetry_free(telemetry);
	return NULL;
}

void telemetry_free(struct telemetry *telemetry)
{
	if (!telemetry)
		return;
	ring_buffer__free(telemetry->wakeup);
	if (telemetry->cpus)
		munmap(telemetry->cpus, telemetry->cpu_count * sizeof(*telemetry->cpus));
	telemetry_bpf__destroy(telemetry->bpf);
	free(telemetry);
}

int telemetry_wakeup_fd(const struct telemetry *telemetry)
{
	return bpf_map__fd(telemetry->bpf->maps.wakeup);
}

u32 telemetry_read_wakeups(struct telemetry *telemetry)
{
	telemetry->reasons = 0;
	ring_buffer__consume(telemetry->wakeup);
	return telemetry->reasons;
}

void telemetry_set_job_parents(struct telemetry *telemetry, const u64 ids[JOB_PARENTS])
{
	for (unsigned int i = 0; i < JOB_PARENTS; i++)
		telemetry->bpf->bss->job_parents[i] = ids[i];
}

void telemetry_count_idle_work(struct telemetry *telemetry, bool all)
{
	telemetry->bpf->bss->all_idle_work_counts = all;
}

struct runqueue_reading telemetry_runqueue(const struct telemetry *telemetry)
{
	u64 at_ns = clock_ns(), gauge = 0;

	for_each_cpu(cpu, telemetry)
		gauge += cpu->runnable - cpu->own;
	return (struct runqueue_reading){ .at_ns = at_ns, .area = gauge_area(gauge, at_ns) };
}

double telemetry_average(const struct runqueue_reading *opening,
			 const struct runqueue_reading *closing)
{
	u64 span = gauge_time(closing->at_ns) - gauge_time(opening->at_ns);

	return span ? (double)(long long)(closing->area - opening->area) / (double)span : 0;
}

bool telemetry_arm(struct telemetry *telemetry, u32 tasks)
{
	for_each_cpu(cpu, telemetry) {
		cpu->expected = cpu->others;
		tasks -= cpu->expected;
	}
	telemetry->bpf->bss->armed = !tasks;
	atomic_thread_fence(memory_order_seq_cst);
	/* A task may have stopped just before the wakeup was armed. */
	for_each_cpu(cpu, telemetry)
		if (cpu->others < cpu->expected)
			return false;
	return !tasks;
}

void telemetry_events(struct telemetry *telemetry, struct counters *counters)
{
	counters->context_switches = counters->page_faults = counters->major_faults = 0;
	for_each_cpu(cpu, telemetry) {
		/* An idle CPU's faults were counted at its last switch, so it is left asleep. */
		if (cpu->others)
			run_on(telemetry->bpf->progs.ls_refresh, (int)(cpu - telemetry->cpus));
		counters->context_switches += cpu->context_switches;
		counters->page_faults += cpu->minor_faults + cpu->major_faults;
		counters->major_faults += cpu->major_faults;
	}
}

int telemetry_count_syscalls(struct telemetry *telemetry, bool on)
{
	struct bpf_link **link = &telemetry->bpf->links.ls_syscall;

	if (!on) {
		bpf_link__destroy(*link);
		*link = NULL;
		return 0;
	}
	*link = *link ?: bpf_program__attach(telemetry->bpf->progs.ls_syscall);
	return *link ? 0 : -errno;
}

u64 telemetry_syscalls(const struct telemetry *telemetry)
{
	u64 total = 0;

	for_each_cpu(cpu, telemetry)
		total += cpu->syscalls;
	return total;
}

void telemetry_set_syscall_alarm(struct telemetry *telemetry, u64 more)
{
	for_each_cpu(cpu, telemetry)
		cpu->syscall_alarm = cpu->syscalls + more;
}
