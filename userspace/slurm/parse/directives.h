/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The #SBATCH lines before a script's first command. */
#ifndef LOADSHARE_SLURM_PARSE_DIRECTIVES_H
#define LOADSHARE_SLURM_PARSE_DIRECTIVES_H

#include "slurm/parse/options.h"

int directives_parse(const char *script, struct options *options, struct error *why);

#endif
