// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Counts runnable tasks, context switches, system calls and page faults for each CPU, in memory
 * that the agent maps. Our "own" tasks, which are the agent and lsctl as it starts, do not count as
 * load. For all other tasks, the hot paths write nothing that CPUs share.
 *
 * Tasks of the idle class do not count either, unless they belong to jobs. The kernel counts them
 * in each cgroup's queue on each CPU, so those of jobs are found in the queues of the jobs'
 * parents.
 *
 * Faults are not traced. The kernel already counts them for each task, and a task's counts move
 * only while it runs, so they are collected when it leaves the CPU. That costs nothing per fault,
 * tells major from minor and works on every architecture.
 *
 * Limits: our own tasks count as load from their waking until they first run. Tasks throttled by
 * cpu.max are on no run queue, and one of our own is subtracted all the same. A CPU with no tick
 * timer (nohz_full, highres=off) may not wake the agent for a new task. The agent then finds the
 * task in the measurement that it makes each second. While ls_exec or ls_syscall is preempted,
 * which newer kernels allow, the kernel skips that program for the CPU's other tasks. A job's idle
 * tasks count on a CPU only once some job has run there.
 */
#include "telemetry.h"
#include "kernel.h"

/* Any task can name itself lsctl, so the name exempts only the CPU time that starting takes. */
#define CLIENT_NAME "lsctl"
#define CLIENT_GRACE_NS 250000000ULL

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	/* The agent sizes it before loading. */
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_telemetry);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1);
} wakeup SEC(".maps");

/* Our own tasks that are preempted, by address. Any that do not fit count as load. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u8);
} waiting SEC(".maps");

/* For each CPU, the addresses of the queues of .job_parents. The agent closes this map. */
struct job_queues {
	struct cfs_rq *of[JOB_PARENTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_RDONLY);
	/* The agent sizes it before loading. */
	__uint(max_entries, 1);
	__type(key, __u32);
	__uint(value_size, sizeof(struct job_queues));
} job_queues SEC(".maps");

int agent_tgid;
/* The agent sets these. The first holds cgroups' ids, or zeros. */
volatile __u64 job_parents[JOB_PARENTS];
volatile __u32 all_idle_work_counts;
/* The agent sets this to be woken, once, when a CPU's .others differs from its .expected. */
volatile __u32 armed;

static __always_inline struct cpu_telemetry *telemetry_of(__u32 cpu)
{
	return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline void wake_agent(__u32 reason)
{
	bpf_ringbuf_output(&wakeup, &reason, sizeof(reason), 0);
}

static __always_inline void wake_agent_if_armed(void)
{
	if (!armed)
		return;
	armed = 0;
	wake_agent(WAKEUP_RUNQUEUE);
}

/*
 * ls_tick holds no lock, and ls_exec can be interrupted, and on newer kernels preempted. If another
 * program has changed the gauge since @old was read, that program's level stays.
 */
static __always_inline void gauge_replace(__u64 *gauge, __u64 old, __s32 level)
{
	__s64 step = gauge_step_to(old, level);

	if (step)
		__sync_val_compare_and_swap(gauge, old,
					    gauge_after_step(old, step, bpf_ktime_get_ns()));
}

/* Kernels lay out a cgroup's queues in different ways, so they are found by way of a job's task. */
static __always_inline void note_job_queue(struct task_struct *task)
{
	struct rq *rq = task_rq(task);
	struct job_queues *queues;
	struct cfs_rq *queue;
	__u32 cpu = rq->cpu;
	__u64 id;

	if (!rq_idle_class(rq) || !task->se.parent)
		return;
	queue = task->se.parent->cfs_rq;
	id = queue->tg->css.cgroup->kn->id;
	queues = bpf_map_lookup_elem(&job_queues, &cpu);
	for (unsigned int i = 0; queues && id && i < JOB_PARENTS; i++)
		if (id == job_parents[i])
			queues->of[i] = queue;
}

/* The queued tasks of the idle class that belong to no job. */
static __always_inline __u32 foreign_idle_tasks(struct rq *rq)
{
	__u32 idle = rq_idle_class(rq), cpu = rq->cpu;
	struct job_queues *queues;
	__u64 in_jobs = 0;

	if (!idle || all_idle_work_counts)
		return 0;
	queues = bpf_map_lookup_elem(&job_queues, &cpu);
	for (unsigned int i = 0; queues && i < JOB_PARENTS; i++)
		if (queues->of[i])
			in_jobs += cfs_rq_idle_class(queues->of[i]);
	return idle > in_jobs ? idle - in_jobs : 0;
}

/*
 * Nothing says how many queued tasks are both idle and asleep. Idle tasks stay queued for by far
 * the longest, so as many as possible are taken to be both. That never hides a task that is load.
 */
static __always_inline void note_runnable(struct cpu_telemetry *cpu, struct rq *rq)
{
	__u32 idle, asleep, queued, no_load;
	__u64 old = cpu->runnable;

	/* The gauge is read before all that its new level depends on. */
	barrier();
	idle = foreign_idle_tasks(rq);
	asleep = rq_asleep(rq);
	queued = rq->nr_running;
	no_load = idle > asleep ? idle : asleep;
	gauge_replace(&cpu->runnable, old, queued > no_load ? (__s32)(queued - no_load) : 0);
}

static __always_inline bool is_own(struct task_struct *task)
{
	/* It must not be subtracted twice. */
	if (task->policy == SCHED_IDLE)
		return false;
	if (task->tgid == agent_tgid)
		return true;
#pragma unroll
	for (unsigned int i = 0; i < sizeof(CLIENT_NAME); i++)
		if (task->comm[i] != CLIENT_NAME[i])
			return false;
	return task->se.sum_exec_runtime < CLIENT_GRACE_NS;
}

/* Records that @task has the CPU from now on. */
static __always_inline void note_running(struct cpu_telemetry *cpu, struct task_struct *task)
{
	__u64 old = cpu->own;
	bool own;

	/* The gauge is read before all that its new level depends on. */
	barrier();
	own = is_own(task);
	gauge_replace(&cpu->own, old, own + cpu->own_waiting);
	cpu->others = gauge_level(cpu->runnable) - own;
	if (cpu->others < cpu->expected)
		wake_agent_if_armed();
}

/* Counts our own preempted tasks. Clients that start together mostly wait for each other. */
static __always_inline void note_waiting(struct cpu_telemetry *cpu, bool preempt,
					 struct task_struct *prev, struct task_struct *next)
{
	__u64 leaving = (__u64)prev, arriving = (__u64)next;
	__u8 nothing = 0;

	if ((preempt || prev->__state == TASK_RUNNING) && is_own(prev) &&
	    !bpf_map_update_elem(&waiting, &leaving, &nothing, BPF_NOEXIST))
		cpu->own_waiting++;
	/* Not by is_own(), since a task can be renamed as it waits. The lookup takes no lock. */
	if (bpf_map_lookup_elem(&waiting, &arriving) && !bpf_map_delete_elem(&waiting, &arriving))
		cpu->own_waiting--;
}

static __always_inline void account_faults(struct cpu_telemetry *cpu, struct task_struct *prev,
					   struct task_struct *next)
{
	if (cpu->initialized) {
		cpu->minor_faults += prev->min_flt - cpu->task_minor_faults;
		cpu->major_faults += prev->maj_flt - cpu->task_major_faults;
	}
	cpu->task_minor_faults = next->min_flt;
	cpu->task_major_faults = next->maj_flt;
	cpu->initialized = true;
}

/* The tracepoint does not name the task, so the next switch or tick has to wake the agent. */
SEC("tp_btf/sched_update_nr_running_tp")
int BPF_PROG(ls_enqueue, struct rq *rq)
{
	struct cpu_telemetry *cpu = telemetry_of(rq->cpu);

	if (cpu)
		note_runnable(cpu, rq);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(ls_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct cpu_telemetry *cpu = telemetry_of(bpf_get_smp_processor_id());

	if (!cpu)
		return 0;
	cpu->context_switches++;
	account_faults(cpu, prev, next);
	note_job_queue(next);
	/* A task that sleeps but stays queued does not reach ls_enqueue, nor does its waking. */
	note_runnable(cpu, task_rq(next));
	note_waiting(cpu, preempt, prev, next);
	note_running(cpu, next);
	return 0;
}

/* A shell's child becomes lsctl without leaving the CPU. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(ls_exec, struct task_struct *task)
{
	struct cpu_telemetry *cpu = telemetry_of(bpf_get_smp_processor_id());

	if (cpu)
		note_running(cpu, task);
	return 0;
}

/*
 * Most tasks that wake sleep again within microseconds, so a rise wakes the agent only if it lasts
 * until the next tick. A fall cannot wait for a tick, since an idle CPU has none. The tick counts
 * again, since a task that joins or leaves the queue behind the running one causes no switch.
 *
 * The tick also mends the gauge of a CPU that one task has to itself. The agent may have changed
 * what counts, and Linux 7.3 calls ls_enqueue while a sleeper that it has removed still counts as
 * asleep. The tick lacks the run queue's lock, but the next tick or switch mends the result of any
 * race.
 */
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(ls_tick)
{
	struct cpu_telemetry *cpu = telemetry_of(bpf_get_smp_processor_id());
	struct task_struct *task = bpf_get_current_task_btf();

	if (!cpu)
		return 0;
	note_job_queue(task);
	note_runnable(cpu, task_rq(task));
	cpu->others = gauge_level(cpu->runnable) - is_own(task);
	if (cpu->others != cpu->expected)
		wake_agent_if_armed();
	return 0;
}

/* Not attached with the others: see node/syscall_rate.c. */
SEC("tp_btf/sys_enter")
int BPF_PROG(ls_syscall)
{
	struct cpu_telemetry *cpu = telemetry_of(bpf_get_smp_processor_id());

	if (cpu && ++cpu->syscalls == cpu->syscall_alarm)
		wake_agent(WAKEUP_SYSCALLS);
	return 0;
}

/*
 * The agent runs this on a CPU of its choice, by interrupt. A task that has a CPU to itself may
 * never switch. Its faults would then go uncounted, and at start-up so would the task itself.
 */
SEC("raw_tp")
int ls_refresh(void *context)
{
	struct cpu_telemetry *cpu = telemetry_of(bpf_get_smp_processor_id());
	struct task_struct *task = bpf_get_current_task_btf();

	if (!cpu)
		return 0;
	if (!cpu->initialized)
		note_runnable(cpu, task_rq(task));
	account_faults(cpu, task, task);
	note_running(cpu, task);
	return 0;
}

/* The agent runs this once. In a container, its getpid() is not the tgid that the kernel uses. */
SEC("raw_tp")
int ls_set_agent(void *context)
{
	agent_tgid = (int)(bpf_get_current_pid_tgid() >> 32);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
