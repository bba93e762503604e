/* SPDX-License-Identifier: GPL-2.0-or-later */
/* srun's work inside a job: it gets a step from the job's leader, and runs the tasks on each node.
 */
#ifndef LOADSHARE_SLURM_NODE_STEP_H
#define LOADSHARE_SLURM_NODE_STEP_H

#include "base/json.h"

/* @step is as tasks.h has it, but for its layout. Returns the exit code. */
int step_run(json_t *step, int leader, char **argv);

#endif
