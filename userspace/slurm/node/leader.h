/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The first process of each job that sbatch, salloc or srun makes. It sets the variables that
 * depend on where the job runs, starts the script or the first step, and serves
 * common/allocation.h.
 *
 * It finds the job's request, which submit/request.h describes, in REQUEST_VARIABLE.
 */
#ifndef LOADSHARE_SLURM_NODE_LEADER_H
#define LOADSHARE_SLURM_NODE_LEADER_H

#define REQUEST_VARIABLE "LOADSHARE_SLURM"

/*
 * "loadshare-slurm --leader ARGUMENT...". For sbatch the first is a file, with the script after one
 * line. For srun they are the command.
 */
int leader_main(char **arguments);

#endif
