/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One small row for each task that an array has dealt with, for as long as the array has an entry.
 * A task is made only if it has no row, so it is never made twice. The rows outlast the tasks' own
 * entries, which are pruned like any other job's.
 */
#ifndef LOADSHARE_STORE_TASKS_H
#define LOADSHARE_STORE_TASKS_H

#include "store/journal.h"

/* Beside these, a row has a terminal state of job/state.h. */
#define TASK_MADE JOB_QUEUED
#define TASK_HELD (-1)
#define TASK_NUMBERS 3

struct task_row {
	u64 id;
	int state, status;
};

/* Returns false to stop. */
typedef bool task_row_fn(void *context, const struct task_row *row);

/* In order of index, from that of the task @from on. */
int tasks_each(struct journal *journal, u64 from, task_row_fn *visit, void *context,
	       struct error *error);
/* Returns 1 and fills in @row, 0 if the task @id has none, or -errno. */
int tasks_find(struct journal *journal, u64 id, struct task_row *row, struct error *error);

int tasks_put(struct journal *journal, const struct task_row *row, struct error *error);
/* The same for rows of @array, each as TASK_NUMBERS numbers: its index, state and status. */
int tasks_put_all(struct journal *journal, u64 array, const int32_t *numbers, size_t count,
		  struct error *error);
/* Removes the rows of held tasks, from the id @first to @last. */
int tasks_release(struct journal *journal, u64 first, u64 last, struct error *error);
/* Stores the counts and the usage in an array's @entry. No one is told of that as a change. */
int tasks_put_counts(struct journal *journal, const struct journal_entry *entry,
		     struct error *error);

#endif
