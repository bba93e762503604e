/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the programs that trace gangs' page faults share with the agent. */
#ifndef LOADSHARE_BPF_FAULTS_H
#define LOADSHARE_BPF_FAULTS_H

#include <linux/types.h>

/* One for each gang that a node can have. */
#define FAULT_TRACES_MAX 8
#define FAULT_CELLS_MAX 16384
#define FAULT_SYSCALLS_MAX 512

enum fault_context {
	FAULT_COMPUTING,
	FAULT_IO,
	FAULT_COMMUNICATION,
	FAULT_CONTEXTS,
	/* Only of a system call: that depends on the descriptor which is its first argument. */
	FAULT_BY_DESCRIPTOR,
};

enum fault_kind {
	FAULT_MINOR,
	FAULT_MAJOR,
	FAULT_KINDS,
};

/* A fault's owner is a rank's number, or else has one of these. This one goes with a pid. */
#define FAULT_OWNER_JOINER (1U << 30)
/* Whatever is in a gang and in none of its ranks, such as mpirun. */
#define FAULT_OWNER_HELPERS (1U << 31)

/* A gang that is being traced. */
struct fault_trace {
	/* Never used twice. Its remainder by FAULT_TRACES_MAX is its index. Zero is none. */
	__u64 serial;
	/* Cells are this long, and aligned on CLOCK_MONOTONIC plus the offset. */
	__u64 interval_ns, offset_ns;
	/* Faults for which there was no cell, and new tasks for which there was no memory. */
	__u64 missed;
};

struct fault_key {
	__u64 serial;
	__u64 start_ns;
	__u64 owner;
};

struct fault_counts {
	__u64 of[FAULT_CONTEXTS][FAULT_KINDS];
};

/* What one owner did in one interval. */
struct fault_cell {
	struct fault_counts counts;
	__u64 service_ns[FAULT_KINDS];
	__u64 cpu_ns;
};

/* Kept with each task of a gang. The agent sets the first three to enrol a process. */
struct fault_member {
	__u64 serial;
	/* Until the task first faults: it is the one that was meant only if it is older than this.
	 */
	__u64 enrolled_ns;
	__u32 owner;
	/* That of the variable which gave the owner, or zero. Only a higher one changes it. */
	__u32 authority;
	__u32 has_read_environment;

	/* The fault under way: its context, its address, and the service time of its earlier tries.
	 */
	__u32 context;
	__u64 address, service_ns;
	/* The clock and the task's own counters, when they were last taken. */
	__u64 since_ns, queued_ns, cpu_ns, faults[FAULT_KINDS];

	/* Where the reading of the environment has got to. On the stack, the verifier would try to
	 * follow these through every turn of the loop. */
	__u64 cursor;
	__u32 is_mid_string;
};

#endif
