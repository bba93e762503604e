/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The indices of an array's tasks: the ranges of a Wire__Array. */
#ifndef LOADSHARE_JOB_ARRAY_H
#define LOADSHARE_JOB_ARRAY_H

#include "base/error.h"
#include "job/id.h"

/* A range takes three numbers: its first index, its last and its step. */
#define RANGE_NUMBERS 3
#define ARRAY_RANGES_MAX 100000
/* Beyond every index. */
#define ARRAY_END (TASK_INDEX_MAX + 1)

/* Parses "0-99:3,200%4". The caller frees .ranges, even after a failure. */
int array_parse(Wire__Array *array, const char *text, struct error *why);
/* Adds an index that is above all the others. Returns 0, -E2BIG or -ENOMEM. */
int array_append(Wire__Array *array, u32 index);
bool array_is_valid(const Wire__Array *array);

/* The lowest index that is at least @from, or ARRAY_END. */
u32 array_next(const Wire__Array *array, u32 from);

/* Of the tasks of the array whose @record this is. */
static inline u32 array_tasks_ended(const Wire__Record *record)
{
	return record->tasks_done + record->tasks_failed + record->tasks_killed +
	       record->tasks_lost;
}

#endif
