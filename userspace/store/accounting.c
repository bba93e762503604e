// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/accounting.h"

#include <sqlite3.h>

#include "store/database.h"

#define DAY_S 86400ULL
#define KEPT_S (400 * DAY_S)
#define ROWS_MAX 500000

#define ADD_ON_CONFLICT                                                                                                   \
	" ON CONFLICT (second, user, name) DO UPDATE SET jobs = jobs + excluded.jobs, cpu_us = cpu_us + excluded.cpu_us," \
	" reserved_cpu_ms = reserved_cpu_ms + excluded.reserved_cpu_ms,"                                                  \
	" gpu_ms = gpu_ms + excluded.gpu_ms, wait_ms = wait_ms + excluded.wait_ms"

static const char add[] =
	"INSERT INTO usage VALUES (?1, ?7, ?8, ?2, ?3, ?4, ?5, ?6)" ADD_ON_CONFLICT;
static const char list[] =
	"SELECT CASE ?2 WHEN 0 THEN user WHEN 1 THEN name ELSE '' END, total(jobs), total(cpu_us),"
	" total(reserved_cpu_ms), total(gpu_ms), total(wait_ms) FROM usage"
	" WHERE second >= ?1 AND (?5 IS NULL OR user = ?5) GROUP BY 1 ORDER BY 1 LIMIT ?3 OFFSET ?4";
static const char merge[] =
	"INSERT INTO usage SELECT second / 3600 * 3600, user, name, jobs, cpu_us, reserved_cpu_ms,"
	" gpu_ms, wait_ms FROM usage WHERE second % 3600 AND second < ?" ADD_ON_CONFLICT;
static const char remove_merged[] = "DELETE FROM usage WHERE second % 3600 AND second < ?";
static const char remove_old[] =
	"DELETE FROM usage WHERE second < max(?, ifnull((SELECT second FROM usage"
	" ORDER BY second DESC LIMIT 1 OFFSET ?), 0))";

int accounting_add(struct journal *journal, const char *user, const char *name, u64 ended_ms,
		   const struct usage_sum *sum, struct error *error)
{
	sqlite3_stmt *put = database_with_numbers(journal->database, add, ended_ms / 1000,
						  sum->jobs, sum->cpu_us, sum->reserved_cpu_ms,
						  sum->gpu_ms, sum->wait_ms);

	sqlite3_bind_text(put, 7, user, -1, SQLITE_STATIC);
	sqlite3_bind_text(put, 8, name, -1, SQLITE_STATIC);
	return journal_change_once(journal, put, error);
}

static u64 read_total(sqlite3_stmt *row, int column)
{
	return sqlite3_column_int64(row, column);
}

int accounting_each(struct journal *journal, const struct usage_query *query, usage_sum_fn *visit,
		    void *context, struct error *error)
{
	sqlite3_stmt *rows = database_with_numbers(journal->database, list, query->since_ms / 1000,
						   query->key, query->limit, query->offset);
	int result;

	sqlite3_bind_text(rows, 5, query->user, -1, SQLITE_STATIC);
	while ((result = sqlite3_step(rows)) == SQLITE_ROW)
		visit(context, (const char *)sqlite3_column_text(rows, 0) ?: "",
		      &(struct usage_sum){ read_total(rows, 1), read_total(rows, 2),
					   read_total(rows, 3), read_total(rows, 4),
					   read_total(rows, 5) });
	result = result == SQLITE_DONE ? 0 : journal_failure(journal, error);
	sqlite3_finalize(rows);
	return result;
}

int accounting_prune(struct journal *journal, struct error *error)
{
	u64 now_s = wall_clock_ms() / 1000;
	sqlite3 *database = journal->database;
	int err = journal_begin(journal, error);

	err = err   ?:
		      journal_change_once(journal,
					  database_with_numbers(database, merge, now_s - DAY_S),
					  error);
	err = err   ?:
		      journal_change_once(
			      journal,
			      database_with_numbers(database, remove_merged, now_s - DAY_S), error);
	err = err   ?:
		      journal_change_once(journal,
					  database_with_numbers(database, remove_old,
								now_s - KEPT_S, ROWS_MAX),
					  error);
	return journal_commit(journal, err, error);
}
