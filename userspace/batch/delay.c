// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Delay scheduling: a few pilots always wait at the agent for a free CPU, and the next line goes to
 * whichever pilot is ready first. No line is tied to a node before it can start.
 */
#include "batch/batch.h"

/* As many pilots wait as are busy, so that a large cluster fills in a few round trips. */
#define PLACING_MIN 4U
#define PLACING_MAX 64U

/* While the printer is behind, only a retry or the line that all the output waits for starts. */
static u64 count_startable(const struct batch *batch)
{
	const struct line *first = batch->waiting;

	if (printer_is_behind(&batch->printer))
		return first && (first->started_ns || first->output == batch->printer.outputs);
	return batch->waiting_count;
}

/* A retry goes to another node, unless the agent has found none. Retries are the first lines. */
static struct line *line_for(const struct pilot *pilot)
{
	const char *node = loadshare_job_fact(pilot->job, LOADSHARE_FACT_NODE);
	struct line *line = pilot->batch->waiting;

	for (u64 left = count_startable(pilot->batch); left; left--, line = line->next)
		if (!line->failed_on || strcmp(line->failed_on, node) != 0 ||
		    !strcmp(pilot->avoided, node))
			return line;
	return NULL;
}

/* NULL while there is a line that can go anywhere. */
static const char *node_to_avoid(const struct batch *batch)
{
	return (count_startable(batch) > 1 ? batch->waiting->prev : batch->waiting)->failed_on;
}

static void dispatch(struct batch *batch)
{
	struct pilot *pilot, *next;
	struct line *line;
	u64 placing;

	DL_FOREACH_SAFE(batch->pilots, pilot, next) {
		if (pilot->stage == PILOT_BUSY)
			continue;
		line = pilot->stage == PILOT_IDLE && !pilot_is_expired(pilot) ? line_for(pilot) :
										NULL;
		if (line)
			line_start(batch, line, &pilot);
		else if (pilot->stage == PILOT_IDLE || !count_startable(batch))
			pilot_close(pilot);
	}
	placing = min(max(batch->busy_count, PLACING_MIN), PLACING_MAX);
	placing = min(placing, count_startable(batch));
	while (batch->pilot_count - batch->busy_count < placing &&
	       batch->pilot_count < batch->jobs_max && refusals_allow_retry(&batch->refusals))
		pilot_open(batch, NULL, node_to_avoid(batch), NULL);
}

static void refused(struct pilot *pilot, int err, const char *why)
{
	struct batch *batch = pilot->batch;

	refusals_add(&batch->refusals, err, batch->has_run);
	if (refusals_are_final(&batch->refusals) && !batch->busy_count)
		batch_fail(batch, err, "%s", why);
}

const struct dispatcher delay_dispatcher = { .dispatch = dispatch, .refused = refused };
