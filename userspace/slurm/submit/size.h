/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How many nodes, tasks, CPUs and GPUs and how much memory the options ask for. */
#ifndef LOADSHARE_SLURM_SUBMIT_SIZE_H
#define LOADSHARE_SLURM_SUBMIT_SIZE_H

#include "slurm/common/common.h"
#include "slurm/parse/values.h"

/* Each is zero if it was not given. Memory is in MiB. */
struct size {
	u32 least_nodes, most_nodes, tasks, tasks_per_node, tasks_per_gpu;
	u32 cpus_per_task, cpus_per_gpu, least_cpus;
	u32 gpus, gpus_per_node, gpus_per_task;
	char gpu_type[64];
	u64 memory, memory_per_cpu, memory_per_gpu;
	bool overcommits;
	/* Arrays of names. */
	json_t *nodelist, *exclude;
};

/* Every node of a job gives the same. */
struct shape {
	u32 nodes, tasks;
	u64 cpus, gpus, memory;
};

struct size size_read(const struct options *options);
/* The fewest nodes that will do, among @nodes. It dies if none will. */
struct shape size_fit(const struct size *size, const json_t *nodes);
/* The size of a step in a job of @job_nodes, as node/steps.h has it. */
json_t *size_of_step(const struct options *options, u32 job_nodes);

/* Dies, and names the option and its value, unless @err is zero. */
void check_value(int err, const struct options *options, const char *name, const struct error *why);
/* Zero if the option was not given. */
u32 read_count(const struct options *options, const char *name, u32 least);
u32 read_minutes(const struct options *options);

#endif
