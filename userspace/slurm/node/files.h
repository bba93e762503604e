/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the files that a job or a step has named for its streams. */
#ifndef LOADSHARE_SLURM_NODE_FILES_H
#define LOADSHARE_SLURM_NODE_FILES_H

#include "base/json.h"
#include "slurm/parse/file_name.h"

/* From the SLURM_ variables. The task and the node's index are zero. */
struct file_name_values files_own_values(void);

enum file_kinds {
	FILES_SHARED = 1,
	FILES_PER_TASK = 2,
	FILES_ALL = 3
};

/*
 * Replaces those of @fds for which @request has an "input", "output" or "error". With no "error",
 * stderr follows stdout. It dies if a file cannot be opened.
 */
void files_open(const json_t *request, const struct file_name_values *values, enum file_kinds kinds,
		int fds[3]);
/* Makes them this process's stdin, stdout and stderr. */
void files_use(const int fds[3]);

#endif
