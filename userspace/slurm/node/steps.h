/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Shares out a job's CPUs and GPUs between its steps.
 *
 * A request has "nodes", "tasks", "tasks_per_node", "cpus_per_task", "gpus" (for each node),
 * "gpus_per_task" and "relative", which are zero if not given; the arrays "nodelist" and "exclude";
 * and the flags "overlap", "overcommit" and "exact".
 *
 * A layout is an array with an object for each node of the step: its "name" and "index"; "holder",
 * the job to run the tasks inside; "tasks"; "cpus" and "gpus", which the step has to itself; and
 * "visible_cpus". "gpus" is an array of indices into the node's CUDA_VISIBLE_DEVICES.
 */
#ifndef LOADSHARE_SLURM_NODE_STEPS_H
#define LOADSHARE_SLURM_NODE_STEPS_H

#include "base/error.h"
#include "base/json.h"

struct job_node {
	char name[NODE_NAME_SIZE], holder[32];
	u32 cpus, busy_cpus;
	/* A bit for each. */
	u64 gpus, busy_gpus;
};

struct job_nodes {
	struct job_node *node;
	size_t count;
	/* What the job asked for. */
	u32 cpus_per_task;
};

/* Returns 0, -EAGAIN while other steps hold too much, or -EINVAL if it can never run. */
int step_allocate(struct job_nodes *nodes, const json_t *request, json_t **layout,
		  struct error *why);
void step_release(struct job_nodes *nodes, const json_t *request, const json_t *layout);

/* Sets @name to the @key of each object, as in "4(x2),3". */
void set_counts_variable(const char *name, const json_t *objects, const char *key);
/* The same for their names, as in "n[1-3]". */
void set_names_variable(const char *name, const json_t *objects);

#endif
