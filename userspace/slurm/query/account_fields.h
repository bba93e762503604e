/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of sacct. Each row is a struct slurm_job. */
#ifndef LOADSHARE_SLURM_QUERY_ACCOUNT_FIELDS_H
#define LOADSHARE_SLURM_QUERY_ACCOUNT_FIELDS_H

#include "slurm/query/job_fields.h"

extern const struct field account_fields[];

#endif
