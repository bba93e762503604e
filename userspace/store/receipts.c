// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/receipts.h"

#include <sqlite3.h>

#include "store/database.h"

#define RECENT_MS 600000

static const char find[] = "SELECT 1 FROM receipts WHERE id = ? AND number = ? AND giver = ?";
static const char add[] = "REPLACE INTO receipts (id, number, taken_ms, giver) VALUES (?, ?, ?, ?)";
static const char settle[] = "DELETE FROM receipts WHERE taken_ms < ? AND giver = ?";

/* The giver is each statement's last parameter. */
static sqlite3_stmt *of_giver(sqlite3_stmt *statement, const char *giver)
{
	sqlite3_bind_text(statement, sqlite3_bind_parameter_count(statement), giver, -1,
			  SQLITE_STATIC);
	return statement;
}

int receipts_find(struct journal *journal, const char *giver, u64 job, u32 number,
		  struct error *error)
{
	sqlite3_stmt *rows = of_giver(database_with_numbers(journal->database, find, job, number),
				      giver);
	int result = sqlite3_step(rows);

	result = result == SQLITE_ROW  ? 1 :
		 result == SQLITE_DONE ? 0 :
					 journal_failure(journal, error);
	sqlite3_finalize(rows);
	return result;
}

int receipts_add(struct journal *journal, const char *giver, u64 job, u32 number,
		 struct error *error)
{
	sqlite3_stmt *put = database_with_numbers(journal->database, add, job, number,
						  wall_clock_ms());

	return journal_change_once(journal, of_giver(put, giver), error);
}

void receipts_settle(struct journal *journal, const char *giver)
{
	sqlite3_stmt *cut = database_with_numbers(journal->database, settle,
						  wall_clock_ms() - RECENT_MS);
	struct error error;

	journal_change_once(journal, of_giver(cut, giver), &error);
}
