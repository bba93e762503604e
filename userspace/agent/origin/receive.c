// SPDX-License-Identifier: GPL-2.0-or-later
/* What an origin does with other nodes' messages about its jobs. */
#include "agent/origin/send.h"

static void count_admission(struct origin_job *job)
{
	struct origin_counters *counters = &job->origin->counters;
	u64 wait_ns = clock_ns() - job->waiting_since_ns;
	unsigned int bucket = 0;

	if (job->node == job->origin->cluster->self)
		counters->placed_here++;
	else
		counters->placed_elsewhere++;
	for (u64 most_ns = WAIT_FIRST_BUCKET_NS; wait_ns > most_ns && bucket < WAIT_BUCKETS - 1;
	     most_ns *= 10)
		bucket++;
	counters->waits[bucket]++;
	counters->waited_us += wait_ns / NSEC_PER_USEC;
}

static void receive_admission(struct origin_job *job, const Wire__OfferReply *reply)
{
	placer_answer(&job->origin->placer, &job->placement,
		      reply->underloaded ? OFFER_ADMITTED : OFFER_FORCED, clock_ns());
	if (reply->underloaded && member_is_distant(job->node))
		peer_scan_refund(&job->origin->peer_scan);
	count_admission(job);
	job->waiting_since_ns = 0;
	job->was_overloaded = !reply->underloaded;
	job->entry.exec_journal = reply->position ? reply->position->journal : 0;
	job->entry.exec_serial = reply->position ? reply->position->serial : 0;
	origin_job_transition(job, ORIGIN_STARTING);
}

static void receive_offer_reply(struct origin_job *job, const Wire__OfferReply *reply)
{
	if (reply->kind == WIRE__OFFER_REPLY__KIND__ADMITTED) {
		receive_admission(job, reply);
	} else if (reply->kind == WIRE__OFFER_REPLY__KIND__BUSY && !job->placement.decision.force) {
		placer_answer(&job->origin->placer, &job->placement, OFFER_REFUSED, clock_ns());
		origin_job_transition(job, ORIGIN_PLACING);
	} else {
		/* These replies say nothing of the node's load, so the policy learns nothing. */
		if (reply->kind == WIRE__OFFER_REPLY__KIND__NEVER)
			constraints_exclude(&job->constraints, job->node, reply->why);
		else
			queue_note_full(&job->queued, job->node->index,
					reply->epoch ?: job->node->status.epoch);
		origin_job_transition(job, ORIGIN_QUEUED);
	}
}

static void receive_advice(struct origin_job *job, const Wire__Advice *advice)
{
	const struct member *node = cluster_find(job->origin->cluster, advice->node);

	placer_take_advice(&job->origin->placer, &job->placement,
			   node ? node->index : PLACER_NOWHERE);
	origin_job_transition(job, ORIGIN_PLACING);
}

/* The job has not run. A node that gives no reason may be offered it again. */
static void receive_decline(struct origin_job *job, const char *why)
{
	if (job->entry.killing) {
		job->entry.record.node = "";
		origin_job_finish(job, JOB_KILLED, 0, job->entry.record.note);
		return;
	}
	if (*why)
		constraints_exclude(&job->constraints, job->node, why);
	origin_job_transition(job, ORIGIN_QUEUED);
}

static u64 length_of(const Wire__Record *report)
{
	u64 length_ms = report->ended_ms - min(report->ended_ms, report->started_ms);

	return min(length_ms, TIME_MAX_MS) * NSEC_PER_MSEC;
}

static void receive_report(struct origin_job *job, const Wire__Record *report)
{
	Wire__Record *record = &job->entry.record;

	if (job->spec->is_requeuing && job_is_terminal(report->state) &&
	    !job_has_result(report->state)) {
		job->spec->is_requeuing = job->entry.killing = false;
		job->spec->restarts++;
		origin_job_transition(job, ORIGIN_QUEUED);
	} else if (report->state == JOB_LOST) {
		origin_job_lose(job, report->note);
	} else if (report->state == JOB_UNSTARTED) {
		receive_decline(job, report->note);
	} else if (job_has_result(report->state)) {
		record->status = report->status;
		record->cpu_us = report->cpu_us;
		record->peak_memory = report->peak_memory;
		if (!job->entry.killing && !job->spec->parallel)
			learning_add_outcome(&job->origin->learning, &job->placement, report,
					     length_of(report), job->queued.demand.limit_ns);
		/* A warning about the user's scheduler stays, unless there is another note. */
		origin_job_finish(job, report->state, 0,
				  *report->note || !job->warning ? report->note : record->note);
	}
}

/* The job has been queued for a retry, which it does not need if its lost attempt has a result. */
static void receive_late_report(struct origin_job *job, const Wire__Record *report)
{
	Wire__Record *record = &job->entry.record;

	if (job_has_result(report->state)) {
		record->node = job->silent_node->name;
		record->started_ms = report->started_ms;
		record->retries++;
		job->spec->restarts--;
		receive_report(job, report);
		return;
	}
	job->silent_node = NULL;
	if (job->state == ORIGIN_INQUIRING)
		origin_job_transition(job, ORIGIN_QUEUED);
}

static void receive_gone(struct origin_job *job)
{
	const struct cluster *cluster = job->origin->cluster;
	u64 lease_ns = job->origin->config->lease_s * NSEC_PER_SEC;
	u64 pause_ns = cluster_last_pause_ns(cluster);
	char why[TEXT_SIZE];

	if (pause_ns + LEASE_MARGIN_MS * NSEC_PER_MSEC >= lease_ns &&
	    cluster_listened_ns(cluster) <= min(lease_ns, clock_ns() - job->started_ns))
		format_into(why, "%s gave it up while %s was asleep or stopped for %llu s",
			    job->node->name, cluster->self->name, pause_ns / NSEC_PER_SEC);
	else
		format_into(why, "its supervisor on %s has gone", job->node->name);
	origin_job_lose(job, why);
}

static void receive_for_attached(struct origin_job *job, const Wire__JobMsg *msg)
{
	if (msg->output && job->state == ORIGIN_RUNNING) {
		send_output(job, msg->output);
	} else if (is_notice(msg->notice, GONE)) {
		receive_gone(job);
	} else if (is_notice(msg->notice, STARTED) && job->state == ORIGIN_STARTING) {
		origin_job_transition(job, ORIGIN_RUNNING);
		send_started(job);
	} else if (is_notice(msg->notice, DECLINED) && job->state == ORIGIN_STARTING) {
		receive_decline(job, msg->notice->text);
	}
}

static void receive_for_job(struct origin_job *job, const Wire__JobMsg *msg)
{
	if (job->state == ORIGIN_OFFERED) {
		if (msg->advice && job->placement.decision.kind == DECISION_ASK)
			receive_advice(job, msg->advice);
		else if (msg->offer_reply && job->placement.decision.kind == DECISION_OFFER)
			receive_offer_reply(job, msg->offer_reply);
	} else if (job->spec->part_of) {
		if (msg->offer_reply && msg->offer_reply->kind != WIRE__OFFER_REPLY__KIND__ADMITTED)
			origin_job_transition(job, ORIGIN_QUEUED);
	} else if (!job->spec->detached) {
		receive_for_attached(job, msg);
	} else if (msg->report) {
		receive_report(job, msg->report);
	}
}

static void answer_question(struct origin *origin, struct member *from, const Wire__JobMsg *msg)
{
	unsigned int node = msg->question->coordinator ? placer_advise(&origin->placer) :
							 PLACER_NOWHERE;
	Wire__Advice advice = WIRE(advice);

	if (node != PLACER_NOWHERE)
		advice.node = origin->cluster->members[node]->name;
	job_msg_reply(msg, from, .advice = &advice);
}

/* Lets the node prune a finished attempt, unless we still need its report. */
static void acknowledge_report(struct origin *origin, struct member *from, const Wire__JobMsg *msg)
{
	const struct origin_job *job = origin_job_find(origin, msg->job, msg->user);

	if (!from->profile.features || !job_is_terminal(msg->report->state))
		return;
	if (!job || job->entry.record.attempt != msg->attempt ||
	    !(job->is_dirty || job->silent_node || origin_job_is_admitted(job)))
		job_msg_reply(msg, from, .notice = NOTICE(RECORDED));
}

void origin_receive(struct origin *origin, struct member *from, const Wire__JobMsg *msg)
{
	struct origin_job *job = origin_job_find(origin, msg->job, msg->user);
	bool admits = msg->offer_reply &&
		      msg->offer_reply->kind == WIRE__OFFER_REPLY__KIND__ADMITTED;
	/* It may come from the job's own node, under a new name that we have yet to learn of. */
	bool is_wanted = job && origin_job_is_admitted(job) && job->attempt == msg->attempt;

	if (msg->allowance && msg->allowance->n_wanted)
		allocator_receive(&origin->allocator, from, msg);
	else if (msg->allowance)
		allowances_receive(&origin->allowances, from, msg);
	else if (msg->question)
		answer_question(origin, from, msg);
	else if (job && msg->report && job->silent_node == from &&
		 job->entry.record.attempt == msg->attempt && !origin_job_is_terminal(job) &&
		 !job->entry.heir)
		receive_late_report(job, msg->report);
	else if (job && job->node == from && job->attempt == msg->attempt)
		receive_for_job(job, msg);
	else if (admits ||
		 (msg->output && !is_wanted && clock_ns() - origin->since_ns > ADOPTION_NS))
		/* The node holds an attempt that we have given up, or never knew. */
		job_msg_reply(msg, from, .notice = NOTICE(CANCEL));
	if (msg->report)
		acknowledge_report(origin, from, msg);
}
