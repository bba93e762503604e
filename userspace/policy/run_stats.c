// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/run_stats.h"

#include <utlist.h>

#include "base/program.h"

static struct run_stats *find(const struct run_table *table, u64 key)
{
	struct run_stats *stats;

	/* A key is a hash already. */
	HASH_FIND_BYHASHVALUE(hh, table->by_key, &key, sizeof(key), (u32)key, stats);
	return stats;
}

const struct run_stats *run_table_find(const struct run_table *table, u64 key)
{
	return find(table, key);
}

static void forget_oldest(struct run_table *table)
{
	struct run_stats *oldest = table->by_age->prev;

	DL_DELETE(table->by_age, oldest);
	HASH_DEL(table->by_key, oldest);
	free(oldest);
}

struct run_stats *run_table_change(struct run_table *table, u64 key)
{
	struct run_stats *stats = find(table, key);

	if (stats) {
		DL_DELETE(table->by_age, stats);
	} else {
		if (HASH_COUNT(table->by_key) == RUN_STATS_MAX)
			forget_oldest(table);
		stats = allocate(struct run_stats);
		stats->key = key;
		HASH_ADD_BYHASHVALUE(hh, table->by_key, key, sizeof(key), (u32)key, stats);
	}
	DL_PREPEND(table->by_age, stats);
	stats->is_dirty = true;
	return stats;
}

void run_table_exit(struct run_table *table)
{
	free_hash_table(table->by_key);
}
