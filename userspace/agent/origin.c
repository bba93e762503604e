// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin.h"

#include "base/program.h"

#define VERDICT_PATIENCE_NS (3 * NSEC_PER_SEC)
#define START_AGAIN_NS NSEC_PER_SEC
#define START_AGAIN_SLOWEST_NS (4 * NSEC_PER_SEC)

struct submitted {
	u64 id;
	struct origin *origin;
	struct client *client;
	struct constraints constraints;
	struct placement placement;
	/* Until it has started. */
	ProtobufCBinaryData command;

	enum {
		WAITING,
		OFFERED,
		STARTING,
		RUNNING
	} stage;
	/* Unless it is waiting. */
	struct member *node;
	bool found_overloaded;
	u64 started_ns;
	struct watch timeout, lease;
	u64 start_again_ns;
	UT_hash_handle hh;
};

static void cancel(struct member *node, u64 job)
{
	Wire__Notice notice = WIRE(notice, .kind = WIRE__NOTICE__KIND__CANCEL, .job = job);

	cluster_tell(node, .notice = &notice);
}

static void job_free(void *context)
{
	struct submitted *job = context;
	struct origin *origin = job->origin;

	if (job->stage != WAITING)
		cancel(job->node, job->id);
	if (job->stage == RUNNING)
		placer_finished(&origin->placer, clock_ns() - job->started_ns);
	placer_withdraw(&origin->placer, &job->placement);
	watch_soon(&origin->decide);

	HASH_DEL(origin->jobs, job);
	watch_stop(&job->lease);
	watch_stop(&job->timeout);
	constraints_exit(&job->constraints);
	free(job->command.data);
	free(job);
}

static void fail(struct submitted *job, int err, const struct error *error)
{
	client_answer(job->client, err, error->text);
	job_free(job);
}

static void wait_for_placer(struct submitted *job)
{
	job->stage = WAITING;
	watch_stop(&job->timeout);
	watch_soon(&job->origin->decide);
}

static void make_offer(struct submitted *job)
{
	struct decision *decision = &job->placement.decision;
	Wire__Offer offer = WIRE(offer, .job = job->id, .user = job->client->user,
				 .force = decision->force);

	job->stage = OFFERED;
	job->node = job->origin->cluster->members[decision->node];
	cluster_tell(job->node, .offer = &offer);
	watch_after(&job->timeout, VERDICT_PATIENCE_NS);
}

static void decide(void *context)
{
	struct origin *origin = context;
	struct placement *placement;
	u64 now_ns = clock_ns(), deadline_ns;
	struct error error;

	while ((placement = placer_next(&origin->placer, now_ns))) {
		struct submitted *job = container_of(placement, struct submitted, placement);

		if (placement->decision.kind == DECISION_OFFER)
			make_offer(job);
		else
			fail(job, constraints_explain(&job->constraints, &error), &error);
	}
	deadline_ns = placer_deadline(&origin->placer);
	if (deadline_ns)
		watch_within(&origin->decide, deadline_ns - now_ns);
}

static void send_start(struct submitted *job)
{
	Wire__Start start = WIRE(start, .job = job->id, .command = job->command,
				 .verify_directory = job->constraints.verify_directory,
				 .origin = job->origin->cluster->self->name);

	job->stage = STARTING;
	cluster_tell(job->node, .start = &start);
	/* It can be megabytes, on a link that is merely slow. */
	job->start_again_ns = min(2 * job->start_again_ns, START_AGAIN_SLOWEST_NS) ?:
										     START_AGAIN_NS;
	watch_after(&job->timeout, job->start_again_ns);
}

static void timed_out(void *context)
{
	struct submitted *job = context;
	u64 silence_ns = member_silence_ns(job->node);
	struct error error;

	if (job->stage == OFFERED) {
		placer_answer(&job->origin->placer, &job->placement, OFFER_REFUSED);
		constraints_exclude(&job->constraints, job->node, "it did not answer");
		wait_for_placer(job);
	} else if (silence_ns >= JOB_LEASE_NS) {
		fail(job,
		     error_set(
			     &error, EHOSTDOWN,
			     "the job is lost: %s has been silent for %llu s; check how far it got before running it again",
			     job->node->name, JOB_LEASE_NS / NSEC_PER_SEC),
		     &error);
	} else if (job->stage == STARTING) {
		send_start(job);
	} else {
		watch_after(&job->timeout, JOB_LEASE_NS - silence_ns);
	}
}

/* The job, if it is with @node. */
static struct submitted *job_at(struct origin *origin, struct member *node, u64 id)
{
	struct submitted *job;

	HASH_FIND(hh, origin->jobs, &id, sizeof(id), job);
	return job && job->stage != WAITING && job->node == node ? job : NULL;
}

static void take_verdict(struct origin *origin, struct member *from, const Wire__Verdict *verdict)
{
	struct submitted *job = job_at(origin, from, verdict->job);
	enum offer_outcome outcome = !verdict->admitted	  ? OFFER_REFUSED :
				     verdict->underloaded ? OFFER_ADMITTED :
							    OFFER_FORCED;

	if (!job && verdict->admitted)
		cancel(from, verdict->job);
	if (!job || job->stage != OFFERED)
		return;

	job->found_overloaded = !verdict->underloaded;
	if (!verdict->admitted && job->placement.decision.force)
		constraints_exclude(&job->constraints, from, "it takes no jobs");
	if (placer_answer(&origin->placer, &job->placement, outcome))
		send_start(job);
	else
		wait_for_placer(job);
	watch_soon(&origin->decide);
}

static void job_started(struct submitted *job)
{
	Wire__Notice notice = WIRE(notice, .kind = WIRE__NOTICE__KIND__STARTED, .job = job->id,
				   .node = job->node->name,
				   .text = (char *)job->placement.decision.reason);
	struct error warning;

	if (job->found_overloaded && constraints_kept_local(&job->constraints, &warning))
		notice.warning = warning.text;
	link_tell(job->client->link, .notice = &notice);
	job->stage = RUNNING;
	job->started_ns = clock_ns();
	free(job->command.data);
	job->command.data = NULL;
}

static void take_notice(struct origin *origin, struct member *from, const Wire__Notice *notice)
{
	struct submitted *job = job_at(origin, from, notice->job);
	struct error error;

	if (!job || job->stage == OFFERED)
		return;
	if (notice->kind == WIRE__NOTICE__KIND__GONE) {
		fail(job,
		     error_set(
			     &error, ESRCH,
			     "the job is lost: its supervisor on %s has gone; check how far it got before running it again",
			     from->name),
		     &error);
	} else if (notice->kind == WIRE__NOTICE__KIND__STARTED && job->stage == STARTING) {
		job_started(job);
	} else if (notice->kind == WIRE__NOTICE__KIND__DECLINED && job->stage == STARTING) {
		constraints_exclude(&job->constraints, from, notice->text);
		placer_submit(&origin->placer, &job->placement, clock_ns());
		wait_for_placer(job);
	}
}

void origin_receive(struct origin *origin, struct member *from, Wire__Peer *message)
{
	struct submitted *job;

	if (message->verdict) {
		take_verdict(origin, from, message->verdict);
	} else if (message->notice) {
		take_notice(origin, from, message->notice);
	} else if (message->output) {
		job = job_at(origin, from, message->output->job);
		if (!job)
			cancel(from, message->output->job);
		else if (job->stage == RUNNING)
			link_tell(job->client->link, .relay = message->output);
	}
}

static void client_spoke(void *context, Wire__Local *message)
{
	struct submitted *job = context;
	Wire__Relay relay;

	if (!message->relay || job->stage != RUNNING)
		return;
	relay = wire_vet_relay(message->relay, job->id);
	cluster_tell(job->node, .input = &relay);
}

static void renew_lease(void *context)
{
	Wire__Notice notice = WIRE(notice, .kind = WIRE__NOTICE__KIND__LEASE,
				   .lease_ms = JOB_LEASE_NS / NSEC_PER_MSEC);
	struct submitted *job = context;

	link_tell(job->client->link, .notice = &notice);
	watch_after(&job->lease, JOB_LEASE_RENEWAL_NS);
}

static int check_run(const struct client *client, const Wire__Run *run, struct error *error)
{
	if (!*client->user)
		return error_set(error, EPERM, "uid %u has no account, and jobs run by user name",
				 client->uid);
	if (!run->wishes || !run->command.len)
		return error_set(error, EINVAL, "the request is incomplete");
	if (run->command.len > WIRE_COMMAND_MAX)
		return error_set(error, E2BIG, "the arguments and environment exceed %u MiB",
				 WIRE_COMMAND_MAX >> 20);
	return 0;
}

void origin_submit(struct origin *origin, struct client *client, const Wire__Run *run)
{
	static const struct link_ops client_ops = { client_spoke, job_free };
	struct submitted *job = allocate(struct submitted);
	struct error error;
	int err = check_run(client, run, &error) ?:
			  constraints_init(&job->constraints, run->wishes, origin->cluster,
					   origin->config, &error);

	if (err) {
		client_answer(client, err, error.text);
		free(job);
		return;
	}
	job->id = random_u64();
	job->origin = origin;
	job->client = client;
	job->placement = constraints_placement(&job->constraints);
	job->command = (ProtobufCBinaryData){ run->command.len, must(malloc(run->command.len)) };
	memcpy(job->command.data, run->command.data, run->command.len);
	watch_timer(&job->timeout, origin->cluster->loop, timed_out, job);
	watch_timer(&job->lease, origin->cluster->loop, renew_lease, job);
	watch_after(&job->lease, JOB_LEASE_RENEWAL_NS);
	HASH_ADD(hh, origin->jobs, id, sizeof(job->id), job);
	client->ops = &client_ops;
	client->context = job;

	origin->placer.hold_limit_ns = origin->config->hold_ms * NSEC_PER_MSEC;
	placer_submit(&origin->placer, &job->placement, clock_ns());
	wait_for_placer(job);
}

void origin_member_changed(struct origin *origin, const struct member *member)
{
	placer_update(&origin->placer, member->index, member->name,
		      (struct node_view){
			      .available = member->up && member->status.takes_jobs,
			      .underloaded = member->status.state == LOADSHARE_UNDERLOADED,
			      .cpus = member->status.cpus,
			      .backlog = member->status.backlog,
		      });
	if (origin->jobs)
		watch_soon(&origin->decide);
}

void origin_init(struct origin *origin, struct cluster *cluster, const struct config *config)
{
	*origin = (struct origin){ cluster, config };
	placer_init(&origin->placer, random_u64(), config->hold_ms * NSEC_PER_MSEC);
	watch_timer(&origin->decide, cluster->loop, decide, origin);
}

void origin_exit(struct origin *origin)
{
	watch_stop(&origin->decide);
	placer_exit(&origin->placer);
}
