/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a batch. lines.c sees each line from the input to the log, workers.c has the lanes, and
 * batch.c the loop. Which line goes to which lane is for a dispatcher: delay.c or planned.c.
 */
#ifndef LOADSHARE_BATCH_BATCH_H
#define LOADSHARE_BATCH_BATCH_H

#include "batch/input.h"
#include "batch/lane.h"
#include "batch/learning.h"
#include "batch/log.h"
#include "batch/printer.h"

/* How many failures are listed at the end. The log has them all. */
#define FAILURES_KEPT 1000

struct line {
	u64 number, hash;
	char *text;
	u32 tries, width;
	/* Its number in a planned batch's estimates. */
	u32 task;
	struct output *output;

	/*
	 * Of its current try: the portions that still run, and the first failure or else any
	 * ending.
	 */
	u32 running;
	struct ending *ending;
	json_t *nodes;
	struct piece *pieces;
	u64 started_ns, started_ms;
	struct line *prev, *next;
};

struct worker {
	struct lane lane;
	struct batch *batch;
	/* While it is busy. */
	struct line *line;
	struct piece *pieces;
	bool has_lost_output;
	/* Its dispatcher's pointer to it, which is cleared when it goes; or NULL. */
	struct worker **seat;
	struct worker *prev, *next;
};

/* Lanes have been refused without a break. All zeros is none. */
struct trouble {
	u64 since_ns, last_ns;
	/* Nothing suggests that it will pass. */
	bool is_lasting;
};

struct dispatcher {
	/* After any change, and several times a second. */
	void (*dispatch)(struct batch *batch);
	/* Just before the worker goes. */
	void (*refused)(struct worker *worker, int err, const char *why);
	/* These may be NULL. The second gives seconds, or a negative number. */
	void (*succeeded)(struct worker *worker);
	double (*time_left)(const struct batch *batch);
};

struct batch {
	/* The caller sets these. The strings may be NULL. */
	const char *log_path;
	enum log_run run;
	u32 retries, jobs_max;
	bool keeps_order, stops_on_failure;
	/* Told of every try on every node, in seconds since the start. It may be NULL. */
	void (*tried)(void *context, const char *node, const char *text, double start, double end,
		      bool has_failed);
	void *context;

	struct event_base *loop;
	struct input input;
	struct log log;
	struct printer printer;
	struct learning learning;
	struct lane_request request;
	const struct dispatcher *dispatcher;
	struct planner *planner;
	struct trouble trouble;

	struct line *waiting;
	u64 waiting_count, waiting_bytes;
	struct worker *workers;
	u32 worker_count, busy_count;
	/* Whether it has ever had a lane, and warned of something about one. */
	bool has_run, has_warned;

	/* No line starts any more, because of .signal, .error or a failure. */
	bool is_stopping;
	int signal, err;
	struct error error;

	/* Lines that ended in this run and in earlier ones, and the failures among both. */
	u64 ended, skipped, failed;
	/* Those whose output an earlier run held in a spool that has gone. */
	u64 lost_outputs;
	json_t *failures;
	/* The seconds that all tries have taken. */
	double work;
	u64 started_ns, ended_ns;
	/* When it last was not waiting for a CPU. Zero once it has said that it is. */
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
int batch_open(struct batch *batch, struct loadshare_job *options, const char *path);
/* Before any input is read, unless the batch is not to run. */
int batch_open_log(struct batch *batch, const char *path);
/* Reads all the input, if it has at most @most lines to run. */
int batch_read_all(struct batch *batch, u64 most);
int batch_run(struct batch *batch);
void batch_exit(struct batch *batch);

/* Lets the lines that run finish. @err may be zero; only the first reason is kept. */
void batch_stop(struct batch *batch, int err, const char *why);
/* Unless @err, from the log, is zero. */
void batch_check_log(struct batch *batch, int err);
/* As say(), but out of the progress bar's way. */
void batch_say(struct batch *batch, const char *text);

static inline double batch_seconds(const struct batch *batch, u64 at_ns)
{
	return (double)(at_ns - batch->started_ns) / NSEC_PER_SEC;
}

/* lines.c */
command_fn line_arrive;
/* With an idle worker for each portion. */
void line_start(struct batch *batch, struct line *line, struct worker *const *workers);
/* @worker's portion has ended; with no @ending, before it started. */
void line_end_portion(struct worker *worker, const struct ending *ending);
/* Both are for one that waits. A dropped one is neither a failure nor logged. */
void line_fail(struct batch *batch, struct line *line, const char *why);
void line_drop(struct batch *batch, struct line *line);

/* workers.c */
extern const struct lane_ops worker_ops;
void worker_open(struct batch *batch, const char *node, struct worker **seat);
void worker_close(struct worker *worker);
/* It is idle, and has had its turn at the CPU. */
bool worker_is_spent(const struct worker *worker);

void trouble_note(struct trouble *trouble, int err, bool has_run);
bool trouble_allows_retry(const struct trouble *trouble);
bool trouble_is_hopeless(const struct trouble *trouble);

/* delay.c */
extern const struct dispatcher delay_dispatcher;

/* progress.c */
void progress_draw(struct batch *batch);
watch_fn progress_erase;

#endif
