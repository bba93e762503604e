// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Delay scheduling: a few lanes always wait at the agent for a free CPU, and the next line goes to
 * whichever lane is ready first. No line is tied to a node before it can start.
 */
#include <utlist.h>

#include "batch/batch.h"

/* As many wait as run, so that a large cluster fills in a few round trips. */
#define PLACING_MIN 4U
#define PLACING_MAX 64U

/* The first line may be the very one that all the output waits for. */
static u64 count_startable(const struct batch *batch)
{
	const struct line *first = batch->waiting;

	if (printer_is_behind(&batch->printer))
		return first && (first->started_ns || first->output == batch->printer.outputs);
	return batch->waiting_count;
}

static void dispatch(struct batch *batch)
{
	struct worker *worker, *next;
	u64 placing;

	DL_FOREACH_SAFE(batch->workers, worker, next) {
		if (worker->lane.stage == LANE_BUSY)
			continue;
		if (!count_startable(batch) || worker_is_spent(worker))
			worker_close(worker);
		else if (worker->lane.stage == LANE_IDLE)
			line_start(batch, batch->waiting, &worker);
	}
	placing = min(max(batch->busy_count, PLACING_MIN), PLACING_MAX);
	placing = min(placing, count_startable(batch));
	while (batch->worker_count - batch->busy_count < placing &&
	       batch->worker_count < batch->jobs_max && trouble_allows_retry(&batch->trouble))
		worker_open(batch, NULL, NULL);
}

static void refused(struct worker *worker, int err, const char *why)
{
	struct batch *batch = worker->batch;

	trouble_note(&batch->trouble, err, batch->has_run);
	if (trouble_is_hopeless(&batch->trouble) && !batch->busy_count)
		batch_stop(batch, err, why);
}

const struct dispatcher delay_dispatcher = { dispatch, refused };
