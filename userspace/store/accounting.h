/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the jobs that ran on this node have used, by user, name and the time of their end. That time
 * is kept to the second for a day, and then to the hour.
 */
#ifndef LOADSHARE_STORE_ACCOUNTING_H
#define LOADSHARE_STORE_ACCOUNTING_H

#include "store/journal.h"

struct usage_sum {
	u64 jobs, cpu_us, reserved_cpu_ms, gpu_ms, wait_ms;
};

enum usage_key {
	BY_USER,
	BY_NAME,
	BY_NOTHING,
};

struct usage_query {
	/* NULL for everyone. */
	const char *user;
	u64 since_ms;
	enum usage_key key;
	/* Of the sums, in order of key. */
	u64 offset, limit;
};

typedef void usage_sum_fn(void *context, const char *key, const struct usage_sum *sum);

/* Call it inside a transaction. */
int accounting_add(struct journal *journal, const char *user, const char *name, u64 ended_ms,
		   const struct usage_sum *sum, struct error *error);
int accounting_each(struct journal *journal, const struct usage_query *query, usage_sum_fn *visit,
		    void *context, struct error *error);
/* Merges the rows that are over a day old, and removes those that are too old or too many. */
int accounting_prune(struct journal *journal, struct error *error);

#endif
