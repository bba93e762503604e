// SPDX-License-Identifier: GPL-2.0-or-later
/* A line waits, is tried until it succeeds or has no tries left, and is then printed and logged. */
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

static void warn_of_bashisms(struct batch *batch, u64 number, const char *text)
{
	char *warning;

	while ((warning = shell_check(&batch->shell, text))) {
		progress_erase(batch);
		say("%s:%llu: %s", batch->input.name, number, warning);
		free(warning);
	}
}

void line_arrive(void *context, u64 number, char *text)
{
	struct batch *batch = context;
	u64 hash = hash_text(text, 0);
	const struct finished *finished = log_claim(&batch->log, hash);
	struct line *line;

	if (finished) {
		const json_t *held = json_object_get(finished->record, "held");

		batch->skipped++;
		if (finished->has_failed)
			note_failure(batch, number, text, finished->record);
		if (held && !printer_restore(&batch->printer, held))
			batch->lost_outputs++;
		free(text);
		return;
	}
	warn_of_bashisms(batch, number, text);
	line = allocate(struct line);
	*line = (struct line){ .number = number, .hash = hash, .text = text, .width = 1 };
	line->output = printer_reserve(&batch->printer);
	enqueue(batch, line);
}

static void forget_try(struct batch *batch, struct line *line)
{
	printer_discard(&batch->printer, &line->extents);
	json_decref(line->nodes);
	free(line->result);
	line->nodes = NULL;
	line->result = NULL;
}

static void free_line(struct batch *batch, struct line *line)
{
	/* After a signal the later outputs stay held, so that resuming prints them in order. */
	if (line->output && !(batch->signal && batch->keeps_order && batch->log.file))
		printer_complete(&batch->printer, line->output, NULL);
	forget_try(batch, line);
	free(line->failed_on);
	free(line->text);
	free(line);
}

void line_drop(struct batch *batch, struct line *line)
{
	dequeue(batch, line);
	free_line(batch, line);
}

static json_t *describe(const struct line *line, const struct result *result)
{
	int status = result->status;

	return must(json_pack("{sI so so so sf si sb sb so so so}", "line", line->number, "command",
			      json_text(line->text), "nodes",
			      json_incref(line->nodes) ?: json_array(), "started",
			      line->nodes ? json_real((double)line->started_ms / 1e3) : json_null(),
			      "seconds", round(result->seconds * 1e6) / 1e6, "tries", line->tries,
			      "finished", status >= 0, "failed", result->has_failed, "exit_status",
			      json_exit_status(status), "signal", json_signal(status), "note",
			      json_text_or_null(result->note)));
}

static void finish(struct batch *batch, struct line *line, const struct result *result)
{
	json_t *held = printer_complete(&batch->printer, line->output, line->extents);
	json_t *record = describe(line, result);

	line->output = NULL;
	line->extents = NULL;
	batch->ended++;
	if (result->has_failed)
		note_failure(batch, line->number, line->text, record);
	if (held)
		json_object_set_new(record, "held", held);
	batch_check_log(batch, log_command(&batch->log, line->hash, record));
	if (result->has_failed && batch->stops_on_failure)
		batch_stop(batch);
	free_line(batch, line);
}

void line_fail(struct batch *batch, struct line *line, const char *why)
{
	struct result result = { .status = -1, .has_failed = true };

	copy_text(result.note, why);
	dequeue(batch, line);
	finish(batch, line, &result);
}

void line_start(struct batch *batch, struct line *line, struct pilot *const *pilots)
{
	dequeue(batch, line);
	line->tries++;
	line->running = line->width;
	line->nodes = json_array();
	line->started_ns = batch->progressed_ns = clock_ns();
	line->started_ms = wall_clock_ms();
	batch->busy_count += line->width;
	for (u32 rank = 0; rank < line->width; rank++) {
		const char *node = loadshare_job_fact(pilots[rank]->job, LOADSHARE_FACT_NODE);

		json_array_append_new(line->nodes, json_text(node));
		pilot_run(pilots[rank], line, rank);
	}
}

static void end_try(struct batch *batch, struct line *line)
{
	const struct result *result = line->result;
	bool has_failed = !result || result->has_failed;

	line->tries -= !result;
	/* A line that the signal ended is not logged, so that it runs again on resuming. */
	if (has_failed && batch->signal) {
		free_line(batch, line);
	} else if (!result || (has_failed && line->tries <= batch->retries)) {
		forget_try(batch, line);
		enqueue(batch, line);
	} else {
		finish(batch, line, result);
	}
}

static void account(struct pilot *pilot, const struct result *result)
{
	const char *node = loadshare_job_fact(pilot->job, LOADSHARE_FACT_NODE);
	struct batch *batch = pilot->batch;
	struct line *line = pilot->line;

	batch->work += result->seconds;
	if (batch->tried)
		batch->tried(batch->context, node, line->text,
			     batch_seconds(batch, line->started_ns),
			     batch_seconds(batch, clock_ns()), result->has_failed);
	/* The history has no widths, and would take a portion's time for the whole line's. */
	if (!result->has_failed && line->width == 1)
		learning_add(&batch->learning, line->hash, node, result->seconds);
	if (!result->has_failed && batch->dispatcher->succeeded)
		batch->dispatcher->succeeded(pilot);
	if (result->has_failed) {
		free(line->failed_on);
		line->failed_on = must(strdup(node));
	}
	if (!line->result || !line->result->has_failed) {
		line->result = line->result ?: allocate(struct result);
		*line->result = *result;
	}
}

static void release(struct pilot *pilot)
{
	struct line *line = pilot->line;

	DL_CONCAT(line->extents, pilot->extents);
	pilot->extents = NULL;
	pilot->line = NULL;
	pilot->batch->busy_count--;
	line->running--;
}

void line_end_portion(struct pilot *pilot, const struct result *result)
{
	static const struct result unstarted = { .status = -1,
						 .has_failed = true,
						 .note = "one of its portions did not start" };
	struct batch *batch = pilot->batch;
	struct line *line = pilot->line;
	struct pilot *other, *next;

	if (!result && line->width > 1)
		result = &unstarted;
	if (result)
		account(pilot, result);
	release(pilot);
	/* The other portions may be waiting for this one. */
	if (line->running && result && result->has_failed) {
		DL_FOREACH_SAFE(batch->pilots, other, next) {
			if (other->line != line)
				continue;
			release(other);
			pilot_close(other);
		}
	}
	if (!line->running)
		end_try(batch, line);
}
