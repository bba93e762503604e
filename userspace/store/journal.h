/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a node must not forget, in SQLite: the detached jobs that were submitted here, the detached
 * and GPU jobs that run here, and a few named values ("facts"). A job that was submitted here and
 * runs here has two entries.
 *
 * A write survives the agent's death as soon as it returns. It survives a power cut after a flush.
 * Another thread flushes, so that a busy disk does not delay the heartbeat.
 */
#ifndef LOADSHARE_STORE_JOURNAL_H
#define LOADSHARE_STORE_JOURNAL_H

#include <sys/types.h>

#include "base/error.h"
#include "job/state.h"
#include "store/flusher.h"

struct journal {
	/* NULL if the node has no journal, and then .why_not says why. */
	struct sqlite3 *database;
	struct error why_not;
	int directory, lock, spool;
	struct wal wal;
	struct flusher flusher;
	struct sqlite3_stmt *statements[16];
	/* SQLite has met damage since the start. */
	bool is_corrupt;
	/* Optional. Called just before a job's entry changes; or, with zero, many jobs' entries. */
	void (*changed)(void *context, u64 job);
	void *changed_context;

	/* A random id, and the highest serial of a job that ran here and has been pruned. */
	u64 id, pruned_serial, next_serial;
	/* The entries up to this one are another node's, and are not listed. See identity.h. */
	u64 inherited_serial;
};

#define INHERITED_FACT "inherited_serial"

#define JOURNAL_CLOSED \
	((struct journal){ .directory = -1, .lock = -1, .spool = -1, .wal = WAL_CLOSED })

struct journal_entry {
	u64 serial;
	/* record.from_origin tells the origin's entry from the execution node's. */
	Wire__Record record;
	/* At the origin: the JournalPosition of the admission, and whether a kill is under way. */
	u64 exec_journal, exec_serial;
	bool killing;
	/* The size of its stdout and stderr together or, at the origin, of its request. */
	u64 log_bytes;
	/* It is not pruned: its origin lacks the report or, at the origin, a notification is due.
	 */
	bool is_kept;
	/* At the origin, or NULL: the node that lost the last attempt and has yet to be asked. */
	const char *silent_node;
	/* At the origin: how often the job has changed origins, and to which node and journal it
	 * is. */
	u32 handovers;
	const char *heir;
	u64 heir_journal;
};

struct journal_filter {
	/* Zero or NULL for any. */
	u64 job;
	const char *user;
	bool ended_too;
	u64 after_serial;
	/* Ended tasks are left out, unless this or .job is set. With .job, these replace the array.
	 */
	bool tasks;
	/* Only the ended entries that are kept, of one side. */
	enum {
		ANY_ENTRIES,
		KEPT_AT_EXEC,
		KEPT_AT_ORIGIN,
	} kept;
};

struct journal_limits {
	u64 age_ms, log_bytes;
	u32 count;
};

/* The strings and the spec last for the call only. Returns false to stop. */
typedef bool journal_entry_fn(void *context, const struct journal_entry *entry);

/*
 * Call it with privilege. Nothing needs privilege afterwards, if the agent becomes the user @owner.
 * A damaged journal is salvaged, and a newer one is an error. An unusable @directory only means
 * no journal.
 */
int journal_open(struct journal *journal, struct event_base *loop, const char *directory,
		 uid_t owner, struct error *error);
void journal_close(struct journal *journal);

/* What a salvage found, to be freed. NULL if there was none, or the kept files have been removed.
 */
char *journal_damage(struct journal *journal);

/* Refuses a new job while there is no sound journal, or its disk is nearly full. */
int journal_check_room(const struct journal *journal, struct error *error);

/* Gives @entry the serial .next_serial. @request is kept until the job has ended or, at the origin
 * of a job that is no task, for as long as the entry. */
int journal_add(struct journal *journal, struct journal_entry *entry,
		const ProtobufCMessage *request, struct error *error);
/* The same, inside the caller's transaction. */
int journal_insert(struct journal *journal, struct journal_entry *entry,
		   const ProtobufCMessage *request, struct error *error);
int journal_update(struct journal *journal, const struct journal_entry *entry, struct error *error);
/* Lets the ended entry of @record's job, user, side and attempt be pruned. */
int journal_release(struct journal *journal, const Wire__Record *record, struct error *error);
/* Removes the spool files too, and an array's tasks. */
void journal_remove(struct journal *journal, u64 serial);

/* In order of serial. @visit may call journal_request() and read tasks.h, but nothing else here. */
int journal_each(struct journal *journal, const struct journal_filter *filter,
		 journal_entry_fn *visit, void *context, struct error *error);
/* The @request that journal_add() was given, to be freed; or NULL. */
void *journal_request(struct journal *journal, u64 serial, const ProtobufCMessageDescriptor *type);

/* Removes the jobs that ended first, until the rest are within @limits. True if there are more. */
bool journal_prune(struct journal *journal, const struct journal_limits *limits);

/* A NULL @value removes the fact. Getting returns text to be freed, or NULL. */
int journal_set_fact(struct journal *journal, const char *name, const char *value,
		     struct error *error);
char *journal_fact(struct journal *journal, const char *name);
/* Zero if there is no such fact. */
u64 journal_number_fact(struct journal *journal, const char *name);

/* For transactions, and the other files here. journal_change() runs and resets @statement. After
 * @err a commit rolls back. */
int journal_begin(struct journal *journal, struct error *error);
int journal_change(struct journal *journal, struct sqlite3_stmt *statement, struct error *error);
/* The same, and then frees @statement. */
int journal_change_once(struct journal *journal, struct sqlite3_stmt *statement,
			struct error *error);
int journal_commit(struct journal *journal, int err, struct error *error);
int journal_failure(struct journal *journal, struct error *error);

#endif
