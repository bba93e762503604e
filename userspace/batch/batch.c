// SPDX-License-Identifier: GPL-2.0-or-later
#include "batch/batch.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "job/revalidate.h"

/* Enough to see the end of most pipes, and so have an ETA. */
#define READ_AHEAD_BYTES (4U << 20)
#define TICK_NS (100 * NSEC_PER_MSEC)
#define TICKS_TO_SAVE 20
#define GRACE_NS (5 * NSEC_PER_SEC)
#define QUIET_NS (10 * NSEC_PER_SEC)
/* Descriptors, besides one for each pilot. */
#define FILES_SPARE 32

static void quit(void *context)
{
	event_base_loopbreak(((struct batch *)context)->loop);
}

/* Running lines get GRACE_NS to end, so that one that has just succeeded is still logged. */
static void interrupt(struct batch *batch, int number)
{
	struct pilot *pilot;

	/* A second signal quits. SIGPIPE does not count: Ctrl-C ends the output's reader too. */
	if (batch->signal && batch->signal != SIGPIPE)
		quit(batch);
	else
		batch->signal = number;
	batch_stop(batch);
	watch_within(&batch->grace, GRACE_NS);
	DL_FOREACH(batch->pilots, pilot)
		if (pilot->stage == PILOT_BUSY)
			channel_tell(&pilot->job->channel, SIGNAL,
				     .number = number == SIGPIPE ? SIGTERM : number);
}

/* check_printer() handles SIGPIPE, from the write that failed. */
static void take_signal(void *context)
{
	struct signal_watch *watch = context;

	if (watch->number != SIGPIPE)
		interrupt(watch->batch, watch->number);
}

static void watch_signals(struct batch *batch)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
	struct sigaction action;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct signal_watch *watch = &batch->signals[i];

		if (sigaction(numbers[i], NULL, &action) || action.sa_handler == SIG_IGN)
			continue;
		*watch = (struct signal_watch){ .batch = batch, .number = numbers[i] };
		watch_fd(&watch->watch, batch->loop, numbers[i], EV_SIGNAL, take_signal, watch);
		watch_start(&watch->watch);
	}
}

static void check_printer(struct batch *batch)
{
	int error = batch->printer.error;

	if (error == EPIPE && !batch->signal)
		interrupt(batch, SIGPIPE);
	else if (error != EPIPE && !batch->err)
		batch_fail(batch, -error, "cannot write the output: %m");
}

static void drop_unstarted(struct batch *batch)
{
	struct pilot *pilot, *next;

	DL_FOREACH_SAFE(batch->pilots, pilot, next)
		if (!pilot->line)
			pilot_close(pilot);
	while (batch->waiting)
		line_drop(batch, batch->waiting);
}

static void schedule(void *context)
{
	struct batch *batch = context;
	bool has_more;

	check_printer(batch);
	if (!batch->is_stopping)
		batch->dispatcher->dispatch(batch);
	if (batch->is_stopping)
		drop_unstarted(batch);
	check_printer(batch);

	has_more = !batch->is_stopping && !batch->input.has_ended;
	if (has_more && batch->waiting_bytes < READ_AHEAD_BYTES)
		watch_start(&batch->readable);
	else
		watch_stop(&batch->readable);
	if (!has_more && !batch->waiting && !batch->busy_count && !batch->printer.is_blocked)
		quit(batch);
}

static void pilot_placed(struct pilot *pilot)
{
	const char *warning = loadshare_job_fact(pilot->job, LOADSHARE_FACT_WARNING);
	struct batch *batch = pilot->batch;

	pilot->stage = PILOT_IDLE;
	pilot->since_ns = clock_ns();
	batch->has_run = true;
	if (*warning && !batch->has_warned) {
		progress_erase(batch);
		say("%s", warning);
		batch->has_warned = true;
	}
}

/* @err is the pilot's own, if contact with it is lost. */
static void command_ended(struct pilot *pilot, int err)
{
	bool is_lost = pilot->has_lost_output || (err && !pilot->has_result && !pilot->has_exited);
	const struct caller_directory *directory = &pilot->batch->job->directory;
	struct result lost = { .status = -1, .has_failed = true };

	copy_text(lost.note, pilot->has_lost_output ? "some of its output was lost" :
						      pilot->handle.error.text);
	/* Closing the pilot covers the other files, if the module is loaded. */
	if (directory->on_network)
		revalidate_named(directory->path, &pilot->line->text, 1);
	line_end_portion(pilot, is_lost ? &lost : pilot->has_result ? &pilot->result : NULL);
	pilot->stage = PILOT_IDLE;
	pilot->has_result = false;
}

static void pilot_changed(void *context)
{
	struct pilot *pilot = context;
	struct batch *batch = pilot->batch;
	int err = pilot->job->session.result;
	bool is_refused = err && !pilot->job->record, is_over = err || pilot->has_exited;

	if (is_refused && err == -ECANCELED)
		batch_fail(batch, err, "%s", pilot->handle.error.text);
	else if (is_refused)
		batch->dispatcher->refused(pilot, err, pilot->handle.error.text);
	else if (pilot->line && (is_over || pilot->has_result))
		command_ended(pilot, err);
	else if (pilot->stage == PILOT_PLACING && !is_over)
		pilot_placed(pilot);
	if (is_over)
		pilot_close(pilot);
	watch_soon(&batch->changed);
}

/* The lines before a bad one in a pipe all run, so that what ran does not depend on timing. */
static void read_more(void *context)
{
	struct batch *batch = context;
	struct error why;
	int err = input_read(&batch->input, line_arrive, batch, &why);

	if (err && !batch->err) {
		batch->err = -EIO;
		batch->error = why;
	}
	watch_soon(&batch->changed);
}

static void tick(void *context)
{
	struct batch *batch = context;

	watch_after(&batch->tick, TICK_NS);
	watch_soon(&batch->changed);
	if (++batch->ticks % TICKS_TO_SAVE == 0) {
		batch_check_log(batch, log_sync(&batch->log));
		learning_flush(&batch->learning);
	}
	if (batch->busy_count || !batch->pilot_count) {
		batch->progressed_ns = clock_ns();
	} else if (batch->progressed_ns && clock_ns() - batch->progressed_ns > QUIET_NS) {
		progress_erase(batch);
		say("waiting for a free CPU; 'lsctl nodes' shows the load");
		batch->progressed_ns = 0;
	}
	progress_draw(batch);
}

static void note_printed(void *context, u64 key)
{
	struct batch *batch = context;

	batch_check_log(batch, log_printed(&batch->log, key));
}

/* Call it after pilot_prepare_spec(), so that the commands inherit the old limit. */
static void raise_file_limit(struct batch *batch)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	batch->jobs_max = min((rlim_t)batch->jobs_max ?: ~0U,
			      max(files.rlim_max, FILES_SPARE + 1UL) - FILES_SPARE);
}

int batch_open(struct batch *batch, struct loadshare_job *job, const char *path)
{
	int err;

	batch->loop = must(loop_new(LOOP_ANY_FILES));
	batch->dispatcher = &delay_dispatcher;
	batch->failures = json_array();
	batch->started_ns = batch->progressed_ns = clock_ns();
	batch->printer = (struct printer){ .before_terminal_write = progress_erase,
					   .printed = note_printed,
					   .unblocked = schedule,
					   .context = batch,
					   .keeps_order = batch->keeps_order };
	batch->job = job;
	batch->pilot_changed = pilot_changed;
	watch_timer(&batch->changed, batch->loop, schedule, batch);
	watch_timer(&batch->tick, batch->loop, tick, batch);
	watch_timer(&batch->grace, batch->loop, quit, batch);

	err = pilot_prepare_spec(job, path, printer_has_one_file());
	if (err)
		return error_set(&batch->error, -err, "%s", loadshare_error(job->handle));
	batch->learning.handle = job->handle;
	batch->learning.directory_hash = hash_text(job->directory.path, 0);
	raise_file_limit(batch);
	return input_open(&batch->input, path, &batch->error);
}

int batch_open_log(struct batch *batch, const char *path)
{
	bool resumes = batch->run != RUN_NEW;
	int err = log_open(&batch->log, batch->log_path, path, batch->job->chosen_directory,
			   batch->run, &batch->error);
	const char *spool = resumes ? batch->log.spool : NULL;

	err = err ?: printer_init(&batch->printer, batch->loop, spool, &batch->error);
	if (!err && resumes && !spool)
		say("no earlier run is in %s, so every line runs", batch->log.path);
	if (!err)
		batch_check_log(batch, log_begin_run(&batch->log, batch->run, batch->printer.path));
	return err ?: batch->err;
}

int batch_read_all(struct batch *batch, u64 most)
{
	int err = 0;

	while (!err && !batch->input.has_ended && batch->waiting_count <= most)
		err = input_read(&batch->input, line_arrive, batch, &batch->error);
	if (!err && batch->waiting_count > most)
		err = error_set(&batch->error, E2BIG, "a planned batch has at most %llu lines",
				most);
	return err;
}

int batch_run(struct batch *batch)
{
	const char *terminal = getenv("TERM");

	batch->shows_progress = isatty(STDERR_FILENO) && strcmp(terminal ?: "", "dumb") != 0;
	watch_fd(&batch->readable, batch->loop, batch->input.fd, EV_READ, read_more, batch);
	watch_signals(batch);
	watch_after(&batch->tick, TICK_NS);
	watch_soon(&batch->changed);
	event_base_dispatch(batch->loop);
	batch->ended_ns = clock_ns();

	while (batch->pilots) {
		if (batch->pilots->line)
			line_end_portion(batch->pilots, NULL);
		else
			pilot_close(batch->pilots);
	}
	drop_unstarted(batch);
	progress_erase(batch);
	if (batch->printer.is_mid_line && batch->shows_progress)
		fputc('\n', stderr);
	batch_check_log(batch, log_sync(&batch->log));
	learning_flush(&batch->learning);
	return batch->err;
}

void batch_exit(struct batch *batch)
{
	bool keep_spool;

	drop_unstarted(batch);
	/* Output that is still held is kept for --resume, unless its reader has gone. */
	keep_spool = batch->log.file && batch->signal != SIGPIPE &&
		     (batch->printer.held || (batch->printer.inherited && !batch->input.has_ended &&
					      json_object_size(batch->log.held)));
	printer_exit(&batch->printer, keep_spool);
	log_close(&batch->log);
	input_close(&batch->input);
	json_decref(batch->failures);
	watch_stop(&batch->readable);
	watch_stop(&batch->changed);
	watch_stop(&batch->tick);
	watch_stop(&batch->grace);
	for (size_t i = 0; i < ARRAY_SIZE(batch->signals); i++)
		watch_stop(&batch->signals[i].watch);
	event_base_free(batch->loop);
}
