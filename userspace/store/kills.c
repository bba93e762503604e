// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/kills.h"

#include "store/schema.h"

#define BATCH 256

static const char add[] = "REPLACE INTO kills VALUES (?, ?, ?, ?)";
static const char apply[] =
	"UPDATE jobs SET state = ?, ended = 1,"
	" (ended_ms, note) = (SELECT killed_ms, reason FROM kills WHERE owner = user)"
	" WHERE serial IN (SELECT serial FROM kills CROSS JOIN jobs"
	" WHERE NOT ended AND " KILL_APPLIES " LIMIT ?)";
static const char clear[] = "DELETE FROM kills";

int kills_add(struct journal *journal, const char *user, const char *why, struct error *error)
{
	sqlite3_stmt *put = database_prepare(journal->database, add);

	sqlite3_bind_text(put, 1, user, -1, SQLITE_STATIC);
	sqlite3_bind_int64(put, 2, (sqlite3_int64)journal->next_serial - 1);
	sqlite3_bind_int64(put, 3, (sqlite3_int64)wall_clock_ms());
	sqlite3_bind_text(put, 4, why, -1, SQLITE_STATIC);
	if (journal->changed)
		journal->changed(journal->changed_context, 0);
	return journal_change_once(journal, put, error);
}

int kills_apply(struct journal *journal, struct error *error)
{
	sqlite3_stmt *update;
	int err;

	if (!journal->database || !database_number(journal->database, "SELECT count(*) FROM kills"))
		return 0;
	update = database_prepare(journal->database, apply);
	sqlite3_bind_int(update, 1, JOB_KILLED);
	sqlite3_bind_int(update, 2, BATCH);
	err = journal_change_once(journal, update, error);
	if (err || sqlite3_changes(journal->database) == BATCH)
		return err ?: 1;
	return journal_change_once(journal, database_prepare(journal->database, clear), error);
}
