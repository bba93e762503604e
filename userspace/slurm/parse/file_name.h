/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The patterns of --output, --error and --input. */
#ifndef LOADSHARE_SLURM_PARSE_FILE_NAME_H
#define LOADSHARE_SLURM_PARSE_FILE_NAME_H

#include "base/base.h"

struct file_name_values {
	/* .array is zero outside an array. */
	u64 job, array;
	u32 index;
	/* NULL for the batch script. */
	const char *step;
	const char *name, *user, *node;
	u32 node_index, task;
};

/* The caller frees it. */
char *file_name_expand(const char *pattern, const struct file_name_values *values);
/* Whether it can name different files for the tasks of one step. */
bool file_name_is_per_task(const char *pattern);

#endif
