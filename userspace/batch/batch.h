/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a batch. From the top down: batch.c has the event loop; a dispatcher, delay.c or planned.c,
 * gives lines to pilot jobs; lines.c takes each line from the input to the log; and pilot.c has the
 * pilot jobs, which run the lines.
 */
#ifndef LOADSHARE_BATCH_BATCH_H
#define LOADSHARE_BATCH_BATCH_H

#include <utlist.h>

#include "base/program.h"
#include "batch/input.h"
#include "batch/learning.h"
#include "batch/log.h"
#include "batch/printer.h"
#include "batch/shell.h"
#include "lib/client/job.h"

/* How many failures are listed at the end. The log has them all. */
#define FAILURES_KEPT 1000

/* How one command ended. */
struct result {
	/* From wait(2), or negative if that is not known. */
	int status;
	bool has_failed;
	double seconds;
	/* Why, where the status does not say. */
	char note[TEXT_SIZE];
};

/* A line of width N runs as N portions at once, each on a node of its own. */
struct line {
	u64 number, hash;
	char *text;
	u32 tries, width;
	/* Its number in a planned batch's estimates. */
	u32 task;
	struct output *output;
	/* Where its last try failed, or NULL. */
	char *failed_on;

	/* Of its current try: how many portions run, and the first failure or else any result. */
	u32 running;
	struct result *result;
	json_t *nodes;
	struct extent *extents;
	u64 started_ns, started_ms;
	struct line *prev, *next;
};

struct pilot {
	struct batch *batch;
	enum {
		PILOT_PLACING,
		PILOT_IDLE,
		PILOT_BUSY
	} stage;
	/* When it was opened; and once it is placed, when that was. */
	u64 since_ns;
	/* Each has its own handle, so that another pilot's error cannot overwrite its error. */
	struct loadshare handle;
	struct loadshare_job *job;
	struct watch changed;
	/* The node that it was to be kept from if any other would do, or empty. */
	char avoided[NODE_NAME_SIZE];

	/* The line that it is running, with the output so far. */
	struct line *line;
	struct extent *extents;
	struct result result;
	bool is_used, has_lost_output, has_result, has_exited;
	/* The dispatcher's pointer to it, which pilot_close() clears; or NULL. */
	struct pilot **owner;
	struct pilot *prev, *next;
};

/* An unbroken run of pilots that the agent refused to place. All zeros is none. */
struct refusals {
	u64 since_ns, last_ns;
	bool is_permanent;
};

struct dispatcher {
	/* Called after any change, and several times a second. */
	void (*dispatch)(struct batch *batch);
	/* Called just before a pilot that could not be placed is closed. */
	void (*refused)(struct pilot *pilot, int err, const char *why);
	/* These may be NULL. The second gives seconds, or a negative number. */
	void (*succeeded)(struct pilot *pilot);
	double (*time_left)(const struct batch *batch);
};

struct batch {
	/* The caller sets these. The strings may be NULL. */
	const char *log_path;
	struct shell shell;
	enum log_run run;
	u32 retries, jobs_max;
	bool keeps_order, stops_on_failure;
	/* Called after every try on every node, with seconds since the start. It may be NULL. */
	void (*tried)(void *context, const char *node, const char *text, double start, double end,
		      bool has_failed);
	void *context;

	struct event_base *loop;
	struct input input;
	struct log log;
	struct printer printer;
	struct learning learning;
	/* Holds the spec that every pilot is sent with. This job itself never starts. */
	struct loadshare_job *job;
	watch_fn *pilot_changed;
	const struct dispatcher *dispatcher;
	struct planner *planner;
	struct refusals refusals;

	struct line *waiting;
	u64 waiting_count, waiting_bytes;
	struct pilot *pilots;
	u32 pilot_count, busy_count;
	/* Whether any pilot has been placed, and whether a pilot's warning has been printed. */
	bool has_run, has_warned;

	/* No line starts any more, because of .signal, .error or a failure. */
	bool is_stopping;
	int signal, err;
	struct error error;

	/* Lines that ended in this run and in earlier ones, and the failures among both. */
	u64 ended, skipped, failed;
	/* Lines whose output an earlier run held in a spool that has gone. */
	u64 lost_outputs;
	json_t *failures;
	/* The seconds that all tries have taken. */
	double work;
	u64 started_ns, ended_ns;
	/* When the batch was last not waiting for a CPU. Zero once the wait is reported. */
	u64 progressed_ns;

	struct watch readable, changed, tick, grace;
	struct signal_watch {
		struct batch *batch;
		int number;
		struct watch watch;
	} signals[5];
	bool shows_progress, has_progress_on_screen;
	unsigned int ticks;
};

/* These return 0, or -errno with the reason in .error. Call batch_exit() after the first. */
int batch_open(struct batch *batch, struct loadshare_job *job, const char *path);
/* Call it before any input is read. A batch that is only planned does without. */
int batch_open_log(struct batch *batch, const char *path);
/* Reads all the input, if it has at most @most lines to run. */
int batch_read_all(struct batch *batch, u64 most);
int batch_run(struct batch *batch);
void batch_exit(struct batch *batch);

static inline double batch_seconds(const struct batch *batch, u64 at_ns)
{
	return (double)(at_ns - batch->started_ns) / NSEC_PER_SEC;
}

/* lines.c */
command_fn line_arrive;
/* @pilots has an idle pilot for each portion. */
void line_start(struct batch *batch, struct line *line, struct pilot *const *pilots);
/* @pilot's portion has ended. With no @result, it never started. */
void line_end_portion(struct pilot *pilot, const struct result *result);
/* Both are for a waiting line. A dropped line is not a failure, and is not logged. */
void line_fail(struct batch *batch, struct line *line, const char *why);
void line_drop(struct batch *batch, struct line *line);

/* pilot.c */
/* Completes @job's spec for pilots. @name is what lists of jobs show. */
int pilot_prepare_spec(struct loadshare_job *job, const char *name, bool one_stream);
/*
 * On @node, or with NULL on any, and on @avoid only if it must be. Even a failure to connect is
 * reported through .changed.
 */
void pilot_open(struct batch *batch, const char *node, const char *avoid, struct pilot **owner);
/* Kills its command and frees it. It must have no .line. */
void pilot_close(struct pilot *pilot);
void pilot_run(struct pilot *pilot, struct line *line, u32 rank);
/* Whether it is idle and has used up its time slice. */
bool pilot_is_expired(const struct pilot *pilot);

void refusals_add(struct refusals *refusals, int err, bool has_run);
bool refusals_allow_retry(const struct refusals *refusals);
bool refusals_are_final(const struct refusals *refusals);

/* delay.c */
extern const struct dispatcher delay_dispatcher;

/* status.c */
/* Starts no more lines, and lets the running ones finish. */
void batch_stop(struct batch *batch);
/* The same for an error, unless @err is zero. The first reason is kept, and may use %m. */
void batch_fail(struct batch *batch, int err, const char *format, ...) __printf(3, 4);
void batch_check_log(struct batch *batch, int err);
void progress_draw(struct batch *batch);
watch_fn progress_erase;

#endif
