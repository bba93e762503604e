/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes a loadshare job from the options of sbatch, salloc or srun.
 *
 * What Slurm's commands need to know of it later is in its request, a JSON object. That is the
 * job's comment, and its leader gets a copy. "slurm" is the command that made it, and "version"
 * is 1.
 */
#ifndef LOADSHARE_SLURM_SUBMIT_REQUEST_H
#define LOADSHARE_SLURM_SUBMIT_REQUEST_H

#include "slurm/submit/size.h"

struct request {
	struct loadshare_job *job;
	json_t *json;
	struct shape shape;
	/* Whether the job has an option that only a submitted job can have. */
	bool must_be_submitted;
};

/* It also makes this process's environment the job's. @name is the default one. */
struct request request_new(const struct options *options, const char *command, const char *name);
/* Call it last, before the job is submitted or started. */
void request_finish(const struct request *request);

/* Dies of an option that is supported only with other values. */
void request_check_values(const struct options *options);
/* Adds --output, --error, --input and --open-mode to @json. */
void request_add_files(json_t *json, const struct options *options);
/* --immediate, or LOADSHARE_FOREVER. */
int request_patience(const struct options *options);
void request_enter_directory(const struct options *options);

/* Submits a job that only holds its nodes, and returns a connection to its leader. */
int request_allocate(const struct request *request, const struct options *options);

#endif
