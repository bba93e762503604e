/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a job's records say. Its origin has one, and so does each node where it has started. */
#ifndef LOADSHARE_JOB_RECORD_H
#define LOADSHARE_JOB_RECORD_H

#include "base/json.h"
#include "job/id.h"
#include "job/state.h"

/* With its NUL. */
#define JOB_NAME_SIZE 256

/* Of one job's records, the one with the highest precedence is right. */
u64 record_precedence(const Wire__Record *record);

/* The node that is the first to know of the job's next change. */
static inline char *record_node_in_charge(const Wire__Record *record)
{
	return record->state == JOB_RUNNING && !spec_is_array(record->spec) ? record->node :
									      record->origin;
}

/* A job of release 0.1.0 has no name, and gets one from its command. Returns @name. */
char *record_name(const Wire__Record *record, char name[JOB_NAME_SIZE]);

/* As the options of "lsctl submit" name it. */
const char *dependency_option(const Wire__Dependency *dependency);

/* As "lsctl jobs --json" prints it, but for its processes. NULL if memory ran out. */
json_t *record_to_json(const Wire__Record *record);

#endif
