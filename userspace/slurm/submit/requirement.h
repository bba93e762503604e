/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes an expression for --require from a partition, a constraint, a GPU type and excluded nodes.
 */
#ifndef LOADSHARE_SLURM_SUBMIT_REQUIREMENT_H
#define LOADSHARE_SLURM_SUBMIT_REQUIREMENT_H

#include "slurm/submit/size.h"

/* Empty if any node will do. It dies of a name that no node has. */
char *requirement_from(const struct options *options, const struct size *size);

#endif
