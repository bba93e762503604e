/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A node's CPUs under processor sharing. Every job advances at the same rate, which is at most one
 * CPU's. So one count of work serves for all, and a job ends when that reaches its mark.
 */
#ifndef LOADSHARE_SIM_PROCESSOR_H
#define LOADSHARE_SIM_PROCESSOR_H

#include "sim/heap.h"

/* 146 years. No simulation goes on so long. */
#define NEVER_NS (1ULL << 62)

struct processor {
	u32 cpus;
	double speed;

	/* By mark. */
	struct heap jobs;
	/* As of when: the work done for each job, and the time owed first to messages. */
	u64 as_of_ns;
	double done_ns, owed_ns;
	/* When the next job ends, if there is one and nothing changes. */
	u64 due_ns;
};

void processor_add(struct processor *processor, void *job, u64 work_ns, u64 now_ns);
/* The job that is next to end, whether or not it is due; or NULL. */
void *processor_take(struct processor *processor, u64 now_ns);
/* Spends the time of one CPU on something else. With a CPU idle, no job notices. */
void processor_charge(struct processor *processor, double cost_ns, u64 now_ns);

#endif
