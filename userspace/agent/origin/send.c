// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/send.h"
#include "agent/common/direct_setup.h"

#include "agent/common/demand.h"
#include "agent/origin/delay.h"
#include "agent/origin/reason.h"
#include "job/spec.h"

/* A shorter wait is not mentioned in the reason for a placement. */
#define NOTABLE_WAIT_NS (100 * NSEC_PER_MSEC)
/* A running job's client sends a keepalive every few seconds. */
#define CLIENT_STOPPED_NS (10 * NSEC_PER_SEC)

void send_offer(struct origin_job *job)
{
	const struct placement *placement = &job->placement;
	Wire__Question question = WIRE(question, .coordinator = placement->policy->audience ==
								AUDIENCE_COORDINATOR);
	Wire__Offer offer = spec_to_offer(job->spec);
	struct demand demand = queue_demand_at(&job->origin->queue, &job->queued, job->node->index);
	Wire__Queued queued = demand_to_wire(&demand);

	offer.force = placement->decision.force;
	offer.queued = resources_is_empty(demand.resources) ? NULL : &queued;
	offer.submitted_ms = job->entry.record.submitted_ms;
	if (placement->decision.kind == DECISION_ASK)
		job_msg_about(job, job->node, .question = &question);
	else
		job_msg_about(job, job->node, .offer = &offer);
}

void send_renewal(struct origin_job *job)
{
	Wire__Offer offer = spec_to_offer(job->spec);

	offer.renews = true;
	offer.submitted_ms = job->entry.record.submitted_ms;
	job_msg_about(job, job->node, .offer = &offer);
}

static Wire__JournalPosition inquiry_of(const struct origin_job *job)
{
	return (Wire__JournalPosition)WIRE(journal_position, .journal = job->entry.exec_journal,
					   .serial = job->entry.exec_serial);
}

void send_start(struct origin_job *job, ProtobufCBinaryData command)
{
	Wire__Record *record = &job->entry.record;
	Wire__JournalPosition inquiry = inquiry_of(job);
	Wire__Start start = WIRE(start, .record = record, .command = command,
				 .verify_directory = job->constraints.verify_directory,
				 .verify_program = constraints_verify_program(&job->constraints));

	/* A detached job has to stop when its origin is silent only if it may then be retried. */
	if (!record->detached || (record->retries && job->node != job->origin->cluster->self))
		start.lease_ms = job->origin->config->lease_s * 1000;
	if (constraints_brings_to(&job->constraints, job->node))
		start.bring_timeout_ms = bring_timeout_ms(job->origin->config);
	else if (job->spec->constraints->bring)
		start.verify_directory = true;
	job_msg_about(job, job->node, .start = &start,
		      .inquiry = record->detached ? &inquiry : NULL);
}

void send_inquiry(struct origin_job *job, struct member *node)
{
	Wire__JournalPosition inquiry = inquiry_of(job);
	Wire__Notice *kill = NOTICE(KILL, .text = job->entry.record.note,
				    .temporary = job->spec->is_requeuing);

	job_msg_send(node, job->key.id, job->key.user, job->entry.record.attempt,
		     .inquiry = &inquiry, .notice = job->entry.killing ? kill : NULL);
}

void send_id(struct origin_job *job, const char *warning)
{
	char text[TEXT_SIZE] = "";
	uint64_t id = job->key.id;

	if (!job->client)
		return;
	constraints_warn_if_confined(&job->constraints, text);
	if (job->spec->constraints->bring)
		format_into(text,
			    "the job uses this machine's files, so %s must stay up until it ends",
			    job->origin->cluster->self->name);
	append_into(text, "%s%s", *text && *warning ? "; " : "", warning);
	client_reply(job->client,
		     &(Wire__Answer)WIRE(answer, .n_jobs = 1, .jobs = &id, .text = text));
	job->client = NULL;
}

void send_started(struct origin_job *job)
{
	char reason[TEXT_SIZE], warning[TEXT_SIZE];
	struct host_port address;
	Wire__Notice *notice = NOTICE(STARTED, .record = &job->entry.record, .text = reason,
				      .warning = job->warning,
				      .lease_ms = job->origin->config->lease_s * 1000);

	notice->direct_host = direct_setup_host(job->origin->config, job->node, &address);
	notice->is_same_machine = member_shares_machine(job->node);
	copy_text(reason, job->placement.decision.reason);
	if (job->seemed_free && job->was_overloaded)
		append_into(reason, ", but it had become busy");
	reason_add_figures(job->origin, &job->placement, &job->placement.decision, reason);
	if (job->waited_ns >= NOTABLE_WAIT_NS)
		append_into(reason, "; the job waited %.1f s",
			    (double)job->waited_ns / NSEC_PER_SEC);
	if (job->constraints.first_reason)
		append_into(reason, "; %s", job->constraints.first_reason);
	if (!job->warning && (job->was_overloaded || job->spec->constraints->in_batch) &&
	    constraints_kept_local(&job->constraints, warning))
		notice->warning = warning;
	link_tell(job->client->link, .notice = notice);
}

/* A client may be stopped for days, and its queue must not grow. A lost relay is sent again. */
static bool client_is_stopped(const struct origin_job *job)
{
	return link_backlog(job->client->link) &&
	       clock_ns() - job->client_heard_ns > CLIENT_STOPPED_NS;
}

void send_lease(struct origin_job *job)
{
	char delay[TEXT_SIZE] = "";

	if (client_is_stopped(job))
		return;
	if (job->state != ORIGIN_RUNNING)
		delay_explain(job, delay);
	link_tell(job->client->link,
		  .notice = NOTICE(LEASE, .text = delay,
				   .lease_ms = job->origin->config->lease_s * 1000));
}

void send_output(struct origin_job *job, Wire__Relay *relay)
{
	if (!client_is_stopped(job))
		link_tell(job->client->link, .relay = relay);
}
