/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A problem with names, and the two CSV files that it is read from. */
#ifndef LOADSHARE_BATCH_TASKS_H
#define LOADSHARE_BATCH_TASKS_H

#include "base/names.h"
#include "plan/problem.h"

struct tasks {
	struct problem problem;
	struct names task_names, node_names;
};

/* @edges_path may be NULL. Call tasks_exit() whatever this returns. */
int tasks_read(struct tasks *tasks, const char *path, const char *edges_path, struct error *error);
void tasks_exit(struct tasks *tasks);

#endif
