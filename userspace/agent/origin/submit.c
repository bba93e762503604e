// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes in a client's job, and serves that client. */
#include "agent/origin/job.h"
#include "base/program.h"
#include "job/array.h"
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
	entry.is_kept = *spec->notify;
	job = origin_job_new(origin, spec, &entry);
	job->client = client;
	client->ops = &ops;
	client->context = job;
	return job;
}

static void submission_flushed(void *context, int err)
{
	struct origin_job *job = context;
	struct error error;

	if (err) {
		error_set(&error, -err, CANNOT_KEEP "its journal failed: %m");
		journal_remove(job->origin->journal, job->entry.serial);
		job->entry.serial = 0;
		origin_job_finish(job, JOB_FAILED, err, error.text);
		return;
	}
	job->origin->counters.submitted++;
	job->origin->ops->accepted(job->origin->context, job);
}

static int store(struct origin_job *job, const Wire__JobSpec *request, struct error *error)
{
	struct journal *journal = job->origin->journal;
	Wire__JobSpec whole = *job->spec;
	int err;

	whole.command = request->command;
	whole.array = request->array;
	err = journal_add(journal, &job->entry, &whole.base, error);
	return err ? error_prefix(error, err, CANNOT_KEEP) : 0;
}

static bool is_sound(const Wire__JobSpec *spec)
{
	const Wire__Parallel *parallel = spec->parallel;

	return strlen(spec->summary) < SUMMARY_SIZE && strlen(spec->name) < JOB_NAME_SIZE &&
	       spec->retries <= RETRIES_MAX && spec->n_dependencies <= DEPENDENCIES_MAX &&
	       spec->priority <= PRIORITY_MAX && spec->priority >= -PRIORITY_MAX &&
	       (!parallel ||
		(parallel->ranks && parallel->ranks <= GANG_RANKS_MAX && parallel->cpus &&
		 parallel->cpus <= LOADSHARE_CPUS_MAX &&
		 parallel->gpus <= (spec->is_gangless ? GPUS_MAX : 0) &&
		 resources_is_empty(resources_from_wire(spec->constraints->resources))));
}

int origin_check_spec(const struct origin *origin, const char *user, Wire__JobSpec *spec,
		      struct error *error)
{
	int err = is_sound(spec) ? 0 : error_set(error, EINVAL, "the request is garbled");

	err = err ?: constraints_validate(spec->constraints, origin->cluster, error);
	if (!err && wire__job_spec__get_packed_size(spec) > SPEC_SIZE_MAX)
		return error_set(error, E2BIG, "the job's options exceed %d bytes", SPEC_SIZE_MAX);
	err = err ?: limits_apply(&origin->limits, spec, error);
	return err ?: origin_check_limits(origin, user, spec, error);
}

/* Refuses what only an origin may set, and what needs a journal in a job that is attached. */
static int check_request(const Wire__JobSpec *spec, struct error *error)
{
	if (!spec->command.len || !spec->constraints || spec->is_task || spec->part_of ||
	    spec->is_notification || (spec->array && !array_is_valid(spec->array)) ||
	    (spec->step_of && !spec->features) || spec->is_requeuing ||
	    (spec->takes_part_of && (spec->detached || spec->step_of || !spec->features)))
		return error_set(error, EINVAL, "the request is garbled");
	if (spec->command.len > WIRE_COMMAND_MAX)
		return error_set(error, E2BIG, "the arguments and environment exceed %u MiB",
				 WIRE_COMMAND_MAX >> 20);
	if (!spec->detached && (spec->array || spec->n_dependencies || spec->is_held ||
				*spec->notify || spec->parallel))
		return error_set(
			error, EINVAL,
			"an array, a dependency, a hold, a notification or --ranks needs a job that is submitted");
	return 0;
}

static int check_directory(const struct origin_job *job, struct error *error)
{
	const struct cluster *cluster = job->origin->cluster;
	u32 here = 0;

	if (!job->spec->is_gangless || !job->spec->parallel || !job->constraints.stays_on_machine)
		return 0;
	for (unsigned int i = 0; i < cluster->member_count; i++)
		here += member_shares_machine(cluster->members[i]);
	if (here >= job->spec->parallel->ranks)
		return 0;
	return error_set(
		error, EXDEV,
		"a job of several nodes needs a directory that they share; if %s is one, add it to jobs.shared_dirs",
		job->spec->constraints->directory);
}

/* Release 0.1.0 knows only ids of 16 digits. Its clients give a job no name. */
static bool needs_long_id(const struct cluster *cluster, const Wire__JobSpec *spec)
{
	if (spec->features || spec->array)
		return false;
	for (unsigned int i = 1; i < cluster->member_count; i++)
		if (cluster->members[i]->up && !cluster->members[i]->profile.features)
			return true;
	return !*spec->name;
}

static int choose_id(struct origin *origin, const Wire__JobSpec *spec, u64 *id, struct error *error)
{
	int err;

	*id = job_id_from_bits(random_u64());
	if (!spec->detached)
		return 0;
	err = journal_check_room(origin->journal, error);
	if (!err && needs_long_id(origin->cluster, spec))
		*id = numbers_draw_long();
	else if (!err)
		err = numbers_take(&origin->numbers, id, error);
	return err ? error_prefix(error, err, CANNOT_KEEP) : 0;
}

int handle_submit(void *part, struct request *request)
{
	Wire__JobSpec spec = *(const Wire__JobSpec *)request->args;
	struct error *error = &request->error;
	struct origin *origin = part;
	struct origin_job *job;
	Wire__Constraints constraints;
	Wire__JobSpec *kept;
	u64 id;
	int err;

	spec.group = request->client->group;
	/* The name service can be slow, so it is asked only where its answer matters. */
	err = spec.priority ? request_find_rights(request, origin->config) : 0;
	spec.priority_is_global = request->is_admin;
	err = err ?: check_request(&spec, error);
	if (err)
		return err;
	constraints = *spec.constraints;
	constraints.bring = constraints_settle_bring(&constraints, origin->config);
	spec.constraints = &constraints;
	if (constraints.bring)
		spec.features = max(spec.features, (u32)FEATURES);
	kept = must(spec_copy(&spec));
	/* A detached job always waits for a CPU of its own. */
	if (spec.detached && !spec.parallel && !kept->constraints->resources->cpus)
		kept->constraints->resources->cpus = 1;
	err = origin_check_spec(origin, request->user, kept, error) ?:
		      choose_id(origin, kept, &id, error);
	if (err) {
		wire__job_spec__free_unpacked(kept, NULL);
		return err;
	}
	job = origin_job_for_client(origin, request->client, kept, id);
	job->command.len = spec.command.len;

	err = check_directory(job, error) ?: origin_check_placeable(job, error);
	if (!err && spec.detached)
		err = store(job, &spec, error);
	if (err) {
		origin_job_finish(job, JOB_FAILED, err, error->text);
	} else if (spec.detached) {
		flusher_wait(&origin->journal->flusher, &job->flush, submission_flushed, job);
	} else {
		job->command.data = memcpy(must(malloc(spec.command.len)), spec.command.data,
					   spec.command.len);
		origin->counters.submitted++;
		origin_job_enqueue(job);
		if ((spec.step_of || spec.takes_part_of) && job->state == ORIGIN_QUEUED)
			origin_offer_step(job);
	}
	return -EINPROGRESS;
}
