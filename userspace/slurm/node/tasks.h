/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a step's tasks on one node.
 *
 * A step is its request of steps.h, with its "layout", its files, "input_task" (or -1 for all),
 * "minutes", and the flags "label", "unbuffered", "cyclic", "pty" and "end_together".
 */
#ifndef LOADSHARE_SLURM_NODE_TASKS_H
#define LOADSHARE_SLURM_NODE_TASKS_H

#include "base/json.h"

/* The descriptor on which "--tasks" is given its step. */
#define STEP_FD 3

/* @node is an index into the layout, and @leader a connection or -1. Returns the exit code. */
int tasks_run(const json_t *step, size_t node, int leader, char **argv);

/* A file for STEP_FD, with this process's directory and environment. */
int tasks_describe(const json_t *step, size_t node);
/* "loadshare-slurm --tasks COMMAND..." */
int tasks_main(char **argv);

/* The number in the step of a node's task. */
unsigned int task_number(const json_t *step, size_t node, unsigned int task);

#endif
