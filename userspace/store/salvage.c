// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/salvage.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/program.h"
#include "job/state.h"
#include "store/schema.h"
#include "store/wal.h"

#define NEW_SUFFIX ".new"
#define BLANK_SUFFIX ".blank"
#define PAGE_BYTES 4096
/* After so many unreadable rowids, the search for a readable one takes growing steps. */
#define SKIPS_ONE_BY_ONE 1024

struct salvage {
	int directory;
	const char *path;
	/* Either is negative if it is unknown. */
	long long synced_writes, writes;
	struct error damage;
	/* The directory for the damaged files, as a path and as a name. */
	char kept_path[PATH_MAX];
	const char *kept;
	sqlite3 *old, *new;
};

static bool lacks_latest_writes(const struct salvage *salvage)
{
	return salvage->writes < salvage->synced_writes;
}

static int check_contents(struct salvage *salvage, sqlite3 *database)
{
	int version = schema_version(database), result;
	struct error *damage = &salvage->damage;
	long long is_sound = -1;

	if (version > SCHEMA_VERSION)
		return 0;
	if (!version)
		return error_set(damage, EIO, "it had no tables");
	if (version > 0)
		is_sound = database_number(
			database, "SELECT integrity_check = 'ok' FROM pragma_integrity_check(1)");
	if (!is_sound)
		return error_set(damage, EIO, "it failed SQLite's integrity check");
	if (is_sound < 0) {
		/* Any other failure is not the file's fault, and opening the journal reports it. */
		result = sqlite3_errcode(database);
		return result == SQLITE_CORRUPT || result == SQLITE_NOTADB ?
			       database_failure(database, damage) :
			       0;
	}
	salvage->writes = database_number(database, SELECT_WRITES);
	if (version >= SCHEMA_COUNTS_WRITES && lacks_latest_writes(salvage))
		return error_set(damage, EIO, "it lacked its latest writes");
	return 0;
}

/* For a journal whose file is missing. Without its log too, there is nothing to keep or to save. */
static bool has_only_log(struct salvage *salvage)
{
	if (!faccessat(salvage->directory, JOURNAL_FILE "-wal", F_OK, 0))
		return error_set(&salvage->damage, EIO, "it was missing");
	if (salvage->synced_writes > 0)
		say("the journal was missing, with any jobs that it had; starting a new one");
	return false;
}

static bool is_damaged(struct salvage *salvage)
{
	sqlite3 *database;
	struct stat file;
	struct error error;
	bool is_bad;

	if (stat(salvage->path, &file))
		return errno == ENOENT && has_only_log(salvage);
	/* SQLite would take this for a new database, and delete its log. */
	if (file.st_size <= 1)
		return error_set(&salvage->damage, EIO, "it was empty");
	is_bad = !database_open(&database, salvage->path, SQLITE_OPEN_READONLY, &error) &&
		 check_contents(salvage, database);
	sqlite3_close(database);
	return is_bad;
}

/* Removes the database with this @suffix to its name, or only its log and the log's index. */
static void remove_files(const struct salvage *salvage, const char *suffix, bool only_log)
{
	static const char *const endings[] = { "-wal", "-shm", "" };
	char name[NAME_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(endings) - only_log; i++) {
		format_into(name, JOURNAL_FILE "%s%s", suffix, endings[i]);
		unlinkat(salvage->directory, name, 0);
	}
}

static void open_old(struct salvage *salvage)
{
	const char *suffix = "";
	char path[PATH_MAX];
	struct error error;
	struct stat file;

	/* The log of an empty or missing file has the latest pages. Read it beside a blank page. */
	if (stat(salvage->path, &file) || file.st_size <= 1) {
		suffix = BLANK_SUFFIX;
		if (linkat(salvage->directory, JOURNAL_FILE "-wal", salvage->directory,
			   JOURNAL_FILE BLANK_SUFFIX "-wal", 0))
			return;
	}
	format_into(path, "%s%s", salvage->path, suffix);
	if (*suffix && (database_create(path, &error) || truncate(path, PAGE_BYTES)))
		return;
	/* The first pragma has SQLite read a file that is cut short, or has a bad schema. */
	if (!database_open(&salvage->old, path, SQLITE_OPEN_READONLY, &error))
		database_run(salvage->old,
			     "PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON", &error);
}

static sqlite3_stmt *prepare_insert(sqlite3 *database, const char *table, int columns)
{
	sqlite3_stmt *insert = NULL;
	char text[TEXT_SIZE];

	format_into(text, "INSERT OR IGNORE INTO %s VALUES (?", table);
	while (--columns > 0)
		append_into(text, ", ?");
	append_into(text, ")");
	sqlite3_prepare_v2(database, text, -1, &insert, NULL);
	return insert;
}

/* The first column of @row is its rowid, and is not copied. */
static int copy_row(sqlite3_stmt *row, sqlite3_stmt *insert, struct error *error)
{
	int result;

	for (int i = 1; i < sqlite3_column_count(row); i++)
		sqlite3_bind_value(insert, i, sqlite3_column_value(row, i));
	sqlite3_step(insert);
	result = sqlite3_reset(insert);
	if (result && result != SQLITE_MISMATCH)
		return database_failure(sqlite3_db_handle(insert), error);
	return 0;
}

/* A scan stops at a damaged page. So after a failure it begins again at a later rowid. */
static int copy_table(struct salvage *salvage, const char *table, bool has_rowids,
		      struct error *error)
{
	sqlite3_stmt *row = NULL, *insert = NULL;
	long long last = 0, skipped = 0;
	char query[TEXT_SIZE];
	int err = 0;

	format_into(query,
		    has_rowids ? "SELECT rowid, * FROM %s WHERE rowid > ?" : "SELECT 0, * FROM %s",
		    table);
	if (!sqlite3_prepare_v2(salvage->old, query, -1, &row, NULL))
		insert = prepare_insert(salvage->new, table, sqlite3_column_count(row) - 1);
	while (insert && !err && skipped < LLONG_MAX / 4) {
		sqlite3_bind_int64(row, 1, last + skipped);
		while (!err && sqlite3_step(row) == SQLITE_ROW) {
			long long rowid = sqlite3_column_int64(row, 0);

			/* A rowid that is damaged itself must not end the search, or repeat it. */
			if (rowid > last && rowid < LLONG_MAX / 4) {
				last = rowid;
				skipped = 0;
			}
			err = copy_row(row, insert, error);
		}
		if (!sqlite3_reset(row) || !has_rowids)
			break;
		skipped += 1 + skipped / SKIPS_ONE_BY_ONE;
	}
	sqlite3_finalize(insert);
	sqlite3_finalize(row);
	return err;
}

/* The new journal's own id and count of writes stay, since a row that exists is not replaced. */
static int copy_tables(struct salvage *salvage, struct error *error)
{
	static const char *const tables[] = { "facts", "requests", "jobs", "kills",
					      "tasks", "receipts", "usage" };
	int version = salvage->old ? schema_version(salvage->old) : 0, err;

	if (version <= 0 || version > SCHEMA_VERSION)
		return schema_upgrade(salvage->new, SCHEMA_VERSION, error);
	err = schema_upgrade(salvage->new, version, error);
	err = err ?: database_run(salvage->new, "BEGIN", error);
	for (size_t i = 0; !err && i < ARRAY_SIZE(tables); i++)
		err = copy_table(salvage, tables[i], true, error);
	err = err ?: copy_table(salvage, "history", false, error);
	err = err ?: database_run(salvage->new, "COMMIT", error);
	return err ?: schema_upgrade(salvage->new, SCHEMA_VERSION, error);
}

/*
 * Of the unended jobs that were submitted here: those whose state or command is not known, and
 * arrays, which would run a task again if its row is missing.
 */
static int mark_doubtful_lost(struct salvage *salvage, struct error *error)
{
	bool is_stale = lacks_latest_writes(salvage);
	char script[TEXT_SIZE];

	format_into(
		script,
		"UPDATE jobs SET state = %d, ended = 1, ended_ms = %llu, retries = 0, note = '%s'"
		" WHERE from_origin AND NOT ended"
		" AND (%d OR kind = " KIND_ARRAY " OR serial NOT IN (SELECT serial FROM requests))",
		JOB_LOST, wall_clock_ms(),
		is_stale ?
			"the journal of its origin was damaged, and does not show whether it ran" :
			"the journal of its origin was damaged, and no longer has its command or its tasks",
		is_stale);
	return database_run(salvage->new, script, error);
}

static int put_fact(struct salvage *salvage, const char *name, const char *value,
		    struct error *error)
{
	char *script = must(sqlite3_mprintf("REPLACE INTO facts VALUES (%Q, %Q)", name, value));
	int err = database_run(salvage->new, script, error);

	sqlite3_free(script);
	return err;
}

/* Settles the jobs that are in doubt, and puts the whole account into .damage and the facts. */
static int conclude(struct salvage *salvage, struct error *error)
{
	long long saved = database_number(salvage->new, "SELECT count(*) FROM jobs");
	char text[TEXT_SIZE], writes[24];
	int err = mark_doubtful_lost(salvage, error);

	format_into(text,
		    "damaged: %s. Records of jobs saved: %lld, of which now marked lost: %d. "
		    "Other jobs may be missing. The damaged files are in %s",
		    salvage->damage.text, saved, sqlite3_changes(salvage->new), salvage->kept_path);
	copy_text(salvage->damage.text, text);
	format_into(writes, "%lld", max(salvage->synced_writes, 0));
	err = err ?: put_fact(salvage, "writes", writes, error);
	err = err ?: put_fact(salvage, KEPT_FACT, salvage->kept, error);
	return err ?: put_fact(salvage, DAMAGE_FACT, text, error);
}

static int write_new(struct salvage *salvage, struct error *error)
{
	char path[PATH_MAX];
	int err;

	format_into(path, "%s" NEW_SUFFIX, salvage->path);
	open_old(salvage);
	salvage->writes = salvage->old ? database_number(salvage->old, SELECT_WRITES) : -1;
	err = database_create(path, error);
	err = err ?: database_open(&salvage->new, path, SQLITE_OPEN_READWRITE, error);
	err = err ?: copy_tables(salvage, error);
	err = err ?: conclude(salvage, error);
	/* Closing would checkpoint too, but would not report a failure. */
	err = err ?: database_run(salvage->new, "PRAGMA wal_checkpoint(TRUNCATE)", error);
	sqlite3_close(salvage->new);
	sqlite3_close(salvage->old);
	return err;
}

/* Until the rename the journal is the damaged one, so a crash only repeats the salvage. */
static int replace_old(struct salvage *salvage, struct error *error)
{
	static const char *const names[] = { JOURNAL_FILE, JOURNAL_FILE "-wal" };
	int directory = salvage->directory;
	int kept = openat(directory, salvage->kept, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool failed = kept < 0;

	for (size_t i = 0; !failed && i < ARRAY_SIZE(names); i++)
		failed = linkat(directory, names[i], kept, names[i], 0) && errno != ENOENT;
	failed = failed || fsync(kept);
	if (!failed) {
		remove_files(salvage, "", true);
		failed = fsync(directory) ||
			 renameat(directory, JOURNAL_FILE NEW_SUFFIX, directory, JOURNAL_FILE);
	}
	if (failed)
		error_set(error, errno, "%m");
	close(kept);
	return failed ? -EIO : 0;
}

static void remove_scratch_files(const struct salvage *salvage)
{
	remove_files(salvage, NEW_SUFFIX, false);
	remove_files(salvage, BLANK_SUFFIX, false);
}

int salvage_if_damaged(int directory, const char *path, struct error *error)
{
	struct salvage salvage = { .directory = directory,
				   .path = path,
				   .synced_writes = wal_synced_writes(directory) };
	int err;

	if (!is_damaged(&salvage))
		return 0;
	format_into(salvage.kept_path, "%s.damaged-XXXXXX", path);
	salvage.kept = strrchr(salvage.kept_path, '/') + 1;
	remove_scratch_files(&salvage);
	err = mkdtemp(salvage.kept_path) ? 0 : error_set(error, errno, "%m");
	err = err ?: write_new(&salvage, error);
	err = err ?: replace_old(&salvage, error);
	remove_scratch_files(&salvage);
	if (err) {
		rmdir(salvage.kept_path);
		return error_prefix(error, err, "it is damaged, and cannot be replaced: ");
	}
	say("the journal was %s", salvage.damage.text);
	return 0;
}
