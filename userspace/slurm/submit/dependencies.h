/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --dependency. */
#ifndef LOADSHARE_SLURM_SUBMIT_DEPENDENCIES_H
#define LOADSHARE_SLURM_SUBMIT_DEPENDENCIES_H

#include "slurm/common/common.h"

/* @name is the job's own, for "singleton". */
void dependencies_set(struct loadshare_job *job, const char *list, const char *name);

#endif
