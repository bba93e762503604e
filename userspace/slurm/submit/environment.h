/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The environment that a job is given, which is made from this process's own. */
#ifndef LOADSHARE_SLURM_SUBMIT_ENVIRONMENT_H
#define LOADSHARE_SLURM_SUBMIT_ENVIRONMENT_H

#include "slurm/submit/size.h"

/* Carries out --export. */
void environment_export(const struct options *options);
/* Removes what describes the job that this process is in. */
void environment_leave_job(void);
/* Sets the variables that are known before the job has its nodes. */
void environment_describe(const struct options *options, const struct size *size,
			  struct shape shape);

#endif
