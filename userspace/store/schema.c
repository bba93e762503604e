// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/schema.h"

#include <errno.h>

/* Step n takes user_version n to n + 1. A step that has been released never changes. */
static const char *const steps[SCHEMA_VERSION] = {
	/* journal.c lists the columns. */
	"CREATE TABLE jobs (serial INTEGER PRIMARY KEY, from_origin INTEGER, id INTEGER,"
	" attempt INTEGER, detached INTEGER, retries INTEGER, state INTEGER, status INTEGER,"
	" cpu_us INTEGER, peak_memory INTEGER, submitted_ms INTEGER, started_ms INTEGER,"
	" ended_ms INTEGER, witness_journal INTEGER, witness_serial INTEGER, killing INTEGER,"
	" log_bytes INTEGER, user TEXT, summary TEXT, origin TEXT, node TEXT, note TEXT);"
	"CREATE INDEX by_id ON jobs (id);"
	"CREATE INDEX unended ON jobs (serial) WHERE state <= 1;"
	"CREATE INDEX by_end ON jobs (ended_ms, log_bytes, state) WHERE state > 1;"
	/* A packed JobSpec at the origin, and a packed Grant at the execution node. */
	"CREATE TABLE requests (serial INTEGER PRIMARY KEY, request BLOB);"
	"CREATE TRIGGER ended AFTER INSERT ON jobs WHEN new.state > 1"
	" BEGIN DELETE FROM requests WHERE serial = new.serial; END;"
	"CREATE TRIGGER removed AFTER DELETE ON jobs"
	" BEGIN DELETE FROM requests WHERE serial = old.serial; END;"
	/* For history.c. The serial counts a user's runs, and is that of the row's latest. */
	"CREATE TABLE history (user TEXT, command INTEGER, node TEXT, serial INTEGER,"
	" runs INTEGER, mean REAL, variance REAL, PRIMARY KEY (user, command, node)) WITHOUT ROWID;"
	"CREATE INDEX by_age ON history (user, serial);"
	"CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);"
	"INSERT INTO facts VALUES ('id', random() & 0x7fffffffffffffff | 1);",

	/* Version 2 adds the spec, and whether the job has ended. It rewrites only unended rows. */
	"ALTER TABLE jobs ADD COLUMN spec BLOB;"
	"ALTER TABLE jobs ADD COLUMN ended INTEGER DEFAULT 1;"
	"UPDATE jobs SET ended = 0 WHERE state IN (0, 1);"
	"DROP INDEX unended; DROP INDEX by_end; DROP TRIGGER ended;"
	"CREATE INDEX unended ON jobs (serial) WHERE NOT ended;"
	"CREATE INDEX by_end ON jobs (ended_ms, log_bytes, ended) WHERE ended;"
	"CREATE TRIGGER ended AFTER INSERT ON jobs WHEN new.ended"
	" BEGIN DELETE FROM requests WHERE serial = new.serial; END;"
	"CREATE TRIGGER ended_in_place AFTER UPDATE OF ended ON jobs WHEN new.ended"
	" BEGIN DELETE FROM requests WHERE serial = new.serial; END;",

	/* Version 3 adds the table for kills.c, and the count of writes that wal.h describes. */
	"CREATE TABLE kills (owner TEXT PRIMARY KEY, last_serial INTEGER, killed_ms INTEGER,"
	" reason TEXT);"
	"REPLACE INTO facts VALUES ('writes', 0);"
	"CREATE TRIGGER job_counted AFTER INSERT ON jobs"
	" BEGIN UPDATE facts SET value = value + 1 WHERE name = 'writes'; END;"
	"CREATE TRIGGER kill_counted AFTER INSERT ON kills"
	" BEGIN UPDATE facts SET value = value + 1 WHERE name = 'writes'; END;",

	/* Version 4 adds the table for learned.c. The data is a packed Learned. */
	"CREATE TABLE learned (serial INTEGER PRIMARY KEY, key INTEGER UNIQUE, data BLOB);",

	/* Version 5 adds arrays, handovers and kept entries. An origin now keeps ended requests. */
	"ALTER TABLE jobs ADD COLUMN kind INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN is_kept INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN tasks_done INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN tasks_failed INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN tasks_killed INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN tasks_lost INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN handovers INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN heir_journal INTEGER DEFAULT 0;"
	"ALTER TABLE jobs ADD COLUMN heir TEXT DEFAULT '';"
	"ALTER TABLE jobs ADD COLUMN silent_node TEXT DEFAULT '';"
	"ALTER TABLE jobs ADD COLUMN arbiters TEXT DEFAULT '';"
	"CREATE INDEX kept ON jobs (serial) WHERE is_kept AND ended;"
	"DROP TRIGGER ended; DROP TRIGGER ended_in_place;"
	"CREATE TRIGGER ended AFTER INSERT ON jobs"
	" WHEN new.ended AND (NOT new.from_origin OR new.kind = " KIND_TASK ")"
	" BEGIN DELETE FROM requests WHERE serial = new.serial; END;"
	/* For tasks.c. The ids are those of task_id(). */
	"CREATE TABLE tasks (id INTEGER PRIMARY KEY, state INTEGER, status INTEGER);"
	"CREATE TRIGGER array_removed AFTER DELETE ON jobs WHEN old.kind = " KIND_ARRAY
	" BEGIN DELETE FROM tasks WHERE id BETWEEN (1 << 60) + (old.id << 20)"
	" AND (1 << 60) + (old.id << 20) + 0xfffff; END;"
	/* For receipts.c. */
	"CREATE TABLE receipts (giver TEXT, id INTEGER, number INTEGER, taken_ms INTEGER,"
	" PRIMARY KEY (giver, id, number));"
	/* For accounting.c. */
	"CREATE TABLE usage (second INTEGER, user TEXT, name TEXT, jobs INTEGER, cpu_us INTEGER,"
	" reserved_cpu_ms INTEGER, gpu_ms INTEGER, wait_ms INTEGER, UNIQUE (second, user, name));"
	"CREATE INDEX unmerged ON usage (second) WHERE second % 3600;",
};

int schema_version(sqlite3 *database)
{
	return (int)database_number(database, "PRAGMA user_version");
}

static int take_step(sqlite3 *database, int version)
{
	char *script = sqlite3_mprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", steps[version],
				       version + 1);
	int result = script ? sqlite3_exec(database, script, NULL, NULL, NULL) : SQLITE_NOMEM;

	sqlite3_free(script);
	return result;
}

int schema_upgrade(sqlite3 *database, int wanted, struct error *error)
{
	int version = schema_version(database);
	bool failed = version < 0;

	if (version > SCHEMA_VERSION)
		return error_set(
			error, EINVAL,
			"it has version %d and this release reads up to %d; upgrade loadshare",
			version, SCHEMA_VERSION);
	failed = failed || sqlite3_exec(database,
					"PRAGMA journal_mode = WAL; PRAGMA temp_store = MEMORY;"
					"PRAGMA secure_delete = FAST; PRAGMA cache_size = -1024",
					NULL, NULL, NULL);
	for (; !failed && version < wanted; version++)
		failed = take_step(database, version);
	return failed ? database_failure(database, error) : 0;
}
