// SPDX-License-Identifier: GPL-2.0-or-later
/* A line waits, is tried until it succeeds or has no tries left, and is then printed and logged. */
#include <utlist.h>

#include "base/program.h"
#include "batch/batch.h"

#define COMMAND_LISTED_MAX 1000

static void note_failure(struct batch *batch, u64 number, const char *text, const json_t *record)
{
	json_t *failure;
	char *shown;

	if (batch->failed++ >= FAILURES_KEPT)
		return;
	failure = must(json_deep_copy(record));
	shown = printable_copy(text, COMMAND_LISTED_MAX);
	json_object_set_new(failure, "line", json_integer((json_int_t)number));
	json_object_set_new(failure, "command", json_text(shown));
	json_object_del(failure, "hash");
	json_object_del(failure, "held");
	json_array_append_new(batch->failures, failure);
	free(shown);
}

static void skip(struct batch *batch, u64 number, const char *text, const struct finished *finished)
{
	const json_t *held = json_object_get(finished->record, "held");

	batch->skipped++;
	if (finished->has_failed)
		note_failure(batch, number, text, finished->record);
	if (held && !printer_restore(&batch->printer, held))
		batch->lost_outputs++;
}

static void enqueue(struct batch *batch, struct line *line)
{
	if (line->started_ns)
		DL_PREPEND(batch->waiting, line);
	else
		DL_APPEND(batch->waiting, line);
	batch->waiting_count++;
	batch->waiting_bytes += sizeof(*line) + strlen(line->text);
}

static void dequeue(struct batch *batch, struct line *line)
{
	DL_DELETE(batch->waiting, line);
	batch->waiting_count--;
	batch->waiting_bytes -= sizeof(*line) + strlen(line->text);
}

void line_arrive(void *context, u64 number, char *text)
{
	struct batch *batch = context;
	u64 hash = hash_text(text, 0);
	const struct finished *finished = log_claim(&batch->log, hash);
	struct line *line;

	if (finished) {
		skip(batch, number, text, finished);
		free(text);
		return;
	}
	line = allocate(struct line);
	*line = (struct line){ number, hash, text, .width = 1,
			       .output = printer_reserve(&batch->printer) };
	enqueue(batch, line);
}

static void forget_try(struct batch *batch, struct line *line)
{
	printer_discard(&batch->printer, &line->pieces);
	json_decref(line->nodes);
	free(line->ending);
	line->nodes = NULL;
	line->ending = NULL;
}

static void free_line(struct batch *batch, struct line *line)
{
	/* After an interrupt the later outputs stay held, for resuming to print in their order. */
	if (line->output && !(batch->signal && batch->keeps_order && batch->log.file))
		printer_complete(&batch->printer, line->output, NULL);
	forget_try(batch, line);
	free(line->text);
	free(line);
}

void line_drop(struct batch *batch, struct line *line)
{
	dequeue(batch, line);
	free_line(batch, line);
}

static json_t *describe(const struct line *line, const struct ending *ending)
{
	int status = ending->status;

	return must(json_pack("{sI so so so sf si sb sb so so so}", "line", line->number, "command",
			      json_text(line->text), "nodes",
			      json_incref(line->nodes) ?: json_array(), "started",
			      line->nodes ? json_real((double)line->started_ms / 1e3) : json_null(),
			      "seconds", round(ending->seconds * 1e6) / 1e6, "tries", line->tries,
			      "finished", status >= 0, "failed", ending->has_failed, "exit_status",
			      json_exit_status(status), "signal", json_signal(status), "note",
			      json_text_or_null(ending->note.text)));
}

static void finish(struct batch *batch, struct line *line, const struct ending *ending)
{
	json_t *held = printer_complete(&batch->printer, line->output, line->pieces);
	json_t *record = describe(line, ending);

	line->output = NULL;
	line->pieces = NULL;
	batch->ended++;
	if (ending->has_failed)
		note_failure(batch, line->number, line->text, record);
	if (held)
		json_object_set_new(record, "held", held);
	batch_check_log(batch, log_command(&batch->log, line->hash, record));
	if (ending->has_failed && batch->stops_on_failure)
		batch_stop(batch, 0, "");
	free_line(batch, line);
}

void line_fail(struct batch *batch, struct line *line, const char *why)
{
	struct ending ending = { -1, true };

	copy_text(ending.note.text, why);
	dequeue(batch, line);
	finish(batch, line, &ending);
}

void line_start(struct batch *batch, struct line *line, struct worker *const *workers)
{
	dequeue(batch, line);
	line->tries++;
	line->running = line->width;
	line->nodes = json_array();
	line->started_ns = batch->progressed_ns = clock_ns();
	line->started_ms = wall_clock_ms();
	batch->busy_count += line->width;
	for (u32 rank = 0; rank < line->width; rank++) {
		struct lane *lane = &workers[rank]->lane;

		workers[rank]->line = line;
		json_array_append_new(line->nodes, json_text(lane_fact(lane, LOADSHARE_FACT_NODE)));
		lane_run(lane, line->text, rank, line->width);
	}
}

static void end_try(struct batch *batch, struct line *line)
{
	const struct ending *ending = line->ending;
	bool has_failed = !ending || ending->has_failed;

	line->tries -= !ending;
	/* It did not fail by itself, and is to run again when the batch is resumed. */
	if (has_failed && batch->signal) {
		free_line(batch, line);
	} else if (!ending || (has_failed && line->tries <= batch->retries)) {
		forget_try(batch, line);
		enqueue(batch, line);
	} else {
		finish(batch, line, ending);
	}
}

static void account(struct worker *worker, const struct ending *ending)
{
	const char *node = lane_fact(&worker->lane, LOADSHARE_FACT_NODE);
	struct batch *batch = worker->batch;
	struct line *line = worker->line;

	batch->work += ending->seconds;
	if (batch->tried)
		batch->tried(batch->context, node, line->text,
			     batch_seconds(batch, line->started_ns),
			     batch_seconds(batch, clock_ns()), ending->has_failed);
	/* The history knows no widths, and would have a portion's time pass for the whole. */
	if (!ending->has_failed && line->width == 1)
		learning_add(&batch->learning, line->hash, node, ending->seconds);
	if (!ending->has_failed && batch->dispatcher->succeeded)
		batch->dispatcher->succeeded(worker);
	if (!line->ending || !line->ending->has_failed) {
		line->ending = line->ending ?: allocate(struct ending);
		*line->ending = *ending;
	}
}

static void release(struct worker *worker)
{
	struct line *line = worker->line;

	DL_CONCAT(line->pieces, worker->pieces);
	worker->pieces = NULL;
	worker->line = NULL;
	worker->batch->busy_count--;
	line->running--;
}

void line_end_portion(struct worker *worker, const struct ending *ending)
{
	static const struct ending unstarted = { -1, true,
						 .note = { "one of its portions did not start" } };
	struct batch *batch = worker->batch;
	struct line *line = worker->line;
	struct worker *other, *next;

	if (!ending && line->width > 1)
		ending = &unstarted;
	if (ending)
		account(worker, ending);
	release(worker);
	/* The other portions may be waiting for this one. */
	if (line->running && ending && ending->has_failed) {
		DL_FOREACH_SAFE(batch->workers, other, next) {
			if (other->line != line)
				continue;
			release(other);
			worker_close(other);
		}
	}
	if (!line->running)
		end_try(batch, line);
}
