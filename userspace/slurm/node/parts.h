/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes up the nodes that a job has been given, with an idle job on each but the first. */
#ifndef LOADSHARE_SLURM_NODE_PARTS_H
#define LOADSHARE_SLURM_NODE_PARTS_H

#include "slurm/node/steps.h"

/* It dies if one cannot be had. Each has a child process, which exits if its node is lost. */
void parts_take(struct job_nodes *nodes, const json_t *request);
/* "loadshare-slurm --part" */
int part_main(char **arguments);

#endif
