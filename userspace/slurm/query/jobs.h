/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists jobs as Slurm sees them. */
#ifndef LOADSHARE_SLURM_QUERY_JOBS_H
#define LOADSHARE_SLURM_QUERY_JOBS_H

#include "slurm/common/common.h"

enum slurm_state {
	STATE_PENDING,
	STATE_RUNNING,
	STATE_COMPLETED,
	STATE_CANCELLED,
	STATE_FAILED,
	STATE_TIMEOUT,
	STATE_NODE_FAIL,
	STATE_OUT_OF_MEMORY,
};

#define STATES_ALL (~0U)
#define STATES_ACTIVE (BIT(STATE_PENDING) | BIT(STATE_RUNNING))

struct slurm_job {
	/* Its JSON, and that of submit/request.h. The second is NULL for a job from lsctl. */
	const json_t *record, *request;
	u64 number;
	enum slurm_state state;
	/* NULL unless it stands for several tasks of an array: "1,3-5%2". */
	char *indices;
	/* It is sacct's row for the job's script. */
	bool is_batch_step;
};

struct slurm_jobs {
	struct slurm_job *job;
	size_t count;
};

struct job_filter {
	/* Lists with commas, or NULL for any. */
	const char *ids, *users, *names, *partitions, *accounts, *qos;
	/* An array of names, or NULL. */
	const json_t *nodes;
	u32 states;
	/* Arrays that ended before it are passed over. */
	time_t since;
	/* An array's tasks that have not started are each listed. */
	bool unfolds;
};

/* From the options that have these names, and --me and --nodelist. */
struct job_filter job_filter_from(const struct options *options);
/* In order of submission. An id that no job has is passed over. */
struct slurm_jobs jobs_load(const struct job_filter *filter);
/* The library's ids for a list such as "12,13_[1-3]". It ends in NULL. */
const char **jobs_expand_ids(const char *list);

/* A bit for each. It takes all of Slurm's names and codes, and dies of any other. */
u32 states_parse(const char *list);
const char *state_name(enum slurm_state state);
const char *state_code(enum slurm_state state);

/* An array of the names of the nodes that it has or had. The caller releases it. */
json_t *job_nodes(const struct slurm_job *job);
const char *job_partition(const struct slurm_job *job);

#endif
