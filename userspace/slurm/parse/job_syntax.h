/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of the three commands that start jobs. */
#ifndef LOADSHARE_SLURM_PARSE_JOB_SYNTAX_H
#define LOADSHARE_SLURM_PARSE_JOB_SYNTAX_H

#include "slurm/parse/options.h"

extern const struct option_syntax sbatch_syntax, salloc_syntax, srun_syntax;

#endif
