/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an origin remembers of the runs under one of a job's keys, and the table of those. */
#ifndef LOADSHARE_POLICY_RUN_STATS_H
#define LOADSHARE_POLICY_RUN_STATS_H

#include <uthash.h>

#include "base/base.h"

/* The keys that were used longest ago are forgotten. */
#define RUN_STATS_MAX 16384
#define RUN_STATS_NODES 8

struct run_stats {
	u64 key;
	/* The rest counts only runs that succeeded, apart from the last two figures. */
	u32 runs;
	/* The lengths of the last two, latest first, in seconds on a node of speed one. */
	float lengths[2];
	/* The longest of the recent ones. */
	float longest;
	/* The part of its time that it computes, and so that a faster node shortens. */
	float cpu_share;
	/* Of the logarithm of its length, from one run to the next. */
	float variance;
	/* Its recent peak, in bytes. */
	u64 memory;
	/* The nodes that it ran on most lately. An unused one has no weight. */
	struct node_runs {
		unsigned int node;
		/* How many runs, of which older ones count less; and the mean of log(seconds). */
		float weight, log_length;
	} nodes[RUN_STATS_NODES];
	/* Faded counts: of runs that ended, and of those that failed through no fault of a node. */
	float ended, failed;

	/* It has changed since it was last saved. */
	bool is_dirty;
	struct run_stats *prev, *next;
	UT_hash_handle hh;
};

/* All zeros is an empty one. */
struct run_table {
	struct run_stats *by_key;
	/* The one that changed last comes first, so the dirty ones are before all others. */
	struct run_stats *by_age;
};

/* NULL if nothing is known. It lasts until the next run_table_change(). */
const struct run_stats *run_table_find(const struct run_table *table, u64 key);
/* Never NULL. */
struct run_stats *run_table_change(struct run_table *table, u64 key);
void run_table_exit(struct run_table *table);

#endif
