/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job's leader does before it serves the job's steps. */
#ifndef LOADSHARE_SLURM_NODE_LAUNCH_H
#define LOADSHARE_SLURM_NODE_LAUNCH_H

#include "slurm/node/steps.h"

/* Sets those that are known without the job's other nodes. */
void launch_set_identity(void);
void launch_set_nodes(const struct job_nodes *nodes, const json_t *request);
/* Returns an object with all the SLURM_ variables that are not about one task. */
json_t *launch_list_variables(void);

/* @argv[0] is a file with the script after its first line. */
_Noreturn void launch_script(char **argv);

#endif
