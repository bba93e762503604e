/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The jobs of a simulation, in order of arrival. Every policy that is compared gets the same. */
#ifndef LOADSHARE_SIM_TRACE_H
#define LOADSHARE_SIM_TRACE_H

#include "base/error.h"

#define TRACE_TASKS_MAX 20000000
/* Seconds. The first leaves room for times since 1970. */
#define TRACE_ARRIVAL_MAX 4e9
#define TRACE_WORK_MAX 1e8

/* The classes of Kunz's tasks. */
enum kunz_class {
	CLASS_NONE,
	CLASS_BALANCED,
	CLASS_IO,
	CLASS_CPU,
	CLASS_COUNT
};

extern const struct kunz_class_info {
	const char *name;
	/* How many records a task reads, and later writes, for each second of computing. */
	double records;
} kunz_classes[CLASS_COUNT];

struct arrival {
	/* The work is each task's, on a CPU of speed one. */
	u64 at_ns, work_ns;
	/* A job's tasks are placed one by one, and the job ends with the last. */
	u32 tasks;
	/* Each task's CPUs; and the memory that it uses and its time limit, or zeros. */
	u32 cpus, memory_mib, limit_s;
	/* Jobs with the same two numbers run the same program. */
	u32 user, command;
	unsigned short origin;
	u8 class;
};

/* All zeros is an empty one. */
struct trace {
	struct arrival *jobs;
	size_t count;
	u64 tasks;
	/* Rows of a log that say nothing of their job's length or width. */
	u64 skipped;
	/* Set it first. A wide job is then one task with all the CPUs, not one for each. */
	bool is_whole;
};

/* Fails if the trace is full. The job's width is in .tasks. */
int trace_add(struct trace *trace, struct arrival job, struct error *why);
void trace_exit(struct trace *trace);
/* Puts the jobs in order, and has times count from the first. */
void trace_sort(struct trace *trace);

/* Reads CSV or SWF, recognised by content. Times count from the first arrival. */
int trace_read(struct trace *trace, const char *path, u32 nodes, struct error *error);
/* As CSV, with a row for each task. */
void trace_write(const struct trace *trace, FILE *file);

static inline u64 to_ns(double seconds)
{
	return (u64)(seconds * NSEC_PER_SEC + 0.5);
}

static inline double to_seconds(u64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

#endif
