// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes in a client's job, and serves that client. */
#include "agent/origin/job.h"
#include "base/program.h"
#include "job/record.h"
#include "job/spec.h"

#define CANNOT_KEEP "this node cannot keep the job: "

/* This is only the client's word, which can mislead placement no more than its jobs could. */
static void receive_outcome(struct origin_job *job, const Wire__Notice *notice)
{
	learning_add_outcome(&job->origin->learning, &job->placement, notice->record,
			     notice->elapsed_ns,
			     job->spec->constraints->resources->time_ms * NSEC_PER_MSEC);
	/* A pilot job goes on until a command fails. */
	if (notice->record->status || !job->spec->constraints->in_batch)
		placer_withdraw(&job->origin->placer, &job->placement);
}

static void client_receive(void *context, Wire__Local *message)
{
	struct origin_job *job = context;
	Wire__Relay relay;

	job->client_heard_ns = clock_ns();
	if (job->state != ORIGIN_RUNNING)
		return;
	if (is_notice(message->notice, FINISHED) && message->notice->record)
		receive_outcome(job, message->notice);
	if (!message->relay)
		return;
	relay = wire_sanitize_relay(message->relay);
	job_msg_about(job, job->node, .input = &relay);
}

/* This is how an attached job normally finishes. Only its client knows the real result. */
static void client_closed(void *context)
{
	struct origin_job *job = context;

	job->client = NULL;
	if (!job->spec->detached)
		origin_job_finish(job, JOB_DONE, 0, "");
}

struct origin_job *origin_job_for_client(struct origin *origin, struct client *client,
					 Wire__JobSpec *spec, u64 id)
{
	static const struct link_ops ops = { .receive = client_receive, .closed = client_closed };
	struct journal_entry entry = { .record = spec_to_record(spec) };
	struct origin_job *job;

	entry.record.job = id;
	entry.record.user = client->user;
	entry.record.retries = spec->detached ? spec->retries : 0;
	entry.record.submitted_ms = wall_clock_ms();
	job = origin_job_new(origin, spec, &entry);
	job->client = client;
	client->ops = &ops;
	client->context = job;
	return job;
}

void origin_job_enqueue(struct origin_job *job)
{
	if (job->entry.killing)
		origin_job_finish(job, JOB_KILLED, 0, job->entry.record.note);
	else
		origin_job_transition(job, ORIGIN_QUEUED);
}

static void submission_flushed(void *context, int err)
{
	struct origin_job *job = context;
	char warning[TEXT_SIZE] = "";
	uint64_t id = job->key.id;
	struct error error;

	if (err) {
		error_set(&error, -err, CANNOT_KEEP "its journal failed: %m");
		journal_remove(job->origin->journal, job->entry.serial);
		job->entry.serial = 0;
		origin_job_finish(job, JOB_FAILED, err, error.text);
		return;
	}
	constraints_warn_if_confined(&job->constraints, warning);
	if (job->client)
		client_reply(job->client, &(Wire__Answer)WIRE(answer, .n_jobs = 1, .jobs = &id,
							      .text = warning));
	job->client = NULL;
	job->origin->counters.submitted++;
	origin_job_enqueue(job);
}

static int store(struct origin_job *job, ProtobufCBinaryData command, struct error *error)
{
	struct journal *journal = job->origin->journal;
	Wire__JobSpec whole = *job->spec;
	int err;

	whole.command = command;
	err = journal_add(journal, &job->entry, &whole.base, error);
	return err ? error_prefix(error, err, CANNOT_KEEP) : 0;
}

static int check_spec(const struct origin *origin, Wire__JobSpec spec, struct error *error)
{
	int err;

	if (!spec.command.len || strlen(spec.summary) >= SUMMARY_SIZE ||
	    spec.retries > RETRIES_MAX || strlen(spec.name) >= JOB_NAME_SIZE || spec.is_task ||
	    spec.array)
		return error_set(error, EINVAL, "the request is garbled");
	if (spec.command.len > WIRE_COMMAND_MAX)
		return error_set(error, E2BIG, "the arguments and environment exceed %u MiB",
				 WIRE_COMMAND_MAX >> 20);
	err = constraints_validate(spec.constraints, origin->cluster, error);
	spec.command.len = 0;
	if (!err && wire__job_spec__get_packed_size(&spec) > SPEC_SIZE_MAX)
		return error_set(error, E2BIG, "the job's options exceed %d bytes", SPEC_SIZE_MAX);
	return err;
}

static int choose_id(struct origin *origin, const Wire__JobSpec *spec, u64 *id, struct error *error)
{
	int err;

	*id = job_id_from_bits(random_u64());
	if (!spec->detached)
		return 0;
	err = journal_check_room(origin->journal, error) ?:
							   numbers_take(&origin->numbers, id, error);
	return err ? error_prefix(error, err, CANNOT_KEEP) : 0;
}

int handle_submit(void *part, struct request *request)
{
	Wire__JobSpec spec = *(const Wire__JobSpec *)request->args;
	struct error *error = &request->error;
	struct origin *origin = part;
	struct origin_job *job;
	Wire__JobSpec *kept;
	u64 id;
	int err;

	spec.group = request->client->group;
	err = check_spec(origin, spec, error) ?:
		      origin_check_limits(origin, request->user, &spec, error);
	err = err ?: choose_id(origin, &spec, &id, error);
	if (err)
		return err;
	kept = must(spec_copy(&spec));
	/* A detached job always waits for a CPU of its own. */
	if (spec.detached && !kept->constraints->resources->cpus)
		kept->constraints->resources->cpus = 1;
	job = origin_job_for_client(origin, request->client, kept, id);
	job->command.len = spec.command.len;

	err = origin_check_placeable(job, error);
	if (!err && spec.detached)
		err = store(job, spec.command, error);
	if (err) {
		origin_job_finish(job, JOB_FAILED, err, error->text);
	} else if (spec.detached) {
		flusher_wait(&origin->journal->flusher, &job->flush, submission_flushed, job);
	} else {
		job->command.data = memcpy(must(malloc(spec.command.len)), spec.command.data,
					   spec.command.len);
		origin->counters.submitted++;
		origin_job_enqueue(job);
	}
	return -EINPROGRESS;
}
