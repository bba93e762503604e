/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A job's id is 64 bits, and has one of three forms as text:
 *
 *   4821310           A detached job or an array: a number under JOB_NUMBER_END.
 *   4821310_7         A task: a mark, its array's number and its index.
 *   5f1c0e9a7b3d2c48  An attached job, a gang, or any job of release 0.1.0: random.
 *
 * A random id can have the mark by chance, so only a job's spec says whether it is a task. Every
 * id can also be given in the last form, which is the only one that release 0.1.0 knows.
 */
#ifndef LOADSHARE_JOB_ID_H
#define LOADSHARE_JOB_ID_H

#include "wire/wire.h"

#define JOB_NUMBER_END 1000000000000ULL
/* A number's first five digits belong to the node that gave it out. */
#define ID_PREFIX_LAST 99999
#define TASK_INDEX_BITS 20
#define TASK_INDEX_MAX 999999U
#define TASK_MARK (1ULL << 60)

struct job_id_text {
	char text[24];
};

struct job_id_text job_id_format(u64 id, bool is_task);

/* Both last until the end of the statement. @spec may be NULL. */
#define job_id_text(id, spec) (job_id_format(id, spec_is_task(spec)).text)
#define record_id(record) job_id_text((record)->job, (record)->spec)

/* Returns zero for text that is no id. */
u64 job_id_parse(const char *text);

static inline bool spec_is_task(const Wire__JobSpec *spec)
{
	return spec && spec->is_task;
}

static inline bool spec_is_array(const Wire__JobSpec *spec)
{
	return spec && spec->array;
}

/* An id of the last form, from random bits or a hash. It is positive as a signed number. */
static inline u64 job_id_from_bits(u64 bits)
{
	return (bits & INT64_MAX) | 1ULL << 62;
}

static inline u64 task_id(u64 array, u32 index)
{
	return TASK_MARK | array << TASK_INDEX_BITS | index;
}

/* Zero if @id cannot be a task's. */
static inline u64 task_array(u64 id)
{
	return id >> 60 == 1 ? (id - TASK_MARK) >> TASK_INDEX_BITS : 0;
}

static inline u32 task_index(u64 id)
{
	return id & (BIT(TASK_INDEX_BITS) - 1);
}

#endif
