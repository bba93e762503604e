/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The job log, which is all that resuming needs: one JSON object a line, as the manual describes. A
 * command is matched by its text, not its line number, so the input may be edited or reordered.
 */
#ifndef LOADSHARE_BATCH_LOG_H
#define LOADSHARE_BATCH_LOG_H

#include "base/error.h"
#include "base/json.h"

enum log_run {
	RUN_NEW,
	RUN_RESUME,
	RUN_RESUME_FAILED,
};

/* A command that an earlier run finished. */
struct finished {
	u64 hash;
	/* Its record, if it failed or its output was held. */
	json_t *record;
	/* Kept in the first entry with this hash: how many such entries have been claimed. */
	u32 claimed;
	bool has_failed;
};

struct log {
	char *path;
	/* NULL if there is no log, and then .why_not says why. */
	FILE *file;
	struct error why_not;
	bool is_dirty;

	struct finished *finished;
	size_t count;
	/* The last run's spool, and by key the records of the outputs that are still held there. */
	char *spool;
	json_t *held;
};

/*
 * With no @path it uses the default log for @input and @chosen, which is the directory of --chdir
 * or NULL for the current one. A new run goes on without a log if that cannot be opened. Call
 * log_close() whatever this returns.
 */
int log_open(struct log *log, const char *path, const char *input, const char *chosen,
	     enum log_run run, struct error *error);
void log_close(struct log *log);

/* Takes one of the earlier commands with @hash, or returns NULL if none is left. */
const struct finished *log_claim(struct log *log, u64 hash);

/* These return 0 or -errno. The second takes over @record. */
int log_begin_run(struct log *log, enum log_run run, const char *spool);
int log_command(struct log *log, u64 hash, json_t *record);
int log_printed(struct log *log, u64 key);
/* Until this call, records survive the death of the process but not of the machine. */
int log_sync(struct log *log);

#endif
