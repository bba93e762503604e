// SPDX-License-Identifier: GPL-2.0-or-later
/* A batch's lanes, and what follows from their news. */
#include <errno.h>
#include <utlist.h>

#include "base/program.h"
#include "batch/batch.h"

/* After this a lane takes no more lines, and other users get their turn at its CPU. */
#define TURN_NS (2 * NSEC_PER_SEC)
#define RETRY_NS NSEC_PER_SEC
#define TROUBLE_GAP_NS (5 * NSEC_PER_SEC)
/* As long as a running job outlasts its agent. */
#define PATIENCE_NS (25 * NSEC_PER_SEC)

#define worker_of(lane) container_of(lane, struct worker, lane)

void worker_open(struct batch *batch, const char *node, struct worker **seat)
{
	struct worker *worker = allocate(struct worker);

	worker->batch = batch;
	worker->seat = seat;
	if (seat)
		*seat = worker;
	DL_APPEND(batch->workers, worker);
	batch->worker_count++;
	lane_open(&worker->lane, &batch->request, node);
}

void worker_close(struct worker *worker)
{
	struct batch *batch = worker->batch;

	if (worker->line)
		line_end_portion(worker, NULL);
	if (worker->seat)
		*worker->seat = NULL;
	DL_DELETE(batch->workers, worker);
	batch->worker_count--;
	lane_close(&worker->lane);
	free(worker);
}

bool worker_is_spent(const struct worker *worker)
{
	return worker->lane.stage == LANE_IDLE && worker->lane.is_used &&
	       clock_ns() - worker->lane.since_ns > TURN_NS;
}

static void take_output(struct lane *lane, u32 stream, ProtobufCBinaryData data)
{
	struct worker *worker = worker_of(lane);
	struct batch *batch = worker->batch;
	int err = printer_store(&batch->printer, &worker->pieces, stream, data.data, data.len);
	struct error why;

	if (!err)
		return;
	worker->has_lost_output = true;
	batch_stop(batch,
		   error_set(&why, -err, "cannot keep output in %s: %m; set TMPDIR",
			     batch->printer.path),
		   why.text);
}

static void end_portion(struct worker *worker, const struct ending *ending)
{
	static const struct ending cut_short = { -1, true,
						 .note = { "some of its output was lost" } };

	if (worker->line)
		line_end_portion(worker, worker->has_lost_output ? &cut_short : ending);
	watch_soon(&worker->batch->changed);
}

static void take_ready(struct lane *lane, const struct ending *ending)
{
	const char *warning = lane_fact(lane, LOADSHARE_FACT_WARNING);
	struct worker *worker = worker_of(lane);
	struct batch *batch = worker->batch;

	batch->has_run = true;
	if (*warning && !batch->has_warned)
		batch_say(batch, warning);
	batch->has_warned |= *warning != '\0';
	end_portion(worker, ending);
}

static void take_end(struct lane *lane, const struct ending *ending)
{
	end_portion(worker_of(lane), ending);
	worker_close(worker_of(lane));
}

static void take_refusal(struct lane *lane, int err, const char *why)
{
	struct worker *worker = worker_of(lane);
	struct batch *batch = worker->batch;

	if (err == -ECANCELED)
		batch_stop(batch, err, why);
	else
		batch->dispatcher->refused(worker, err, why);
	worker_close(worker);
	watch_soon(&batch->changed);
}

const struct lane_ops worker_ops = { take_output, take_ready, take_end, take_refusal };

static bool is_current(const struct trouble *trouble)
{
	return trouble->last_ns && clock_ns() - trouble->last_ns < TROUBLE_GAP_NS;
}

/* Where a lane has run before, the agent may be restarting, or a node be about to come back. */
void trouble_note(struct trouble *trouble, int err, bool has_run)
{
	trouble->since_ns = is_current(trouble) ? trouble->since_ns : clock_ns();
	trouble->last_ns = clock_ns();
	trouble->is_lasting = !has_run && err != -EAGAIN && err != -ECONNRESET;
}

bool trouble_allows_retry(const struct trouble *trouble)
{
	return !trouble->last_ns || clock_ns() - trouble->last_ns >= RETRY_NS;
}

bool trouble_is_hopeless(const struct trouble *trouble)
{
	return is_current(trouble) &&
	       (trouble->is_lasting || trouble->last_ns - trouble->since_ns >= PATIENCE_NS);
}
