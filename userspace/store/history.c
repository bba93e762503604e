// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/history.h"

#include <errno.h>
#include <sqlite3.h>

#include "base/program.h"
#include "store/database.h"

#define LATEST "(SELECT coalesce(max(serial), 0) FROM history WHERE user = ?1)"
#define OF_COMMAND " WHERE user = ?1 AND command = ?2"
/* Welford's update. From the tenth run on the count stays, so older runs fade. */
#define RUNS "min(runs + 1, 10)"

static const char learn[] = "INSERT INTO history VALUES (?1, ?2, ?3, " LATEST " + 1, 1, ?4, 0)"
			    " ON CONFLICT DO UPDATE SET serial = excluded.serial, runs = " RUNS ","
			    " mean = mean + (?4 - mean) / " RUNS ","
			    " variance = (1 - 1.0 / " RUNS
			    ") * (variance + (?4 - mean) * (?4 - mean) / " RUNS ")";
static const char forget[] = "DELETE FROM history WHERE user = ?1 AND serial <= " LATEST " - ?2";
/* The plus keeps SQLite from walking all of the user's rows by age. */
static const char trim[] = "DELETE FROM history" OF_COMMAND
			   " AND node IN (SELECT node FROM history" OF_COMMAND
			   " ORDER BY +serial DESC LIMIT -1 OFFSET ?3)";
static const char recall[] =
	"SELECT node, mean, variance * runs / max(runs - 1, 1) FROM history" OF_COMMAND;

/* Returns NULL after a failure, which sqlite3_step() then reports. */
static sqlite3_stmt *prepare(struct journal *journal, const char *text, const char *user)
{
	sqlite3_stmt *statement = database_prepare(journal->database, text);

	if (statement)
		sqlite3_bind_text(statement, 1, user, -1, SQLITE_STATIC);
	return statement;
}

int history_learn(struct journal *journal, const char *user, Wire__Runtime *const *runs,
		  size_t count, struct error *error)
{
	int err = journal_check_room(journal, error) ?: journal_begin(journal, error);
	sqlite3_stmt *put, *cut, *prune;

	if (err)
		return err;
	put = prepare(journal, learn, user);
	cut = prepare(journal, trim, user);
	sqlite3_bind_int(cut, 3, HISTORY_NODES_KEPT);
	prune = prepare(journal, forget, user);
	for (size_t i = 0; !err && i < count; i++) {
		sqlite3_bind_int64(put, 2, (sqlite3_int64)runs[i]->command);
		sqlite3_bind_text(put, 3, runs[i]->node, -1, SQLITE_STATIC);
		sqlite3_bind_double(put, 4, runs[i]->mean);
		sqlite3_bind_int64(cut, 2, (sqlite3_int64)runs[i]->command);
		err = journal_change(journal, put, error) ?: journal_change(journal, cut, error);
	}
	sqlite3_bind_int(prune, 2, HISTORY_RUNS_KEPT);
	err = err ?: journal_change(journal, prune, error);
	sqlite3_finalize(put);
	sqlite3_finalize(cut);
	sqlite3_finalize(prune);
	return journal_commit(journal, err, error);
}

int history_recall(struct journal *journal, const char *user, Wire__Runtime *const *asked,
		   size_t count, Wire__Answer *answer, struct error *error)
{
	int result = SQLITE_DONE;
	sqlite3_stmt *get;

	if (!journal->database)
		return 0;
	get = prepare(journal, recall, user);
	for (size_t i = 0; result == SQLITE_DONE && i < count; i++) {
		sqlite3_reset(get);
		sqlite3_bind_int64(get, 2, (sqlite3_int64)asked[i]->command);
		while ((result = sqlite3_step(get)) == SQLITE_ROW) {
			Wire__Runtime runtime = WIRE(runtime, .command = asked[i]->command,
						     .node = (char *)sqlite3_column_text(get, 0),
						     .mean = sqlite3_column_double(get, 1),
						     .variance = sqlite3_column_double(get, 2));

			answer->runtimes = grow_array(answer->runtimes, answer->n_runtimes,
						      sizeof(Wire__Runtime *));
			answer->runtimes[answer->n_runtimes++] = must(wire_copy(&runtime.base));
		}
	}
	result = result == SQLITE_DONE ? 0 : journal_failure(journal, error);
	sqlite3_finalize(get);
	return result;
}
