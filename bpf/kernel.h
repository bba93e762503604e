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

struct cfs_rq {
	struct rq *rq;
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
	struct cfs_rq *cfs_rq;
};

#define TASK_RUNNING 0

struct task_struct {
	unsigned int __state;
	struct sched_entity se;
	int tgid;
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
static __always_inline __s32 rq_runnable(struct rq *rq)
{
	__u32 queued = rq->nr_running, asleep = 0;

	if (bpf_core_field_exists(rq->cfs.h_nr_delayed))
		asleep = rq->cfs.h_nr_delayed;
	else if (bpf_core_field_exists(rq->cfs.h_nr_runnable))
		asleep = rq->cfs.h_nr_queued - rq->cfs.h_nr_runnable;
	return queued > asleep ? (__s32)(queued - asleep) : 0;
}

#endif
