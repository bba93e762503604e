// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A pilot job runs a batch's commands one after another. It is placed, admitted and supervised like
 * any other job, and is sent a command only once it has its CPU. A command that fails ends it.
 */
#include <errno.h>

#include "batch/batch.h"

#define RETRY_NS NSEC_PER_SEC
/* Refusals that are further apart than this are not counted together. */
#define REFUSAL_GAP_NS (5 * NSEC_PER_SEC)
/* As long as a running job outlives its agent. */
#define REFUSAL_TIMEOUT_NS (25 * NSEC_PER_SEC)

int pilot_prepare_spec(struct loadshare_job *job, const char *name, bool one_stream)
{
	Wire__Descriptor descriptors[] = {
		WIRE(descriptor),
		WIRE(descriptor, .number = 1, .kind = WIRE__DESCRIPTOR__KIND__OUTPUT,
		     .stream = STREAM_FIRST_PIPE),
		WIRE(descriptor, .number = 2, .kind = WIRE__DESCRIPTOR__KIND__OUTPUT,
		     .stream = STREAM_FIRST_PIPE + !one_stream),
	};
	Wire__Descriptor *pointers[] = { &descriptors[0], &descriptors[1], &descriptors[2] };
	Wire__Command command = WIRE(command, .pilot = true, .descriptors = pointers,
				     .n_descriptors = ARRAY_SIZE(pointers));
	int err = job_set_directory(job);

	if (err)
		return err;
	job->resources.cpus = job->resources.cpus ?: 1;
	job->constraints.in_batch = true;
	job->constraints.prefers_automaton = !job->constraints.policy;
	job->constraints.policy = job->constraints.policy ?: must(strdup("delay"));
	summarize_command((char *[]){ "lsctl", "batch", (char *)name, NULL }, job->summary);
	copy_text(job->name, "batch");
	job->spec.command = caller_pack_command(command, &job->directory);
	must(job->spec.command.data);
	return 0;
}

static void store_output(struct pilot *pilot, const Wire__Event *event)
{
	struct printer *printer = &pilot->batch->printer;
	int err = printer_store(printer, &pilot->extents, event->stream != STREAM_FIRST_PIPE,
				event->data.data, event->data.len);

	if (err) {
		pilot->has_lost_output = true;
		batch_fail(pilot->batch, err, "cannot keep output in %s: %m; set TMPDIR",
			   printer->path);
	}
	streams_return_credit(&pilot->job->streams, event);
}

/* The job's channel calls this, so anything that may close the pilot is left to .changed. */
static void pilot_receive(void *context, const Wire__Event *event)
{
	struct pilot *pilot = context;
	bool is_exit = event->kind == WIRE__EVENT__KIND__EXIT;

	if (event->kind == WIRE__EVENT__KIND__DATA && pilot->stage == PILOT_BUSY)
		store_output(pilot, event);
	if (!is_exit && event->kind != WIRE__EVENT__KIND__DONE)
		return;
	pilot->has_exited |= is_exit;
	watch_soon(&pilot->changed);
	if (!event->elapsed_ns || pilot->stage != PILOT_BUSY)
		return;
	pilot->has_result = true;
	pilot->result.status = event->cut_short ? -1 : (int)event->number & 0xffff;
	pilot->result.has_failed = is_exit;
	pilot->result.seconds = (double)event->elapsed_ns / NSEC_PER_SEC;
	format_into(pilot->result.note, "%.*s", (int)event->data.len,
		    event->data.len ? (char *)event->data.data : "");
}

/* Returns the node that the batch's scheduler suggests, or NULL. */
static char *ask_scheduler(struct pilot *pilot)
{
	struct loadshare_job *template = pilot->batch->job;
	const char *warning;

	template->consult_scheduler(template);
	warning = loadshare_job_fact(template, LOADSHARE_FACT_WARNING);
	job_set_fact(pilot->job, LOADSHARE_FACT_WARNING, warning);
	/* A scheduler that has failed once is not asked again. */
	if (*warning)
		replace_text(template->handle, &template->scheduler, NULL);
	return template->constraints.suggestion;
}

void pilot_open(struct batch *batch, const char *node, const char *avoid, struct pilot **owner)
{
	Wire__Constraints constraints = batch->job->constraints;
	Wire__JobSpec spec = batch->job->spec;
	Wire__Local request = WIRE(local);
	struct pilot *pilot = allocate(struct pilot);
	struct loadshare_job *job = must(loadshare_job_new(&pilot->handle));

	*pilot = (struct pilot){ .batch = batch, .job = job, .owner = owner };
	pilot->since_ns = clock_ns();
	pilot->handle.socket = batch->job->handle->socket;
	if (owner)
		*owner = pilot;
	DL_APPEND(batch->pilots, pilot);
	batch->pilot_count++;
	watch_timer(&pilot->changed, batch->loop, batch->pilot_changed, pilot);

	spec.constraints = &constraints;
	copy_text(pilot->avoided, avoid ?: "");
	constraints.avoid = pilot->avoided;
	constraints.planned = node && !constraints.node;
	constraints.node = constraints.node ?: (char *)node;
	constraints.suggestion = batch->job->scheduler && !node ? ask_scheduler(pilot) : NULL;
	job->stage = STAGE_PLACING;
	job->listener = pilot_receive;
	job->context = pilot;
	job->session = (struct session){ .loop = batch->loop, .on_finish = &pilot->changed };
	*(batch->job->has_new_option ? &request.new_spec : &request.spec) = &spec;
	/* A missing socket gives ENOENT, which from an agent would mean a permanent refusal. */
	if (session_open(&job->session, &pilot->handle, &request, &attach_link_ops, job))
		session_finish(&job->session, -ECONNREFUSED);
}

void pilot_close(struct pilot *pilot)
{
	if (pilot->owner)
		*pilot->owner = NULL;
	DL_DELETE(pilot->batch->pilots, pilot);
	pilot->batch->pilot_count--;
	loadshare_job_free(pilot->job);
	watch_stop(&pilot->changed);
	free(pilot);
}

void pilot_run(struct pilot *pilot, struct line *line, u32 rank)
{
	/* Not every shell knows "--", so only a line that looks like an option gets it. */
	bool needs_dashes = strchr("-+", *line->text);
	char *arguments[] = { (char *)pilot->batch->shell.program, "-c",
			      needs_dashes ? "--" : line->text, line->text };
	char variables[2][32], *environment[] = { variables[0], variables[1] };
	Wire__Command next = WIRE(command, .arguments = arguments, .n_arguments = 3 + needs_dashes,
				  .environment = environment,
				  .n_environment = line->width > 1 ? ARRAY_SIZE(environment) : 0);
	ProtobufCBinaryData packed;

	format_into(variables[0], "LOADSHARE_RANK=%u", rank);
	format_into(variables[1], "LOADSHARE_SIZE=%u", line->width);
	packed = wire_pack(&next.base);
	must(packed.data);
	pilot->line = line;
	pilot->stage = PILOT_BUSY;
	pilot->is_used = true;
	channel_tell(&pilot->job->channel, NEXT, .data = packed);
	free(packed.data);
}

bool pilot_is_expired(const struct pilot *pilot)
{
	return pilot->stage == PILOT_IDLE && pilot->is_used &&
	       clock_ns() - pilot->since_ns > PILOT_SLICE_NS;
}

static bool are_recent(const struct refusals *refusals)
{
	return refusals->last_ns && clock_ns() - refusals->last_ns < REFUSAL_GAP_NS;
}

/* Where a pilot has run before, the agent may be restarting, or a node be about to come back. */
void refusals_add(struct refusals *refusals, int err, bool has_run)
{
	refusals->since_ns = are_recent(refusals) ? refusals->since_ns : clock_ns();
	refusals->last_ns = clock_ns();
	refusals->is_permanent = !has_run && err != -EAGAIN && err != -ECONNRESET;
}

bool refusals_allow_retry(const struct refusals *refusals)
{
	return !refusals->last_ns || clock_ns() - refusals->last_ns >= RETRY_NS;
}

bool refusals_are_final(const struct refusals *refusals)
{
	return are_recent(refusals) &&
	       (refusals->is_permanent ||
		refusals->last_ns - refusals->since_ns >= REFUSAL_TIMEOUT_NS);
}
