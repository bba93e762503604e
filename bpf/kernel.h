/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The few kernel fields that the programs read. CO-RE finds their offsets when they are loaded, so
 * building needs no kernel's headers or BTF.
 */
#ifndef LOADSHARE_BPF_KERNEL_H
#define LOADSHARE_BPF_KERNEL_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct task_group {
	struct cgroup_subsys_state css;
};

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	int idle;
	/* Linux 6.14 renamed these two to h_nr_queued and h_nr_idle. */
	unsigned int h_nr_running;
	unsigned int idle_h_nr_running;
	unsigned int h_nr_idle;
	unsigned int h_nr_queued;
	unsigned int h_nr_runnable;
	unsigned int h_nr_delayed;
};

struct rq {
	unsigned int nr_running;
	int cpu;
	struct cfs_rq cfs;
};

struct sched_entity {
	__u64 sum_exec_runtime;
	struct sched_entity *parent;
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	unsigned long long run_delay;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
};

struct file {
	struct inode *f_inode;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

#define VM_MAYSHARE 0x80

struct vm_area_struct {
	unsigned long vm_flags;
	struct file *vm_file;
};

struct mm_struct {
	unsigned long env_start, env_end;
};

enum fault_flag {
	FAULT_FLAG_USER = 1 << 6,
};

struct pt_regs___x86 {
	unsigned long orig_ax, di;
};

struct pt_regs___arm64 {
	__u64 pstate, orig_x0;
	__s32 syscallno;
};

#define X86_TS_COMPAT 0x2
#define ARM64_PSR_MODE32 0x10

struct thread_info {
	__u32 status;
};

#define TASK_RUNNING 0
#define SCHED_IDLE 5

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int policy;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	struct files_struct *files;
	struct task_struct *group_leader, *real_parent;
	int tgid;
	__u64 start_time;
	unsigned long min_flt;
	unsigned long maj_flt;
	char comm[16];
};

#pragma clang attribute pop

/* Every task, of any class and in any cgroup, points to a fair queue on its CPU. */
static __always_inline struct rq *task_rq(struct task_struct *task)
{
	return task->se.cfs_rq->rq;
}

/*
 * From 6.12 a task that goes to sleep may stay queued for a while. The fields that count those
 * changed within the 6.12 stable series, so the version does not tell which there are.
 */
static __always_inline __u32 rq_asleep(struct rq *rq)
{
	if (bpf_core_field_exists(rq->cfs.h_nr_delayed))
		return rq->cfs.h_nr_delayed;
	if (bpf_core_field_exists(rq->cfs.h_nr_runnable))
		return rq->cfs.h_nr_queued - rq->cfs.h_nr_runnable;
	return 0;
}

/* The queued tasks of the idle class: those that are SCHED_IDLE, or in an idle cgroup. */
static __always_inline __u32 rq_idle_class(struct rq *rq)
{
	return bpf_core_field_exists(rq->cfs.h_nr_idle) ? rq->cfs.h_nr_idle :
							  rq->cfs.idle_h_nr_running;
}

/* The same for one cgroup's queue. @queue need not be a pointer that the verifier knows. */
static __always_inline __u32 cfs_rq_idle_class(struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->idle) && BPF_CORE_READ(queue, idle) > 0)
		return bpf_core_field_exists(queue->h_nr_queued) ?
			       BPF_CORE_READ(queue, h_nr_queued) :
			       BPF_CORE_READ(queue, h_nr_running);
	return bpf_core_field_exists(queue->h_nr_idle) ? BPF_CORE_READ(queue, h_nr_idle) :
							 BPF_CORE_READ(queue, idle_h_nr_running);
}

/* For how long @task has been ready but without a CPU. Zero if the kernel does not count that. */
static __always_inline __u64 task_queued_ns(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
}

/*
 * The number of the system call that @task is in. It is negative for none, for a 32-bit call, which
 * has other numbers, and on an architecture whose registers are not declared here.
 */
static __always_inline long task_syscall(struct task_struct *task, __u64 *first_argument)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	void *registers = (void *)bpf_task_pt_regs(task);
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___x86 *x86 = registers;

	if (bpf_core_field_exists(x86->orig_ax)) {
		*first_argument = x86->di;
		return task->thread_info.status & X86_TS_COMPAT ? -1 : (long)x86->orig_ax;
	}
	if (bpf_core_field_exists(arm64->syscallno)) {
		*first_argument = arm64->orig_x0;
		return BPF_CORE_READ(arm64, pstate) & ARM64_PSR_MODE32 ? -1 : arm64->syscallno;
	}
	return -1;
}

/* The st_mode of @task's descriptor @fd, or zero. */
static __always_inline __u32 task_file_mode(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = task->files->fdt;
	struct file *file;

	if (fd >= table->max_fds ||
	    bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd))
		return 0;
	return BPF_CORE_READ(file, f_inode, i_mode);
}

#endif
