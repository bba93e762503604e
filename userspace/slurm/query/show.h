/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "scontrol show". */
#ifndef LOADSHARE_SLURM_QUERY_SHOW_H
#define LOADSHARE_SLURM_QUERY_SHOW_H

#include "slurm/common/common.h"

/* @which is a list, or NULL for all. */
int scontrol_show(const char *what, const char *which, bool is_one_line);

#endif
