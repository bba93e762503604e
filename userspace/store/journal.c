// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/program.h"
#include "job/id.h"
#include "store/salvage.h"
#include "store/schema.h"
#include "store/spool.h"

/* Disk space that new jobs may not use, so that accepted jobs can still be recorded. */
#define DISK_RESERVE (16ULL << 20)
#define PRUNE_BATCH 256
#define CORRUPT_ADVICE "restart the agent, which saves what can be read"

/* The columns of the table "jobs", whose names are released, and their members in an entry. */
#define NUMBER_COLUMNS(X)                    \
	X(serial, serial)                    \
	X(from_origin, record.from_origin)   \
	X(id, record.job)                    \
	X(attempt, record.attempt)           \
	X(detached, record.detached)         \
	X(retries, record.retries)           \
	X(state, record.state)               \
	X(status, record.status)             \
	X(cpu_us, record.cpu_us)             \
	X(peak_memory, record.peak_memory)   \
	X(submitted_ms, record.submitted_ms) \
	X(started_ms, record.started_ms)     \
	X(ended_ms, record.ended_ms)         \
	X(witness_journal, exec_journal)     \
	X(witness_serial, exec_serial)       \
	X(killing, killing)                  \
	X(log_bytes, log_bytes)              \
	X(is_kept, is_kept)                  \
	X(tasks_done, record.tasks_done)     \
	X(tasks_failed, record.tasks_failed) \
	X(tasks_killed, record.tasks_killed) \
	X(tasks_lost, record.tasks_lost)     \
	X(handovers, handovers)              \
	X(heir_journal, heir_journal)
#define TEXT_COLUMNS(X)             \
	X(user, record.user)        \
	X(summary, record.summary)  \
	X(origin, record.origin)    \
	X(node, record.node)        \
	X(note, record.note)        \
	X(heir, heir)               \
	X(silent_node, silent_node) \
	X(arbiters, record.arbiters)

#define NAME(column, member) #column ", "
#define PARAMETER(column, member) "?, "
#define BIND_NUMBER(column, member) sqlite3_bind_int64(put, ++i, (sqlite3_int64)entry->member);
#define BIND_TEXT(column, member) sqlite3_bind_text(put, ++i, entry->member ?: "", -1, NULL);
#define READ_NUMBER(column, member) \
	entry.member = (typeof(entry.member))sqlite3_column_int64(row, i++);
#define READ_TEXT(column, member) entry.member = (char *)sqlite3_column_text(row, i++) ?: "";
#define COLUMNS NUMBER_COLUMNS(NAME) TEXT_COLUMNS(NAME) "spec, ended, kind"
#define PARAMETERS NUMBER_COLUMNS(PARAMETER) TEXT_COLUMNS(PARAMETER) "?, ?, ?"
#define LIST(condition)                                                                    \
	"SELECT killed_ms, reason, " COLUMNS " FROM jobs LEFT JOIN kills ON " KILL_APPLIES \
	" WHERE " condition " AND serial > ?1 AND (?3 IS NULL OR user = ?3)"               \
	" AND (?4 OR NOT ended AND owner IS NULL) ORDER BY serial"

enum statement {
	PUT,
	PUT_REQUEST,
	GET_REQUEST,
	REMOVE,
	LIST_ALL,
	LIST_UNENDED,
	LIST_JOB,
	LIST_TASKS,
	LIST_KEPT,
	RELEASE,
	TOTALS,
	OLDEST,
	PUT_FACT,
	GET_FACT,
};

static const char *const statements[] = {
	[PUT] = "REPLACE INTO jobs (" COLUMNS ") VALUES (" PARAMETERS ")",
	[PUT_REQUEST] = "REPLACE INTO requests VALUES (?, ?)",
	[GET_REQUEST] = "SELECT request FROM requests WHERE serial = ?",
	[REMOVE] = "DELETE FROM jobs WHERE serial = ?",
	[LIST_ALL] = LIST("(?5 OR kind != " KIND_TASK " OR NOT ended)"),
	[LIST_UNENDED] = LIST("NOT ended"),
	[LIST_JOB] = LIST("id = ?2"),
	[LIST_TASKS] = LIST("kind = " KIND_TASK " AND id >> 20 = ?2 >> 20"),
	[LIST_KEPT] = LIST("is_kept AND ended AND from_origin = ?2"),
	[RELEASE] = "UPDATE jobs SET is_kept = 0 WHERE id = ? AND user = ? AND from_origin = ?"
		    " AND attempt = ? AND ended AND is_kept",
	[TOTALS] = "SELECT count(*), sum(log_bytes) FROM jobs WHERE ended",
	[OLDEST] = "SELECT serial, from_origin, ended_ms, log_bytes FROM jobs"
		   " WHERE ended AND NOT is_kept ORDER BY ended_ms LIMIT 1",
	[PUT_FACT] = "REPLACE INTO facts VALUES (?, ?)",
	[GET_FACT] = "SELECT value FROM facts WHERE name = ?",
};

int journal_failure(struct journal *journal, struct error *error)
{
	int result = sqlite3_errcode(journal->database);

	if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
		if (!journal->is_corrupt)
			say("the journal is damaged; " CORRUPT_ADVICE);
		journal->is_corrupt = true;
		return error_set(error, EIO, "its journal is damaged; " CORRUPT_ADVICE);
	}
	if (result == SQLITE_FULL)
		return error_set(error, ENOSPC, "the disk of its journal is full; free some space");
	return error_set(error, EIO, "its journal failed: %s", sqlite3_errmsg(journal->database));
}

/* Returns the statement with @first as its first parameter. The caller resets it. */
static sqlite3_stmt *prepare(struct journal *journal, enum statement which, u64 first)
{
	sqlite3_bind_int64(journal->statements[which], 1, (sqlite3_int64)first);
	return journal->statements[which];
}

int journal_change(struct journal *journal, sqlite3_stmt *statement, struct error *error)
{
	int err = sqlite3_step(statement) == SQLITE_DONE ? 0 : journal_failure(journal, error);

	sqlite3_reset(statement);
	flusher_note_write(&journal->flusher);
	return err;
}

int journal_begin(struct journal *journal, struct error *error)
{
	return sqlite3_exec(journal->database, "BEGIN IMMEDIATE", NULL, NULL, NULL) ?
		       journal_failure(journal, error) :
		       0;
}

int journal_change_once(struct journal *journal, sqlite3_stmt *statement, struct error *error)
{
	int err = journal_change(journal, statement, error);

	sqlite3_finalize(statement);
	return err;
}

int journal_commit(struct journal *journal, int err, struct error *error)
{
	if (!err && sqlite3_exec(journal->database, "COMMIT", NULL, NULL, NULL))
		err = journal_failure(journal, error);
	if (err)
		sqlite3_exec(journal->database, "ROLLBACK", NULL, NULL, NULL);
	return err;
}

int journal_update(struct journal *journal, const struct journal_entry *entry, struct error *error)
{
	const Wire__JobSpec *spec = entry->record.spec;
	ProtobufCBinaryData packed = spec ? wire_pack(&spec->base) : (ProtobufCBinaryData){};
	sqlite3_stmt *put = journal->statements[PUT];
	int i = 0;

	NUMBER_COLUMNS(BIND_NUMBER)
	TEXT_COLUMNS(BIND_TEXT)
	sqlite3_bind_blob(put, ++i, spec ? must(packed.data) : NULL, (int)packed.len, free);
	sqlite3_bind_int(put, ++i, job_is_terminal(entry->record.state));
	sqlite3_bind_text(put, ++i,
			  spec_is_array(spec) ? KIND_ARRAY :
			  spec_is_task(spec)  ? KIND_TASK :
						"0",
			  -1, SQLITE_STATIC);
	if (journal->changed)
		journal->changed(journal->changed_context, entry->record.job);
	return journal_change(journal, put, error);
}

/* NULL for an empty or damaged blob. */
static void *unpack_column(sqlite3_stmt *row, int column, const ProtobufCMessageDescriptor *type)
{
	const u8 *bytes = sqlite3_column_blob(row, column);

	return bytes ? wire_unpack(type, sqlite3_column_bytes(row, column), bytes) : NULL;
}

/* Returns what @visit does. */
static bool visit_row(sqlite3_stmt *row, journal_entry_fn *visit, void *context)
{
	struct journal_entry entry = { .record = WIRE(record) };
	bool wants_more;
	int i = 2;

	NUMBER_COLUMNS(READ_NUMBER)
	TEXT_COLUMNS(READ_TEXT)
	if (sqlite3_column_type(row, 0) != SQLITE_NULL) {
		entry.record.state = JOB_KILLED;
		entry.record.ended_ms = sqlite3_column_int64(row, 0);
		entry.record.note = (char *)sqlite3_column_text(row, 1) ?: "";
	}
	entry.record.spec = unpack_column(row, i, &wire__job_spec__descriptor);
	wants_more = visit(context, &entry);
	wire__job_spec__free_unpacked(entry.record.spec, NULL);
	return wants_more;
}

int journal_insert(struct journal *journal, struct journal_entry *entry,
		   const ProtobufCMessage *request, struct error *error)
{
	ProtobufCBinaryData bytes = wire_pack(request);
	sqlite3_stmt *put = prepare(journal, PUT_REQUEST, journal->next_serial);
	int err;

	entry->serial = journal->next_serial++;
	if (entry->record.from_origin && !spec_is_task(entry->record.spec))
		entry->log_bytes = bytes.len;
	sqlite3_bind_blob(put, 2, must(bytes.data), (int)bytes.len, SQLITE_STATIC);
	err = journal_update(journal, entry, error) ?: journal_change(journal, put, error);
	free(bytes.data);
	return err;
}

int journal_add(struct journal *journal, struct journal_entry *entry,
		const ProtobufCMessage *request, struct error *error)
{
	u64 serial = journal->next_serial;
	int err = journal_begin(journal, error) ?: journal_insert(journal, entry, request, error);

	err = journal_commit(journal, err, error);
	if (err) {
		entry->serial = 0;
		journal->next_serial = serial;
	}
	return err;
}

int journal_release(struct journal *journal, const Wire__Record *record, struct error *error)
{
	sqlite3_stmt *release;

	if (!journal->database)
		return 0;
	release = prepare(journal, RELEASE, record->job);
	sqlite3_bind_text(release, 2, record->user, -1, SQLITE_STATIC);
	sqlite3_bind_int(release, 3, record->from_origin);
	sqlite3_bind_int64(release, 4, record->attempt);
	return journal_change(journal, release, error);
}

void journal_remove(struct journal *journal, u64 serial)
{
	struct error error;

	spool_remove(journal->spool, serial);
	journal_change(journal, prepare(journal, REMOVE, serial), &error);
}

/* Stores the statement's second parameter in @key. */
static enum statement choose_list(const struct journal_filter *filter, u64 *key)
{
	*key = filter->kept  ? filter->kept == KEPT_AT_ORIGIN :
	       filter->tasks ? task_id(filter->job, 0) :
			       filter->job;
	if (filter->kept)
		return LIST_KEPT;
	if (filter->job)
		return filter->tasks ? LIST_TASKS : LIST_JOB;
	return filter->ended_too ? LIST_ALL : LIST_UNENDED;
}

int journal_each(struct journal *journal, const struct journal_filter *filter,
		 journal_entry_fn *visit, void *context, struct error *error)
{
	sqlite3_stmt *list;
	int result;
	u64 key;

	if (!journal->database)
		return 0;
	list = prepare(journal, choose_list(filter, &key),
		       max(filter->after_serial, journal->inherited_serial));
	sqlite3_bind_int64(list, 2, (sqlite3_int64)key);
	sqlite3_bind_text(list, 3, filter->user, -1, SQLITE_STATIC);
	sqlite3_bind_int(list, 4, filter->ended_too || filter->kept);
	sqlite3_bind_int(list, 5, filter->tasks);
	do
		result = sqlite3_step(list);
	while (result == SQLITE_ROW && visit_row(list, visit, context));
	result = result == SQLITE_ROW || result == SQLITE_DONE ? 0 :
								 journal_failure(journal, error);
	sqlite3_reset(list);
	return result;
}

void *journal_request(struct journal *journal, u64 serial, const ProtobufCMessageDescriptor *type)
{
	sqlite3_stmt *get = prepare(journal, GET_REQUEST, serial);
	void *request = sqlite3_step(get) == SQLITE_ROW ? unpack_column(get, 0, type) : NULL;

	sqlite3_reset(get);
	return request;
}

int journal_set_fact(struct journal *journal, const char *name, const char *value,
		     struct error *error)
{
	sqlite3_stmt *put = journal->statements[PUT_FACT];

	if (!journal->database)
		return 0;
	sqlite3_bind_text(put, 1, name, -1, SQLITE_STATIC);
	sqlite3_bind_text(put, 2, value, -1, SQLITE_STATIC);
	return journal_change(journal, put, error);
}

char *journal_fact(struct journal *journal, const char *name)
{
	sqlite3_stmt *get = journal->statements[GET_FACT];
	char *value = NULL;

	if (!journal->database)
		return NULL;
	sqlite3_bind_text(get, 1, name, -1, SQLITE_STATIC);
	if (sqlite3_step(get) == SQLITE_ROW && sqlite3_column_text(get, 0))
		value = must(strdup((const char *)sqlite3_column_text(get, 0)));
	sqlite3_reset(get);
	return value;
}

u64 journal_number_fact(struct journal *journal, const char *name)
{
	char *text = journal_fact(journal, name);
	u64 number = text ? strtoull(text, NULL, 10) : 0;

	free(text);
	return number;
}

/* Reads the one row that @which gives into @numbers. Returns false if there is none. */
static bool read_numbers(struct journal *journal, enum statement which, u64 **numbers, int count)
{
	sqlite3_stmt *statement = journal->statements[which];
	bool found = sqlite3_step(statement) == SQLITE_ROW;

	for (int i = 0; found && i < count; i++)
		*numbers[i] = sqlite3_column_int64(statement, i);
	sqlite3_reset(statement);
	return found;
}

bool journal_prune(struct journal *journal, const struct journal_limits *limits)
{
	u64 count, all_bytes, serial, from_origin, ended_ms, bytes, now_ms = wall_clock_ms();
	u64 *totals[] = { &count, &all_bytes },
	    *oldest[] = { &serial, &from_origin, &ended_ms, &bytes };
	int pruned = 0, err = 0;
	struct error error;
	char text[24];

	if (!journal->database || !read_numbers(journal, TOTALS, totals, ARRAY_SIZE(totals)) ||
	    journal_begin(journal, &error))
		return false;
	while (!err && pruned < PRUNE_BATCH &&
	       read_numbers(journal, OLDEST, oldest, ARRAY_SIZE(oldest)) &&
	       (count > limits->count || all_bytes > limits->log_bytes ||
		ended_ms + limits->age_ms < now_ms)) {
		if (!from_origin)
			journal->pruned_serial = max(journal->pruned_serial, serial);
		spool_remove(journal->spool, serial);
		err = journal_change(journal, prepare(journal, REMOVE, serial), &error);
		count--;
		all_bytes -= bytes;
		pruned++;
	}
	format_into(text, "%llu", journal->pruned_serial);
	if (!err && pruned)
		err = journal_set_fact(journal, "pruned_serial", text, &error);
	return !journal_commit(journal, err, &error) && pruned == PRUNE_BATCH;
}

int journal_check_room(const struct journal *journal, struct error *error)
{
	struct statvfs disk;

	if (!journal->database)
		return error_set(error, ENOENT, "it has no journal: %s", journal->why_not.text);
	if (journal->is_corrupt)
		return error_set(error, EIO, "its journal is damaged; " CORRUPT_ADVICE);
	if (!fstatvfs(journal->directory, &disk) && disk.f_blocks &&
	    (u64)disk.f_bavail * disk.f_frsize < DISK_RESERVE)
		return error_set(
			error, ENOSPC,
			"the disk of its journal is full, with under %llu MiB free; free some space",
			DISK_RESERVE >> 20);
	return 0;
}

static int claim_directory(struct journal *journal, const char *path, uid_t owner,
			   struct error *error)
{
	int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

	if ((mkdir(path, 0755) && errno != EEXIST) || (journal->directory = open(path, flags)) < 0)
		return error_set(error, errno, "cannot use %s: %m; set node.state_dir", path);
	/* The lock is a file of its own, since any user could open and lock the directory. */
	journal->lock = openat(journal->directory, "lock",
			       O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (journal->lock < 0)
		return error_set(error, errno, "cannot use %s: %m; set node.state_dir", path);
	if (flock(journal->lock, LOCK_EX | LOCK_NB))
		return error_set(error, EBUSY, "another agent uses %s; set node.state_dir", path);
	if ((mkdirat(journal->directory, "spool", 0700) && errno != EEXIST) ||
	    (journal->spool = openat(journal->directory, "spool", flags | O_NOFOLLOW)) < 0 ||
	    fchown(journal->spool, owner, -1))
		return error_set(error, errno, "cannot use %s/spool: %m; set node.state_dir", path);
	return 0;
}

static int open_database(struct journal *journal, const char *path, struct error *error)
{
	long long last_serial;
	int err = database_create(path, error);

	err = err ?: database_open(&journal->database, path, SQLITE_OPEN_READWRITE, error);
	err = err ?: schema_upgrade(journal->database, SCHEMA_VERSION, error);
	for (size_t i = 0; !err && i < ARRAY_SIZE(statements); i++)
		if (sqlite3_prepare_v2(journal->database, statements[i], -1,
				       &journal->statements[i], NULL))
			err = database_failure(journal->database, error);
	if (err)
		return err;
	last_serial = database_number(journal->database,
				      "SELECT max(serial) FROM jobs"
				      " UNION SELECT max(last_serial) FROM kills ORDER BY 1 DESC");
	if (last_serial < 0)
		return database_failure(journal->database, error);
	journal->id = journal_number_fact(journal, "id");
	journal->pruned_serial = journal_number_fact(journal, "pruned_serial");
	journal->inherited_serial = journal_number_fact(journal, INHERITED_FACT);
	journal->next_serial = max(journal->inherited_serial, journal->pruned_serial);
	journal->next_serial = max(journal->next_serial, (u64)last_serial) + 1;
	return 0;
}

int journal_open(struct journal *journal, struct event_base *loop, const char *directory,
		 uid_t owner, struct error *error)
{
	char path[PATH_MAX];
	int err;

	*journal = JOURNAL_CLOSED;
	if (claim_directory(journal, directory, owner, &journal->why_not))
		return 0;
	format_into(path, "%s/" JOURNAL_FILE, directory);
	err = salvage_if_damaged(journal->directory, path, error);
	err = err ?: open_database(journal, path, error);
	err = err ?: wal_open(&journal->wal, journal->database, journal->directory, error);
	if (!err && flusher_init(&journal->flusher, loop, &journal->wal))
		err = error_set(error, errno, "%m");
	return err ? error_prefix(error, err, "cannot open the journal %s: ", path) : 0;
}

char *journal_damage(struct journal *journal)
{
	char *kept = journal_fact(journal, KEPT_FACT);
	bool is_kept = kept && (!faccessat(journal->directory, kept, F_OK, 0) || errno != ENOENT);

	free(kept);
	return is_kept ? journal_fact(journal, DAMAGE_FACT) : NULL;
}

void journal_close(struct journal *journal)
{
	flusher_exit(&journal->flusher);
	for (size_t i = 0; i < ARRAY_SIZE(journal->statements); i++)
		sqlite3_finalize(journal->statements[i]);
	sqlite3_close(journal->database);
	wal_close(&journal->wal);
	close(journal->spool);
	close(journal->lock);
	close(journal->directory);
}
