// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/job.h"

#include <assert.h>

#include "agent/origin/send.h"
#include "base/program.h"
#include "job/spec.h"

#define SAVE_RETRY_NS NSEC_PER_SEC
#define RESEND_FIRST_NS NSEC_PER_SEC
#define RESEND_SLOWEST_NS (4 * NSEC_PER_SEC)
#define PART_RENEWAL_NS NSEC_PER_SEC

#define TO(state) BIT(ORIGIN_##state)

/* The states that each state can move to. A move to QUEUED may end in BLOCKED instead. */
static const u32 transitions[] = {
	[ORIGIN_NEW] = TO(QUEUED) | TO(RUNNING) | TO(FINISHED),
	[ORIGIN_BLOCKED] = TO(QUEUED) | TO(FINISHED),
	[ORIGIN_QUEUED] = TO(QUEUED) | TO(INQUIRING) | TO(PLACING) | TO(FINISHED),
	[ORIGIN_INQUIRING] = TO(QUEUED) | TO(FINISHED),
	[ORIGIN_PLACING] = TO(QUEUED) | TO(OFFERED) | TO(FINISHED),
	[ORIGIN_OFFERED] = TO(QUEUED) | TO(PLACING) | TO(STARTING) | TO(FINISHED),
	[ORIGIN_STARTING] = TO(QUEUED) | TO(RUNNING) | TO(FINISHED),
	[ORIGIN_RUNNING] = TO(QUEUED) | TO(FINISHED),
	[ORIGIN_FINISHED] = 0,
};

static u64 lease_ns(const struct origin_job *job)
{
	return job->origin->config->lease_s * NSEC_PER_SEC;
}

static void set_note(struct origin_job *job, const char *note)
{
	char *copy = must(strdup(note));

	free(job->entry.record.note);
	job->entry.record.note = copy;
}

static void release_node(struct origin_job *job)
{
	if (job->node)
		member_release(job->node);
	job->node = NULL;
	/* An attached job's lease is also its client's, which lasts while the job waits. */
	if (job->spec->detached)
		watch_stop(&job->lease);
}

/* Until a parallel job runs, its first part counts for it. */
static void update_charge(struct origin_job *job, enum origin_state next)
{
	u32 holding = TO(RUNNING) |
		      (job->spec->parallel ? 0 : TO(PLACING) | TO(OFFERED) | TO(STARTING));
	struct resources full = job->spec->parallel ? limits_charge(job->spec) : job->queued.charge;
	struct resources charge = BIT(next) & holding ? full : (struct resources){};
	struct allowances *allowances = &job->origin->allowances;

	if (resources_equals(charge, job->charge))
		return;
	allowances_count(allowances, job->key.user, job->charge, spec_depth(job->spec), -1);
	allowances_count(allowances, job->key.user, charge, spec_depth(job->spec), 1);
	job->charge = charge;
}

/* Gives up what the present state holds and @next does not. */
static void leave_state(struct origin_job *job, enum origin_state next)
{
	struct origin *origin = job->origin;

	watch_stop(&job->timeout);
	flusher_cancel(&origin->journal->flusher, &job->flush);
	update_charge(job, next);
	if (job->state == ORIGIN_QUEUED)
		queue_take(&origin->queue, &job->queued);
	if (job->state == ORIGIN_BLOCKED)
		origin_count_blocked(job, -1);
	if (!(BIT(next) & (TO(PLACING) | TO(OFFERED) | TO(STARTING) | TO(RUNNING))))
		placer_withdraw(&origin->placer, &job->placement);
	if (!(BIT(next) & (TO(QUEUED) | TO(INQUIRING) | TO(PLACING) | TO(OFFERED))))
		queue_remove(&origin->queue, &job->queued);
	if (next == ORIGIN_STARTING)
		job->silent_node = NULL;
	if (!(BIT(next) & (TO(OFFERED) | TO(STARTING) | TO(RUNNING))))
		release_node(job);
	if (job->state == ORIGIN_OFFERED || next == ORIGIN_FINISHED)
		watch_soon(&origin->schedule);
}

static void update_record(struct origin_job *job, enum origin_state next)
{
	Wire__Record *record = &job->entry.record;

	if (next == ORIGIN_STARTING) {
		record->attempt = job->attempt;
		record->node = job->node->name;
		*job->arbiters = '\0';
		if (record->retries && job->node != job->origin->cluster->self)
			arbiters_choose(job->node, job->arbiters);
	} else if (next == ORIGIN_QUEUED && origin_job_is_admitted(job)) {
		record->state = JOB_QUEUED;
		record->node = "";
		record->started_ms = 0;
	} else if (next == ORIGIN_FINISHED) {
		record->ended_ms = wall_clock_ms();
	} else if (next != ORIGIN_RUNNING) {
		return;
	}
	/* The journal must say that a detached job runs before it can. */
	if (next == (job->spec->detached ? ORIGIN_STARTING : ORIGIN_RUNNING)) {
		record->state = JOB_RUNNING;
		record->started_ms = record->started_ms ?: wall_clock_ms();
	}
	job->is_dirty = job->entry.serial && next != ORIGIN_RUNNING;
}

int origin_job_store(struct origin_job *job, struct error *error)
{
	job->entry.silent_node = job->silent_node ? job->silent_node->name : NULL;
	return journal_update(job->origin->journal, &job->entry, error);
}

static void tell_change(struct origin_job *job)
{
	if (job->spec->detached || job->spec->part_of)
		job->origin->ops->changed(job->origin->context, job);
}

/* Returns false, and sets the timeout to try again, if the journal cannot be written. */
static bool save(struct origin_job *job)
{
	struct error error;

	job->is_dirty = job->is_dirty && origin_job_store(job, &error);
	if (job->is_dirty && !job->save_has_failed)
		say("the job %s has to wait: %s", origin_job_id(job), error.text);
	if (job->is_dirty)
		watch_after(&job->timeout, SAVE_RETRY_NS);
	job->save_has_failed = job->is_dirty;
	return !job->is_dirty;
}

/* A detached job's Start is sent once. If it is lost, the next inquiry finds that out. */
static void admission_flushed(void *context, int err)
{
	struct origin_job *job = context;
	Wire__JobSpec *stored = journal_request(job->origin->journal, job->entry.serial,
						&wire__job_spec__descriptor);

	origin_job_transition(job, ORIGIN_RUNNING);
	if (err || !stored || job->entry.killing) {
		watch_after(&job->lease, SAVE_RETRY_NS);
	} else {
		send_start(job, stored->command);
		watch_after(&job->lease, lease_ns(job) / LEASE_RENEWALS);
	}
	wire__job_spec__free_unpacked(stored, NULL);
}

/* Does what the present state requires, once the journal has that state. */
static void act(struct origin_job *job)
{
	if (!save(job))
		return;
	tell_change(job);
	switch (job->state) {
	case ORIGIN_QUEUED:
		job->waiting_since_ns = job->waiting_since_ns ?: clock_ns();
		origin_queue_add(job);
		watch_soon(&job->origin->schedule);
		break;
	case ORIGIN_INQUIRING:
		send_inquiry(job, job->silent_node);
		watch_after(&job->timeout, DOWN_AFTER_NS);
		break;
	case ORIGIN_OFFERED:
		send_offer(job);
		watch_after(&job->timeout, DOWN_AFTER_NS);
		break;
	case ORIGIN_STARTING:
		if (job->spec->part_of) {
			watch_after(&job->timeout, PART_RENEWAL_NS);
			break;
		}
		if (job->spec->detached) {
			flusher_wait(&job->origin->journal->flusher, &job->flush, admission_flushed,
				     job);
			break;
		}
		/* The pauses grow, since a Start can be megabytes on a link that is only slow. */
		job->resend_ns = min(2 * job->resend_ns ?: RESEND_FIRST_NS, RESEND_SLOWEST_NS);
		send_start(job, job->command);
		watch_after(&job->timeout, job->resend_ns);
		break;
	case ORIGIN_RUNNING:
		job->started_ns = job->client_heard_ns = clock_ns();
		free(job->command.data);
		job->command.data = NULL;
		break;
	case ORIGIN_FINISHED:
		origin_job_free(job);
		break;
	case ORIGIN_NEW:
	case ORIGIN_BLOCKED:
	case ORIGIN_PLACING:
		break;
	}
}

bool origin_job_may_start(const struct origin_job *job)
{
	for (size_t i = 0; i < job->spec->n_dependencies; i++)
		if (!job->spec->dependencies[i]->is_met)
			return false;
	return !job->spec->is_held && !job->paused_until_ns && !job->is_leaving && !job->entry.heir;
}

static bool is_blocked(const struct origin_job *job)
{
	return job->spec->array || job->lacks_parts || !origin_job_may_start(job);
}

void origin_job_transition(struct origin_job *job, enum origin_state next)
{
	assert(transitions[job->state] & BIT(next));
	update_record(job, next);
	if (next == ORIGIN_QUEUED && is_blocked(job))
		next = ORIGIN_BLOCKED;
	leave_state(job, next);
	if (next == ORIGIN_BLOCKED) {
		origin_count_blocked(job, 1);
		job->waiting_since_ns = 0;
	}
	job->state = next;
	job->resend_ns = 0;
	act(job);
}

void origin_job_review(struct origin_job *job)
{
	if (origin_job_is_waiting(job) && is_blocked(job) != (job->state == ORIGIN_BLOCKED))
		origin_job_transition(job, ORIGIN_QUEUED);
	else if (job->state == ORIGIN_BLOCKED)
		tell_change(job);
}

void origin_job_finish(struct origin_job *job, Wire__Record__State result, int err, const char *why)
{
	if (job->spec->detached && job->state != ORIGIN_NEW)
		send_id(job, "");
	if (job->client && err)
		client_answer(job->client, err, why);
	/* An admitted detached job is not cancelled: its node has reported, or is silent. */
	if (job->node && (job->state == ORIGIN_OFFERED || !job->spec->detached))
		job_msg_about(job, job->node, .notice = NOTICE(CANCEL));
	job->entry.record.state = result;
	set_note(job, why);
	origin_job_transition(job, ORIGIN_FINISHED);
}

/* An array waits for its tasks to end. A job that is being handed over may run at its heir. */
static bool ends_later(const struct origin_job *job)
{
	return job->spec->array || job->entry.heir;
}

void origin_job_enqueue(struct origin_job *job)
{
	if (job->entry.killing && !ends_later(job))
		origin_job_finish(job, JOB_KILLED, 0, job->entry.record.note);
	else
		origin_job_transition(job, ORIGIN_QUEUED);
}

void origin_job_lose(struct origin_job *job, const char *why)
{
	Wire__Record *record = &job->entry.record;
	char text[TEXT_SIZE];

	job->origin->counters.lost++;
	say("the job %s of %s is lost on %s: %s", origin_job_id(job), job->key.user, record->node,
	    why);
	if (record->retries && !job->entry.killing) {
		record->retries--;
		job->spec->restarts++;
		job->placement.avoid_until_ns = job->node ? clock_ns() + RETRY_AVOIDS_NS : 0;
		job->placement.failed_node = job->node ? job->node->index : 0;
		format_into(text, "it was lost on %s, and is run again: %s", record->node, why);
		set_note(job, text);
		origin_job_transition(job, ORIGIN_QUEUED);
		return;
	}
	format_into(text, "the job %s is lost: %s; check how far it got before running it again",
		    origin_job_id(job), why);
	origin_job_finish(job, JOB_LOST, -EHOSTDOWN, job->spec->detached ? why : text);
}

static void inquire(struct origin_job *job)
{
	send_inquiry(job, job->node);
	watch_after(&job->lease, lease_ns(job) / LEASE_RENEWALS);
}

static void end_attempt(struct origin_job *job, const char *why)
{
	bool detached = job->spec->detached;
	struct error error;

	if (origin_job_is_terminal(job))
		return;
	if (detached && (!origin_job_is_waiting(job) || ends_later(job))) {
		/* The kill takes effect later: after the submission's flush, say, or on the job's
		 * node. */
		job->entry.killing = true;
		set_note(job, why);
		origin_job_store(job, &error);
		if (job->node && !job->is_dirty)
			inquire(job);
		origin_job_review(job);
	} else if (job->state == ORIGIN_RUNNING) {
		job_msg_about(job, job->node, .notice = NOTICE(KILL, .text = (char *)why));
	} else {
		origin_job_finish(job, JOB_KILLED, -ECANCELED, why);
	}
}

void origin_job_kill(struct origin_job *job, const char *why)
{
	job->spec->is_requeuing = false;
	end_attempt(job, why);
}

void origin_job_requeue(struct origin_job *job, const char *why)
{
	job->spec->is_requeuing = true;
	end_attempt(job, why);
}

void origin_job_warn(struct origin_job *job, const char *warning)
{
	job->warning = must(strdup(warning));
	if (job->spec->detached)
		set_note(job, warning);
}

static void offer_unanswered(struct origin_job *job)
{
	job->origin->counters.unanswered++;
	placer_answer(&job->origin->placer, &job->placement, OFFER_UNANSWERED, clock_ns());
	if (job->client && job->placement.decision.kind == DECISION_OFFER)
		constraints_exclude(&job->constraints, job->node, "it did not answer");
	origin_job_transition(job, ORIGIN_PLACING);
}

static void renew_part(struct origin_job *job)
{
	if (!job->node->fresh) {
		origin_job_transition(job, ORIGIN_QUEUED);
		return;
	}
	send_renewal(job);
	watch_after(&job->timeout, PART_RENEWAL_NS);
}

static void timed_out(void *context)
{
	struct origin_job *job = context;

	if (job->state == ORIGIN_INQUIRING) {
		/* The node is asked again if it is still up. */
		origin_job_transition(job, ORIGIN_QUEUED);
	} else if (job->state == ORIGIN_STARTING && job->spec->part_of) {
		renew_part(job);
	} else if (job->state != ORIGIN_OFFERED) {
		/* Either the journal could not be written, or the Start has had no reply. */
		act(job);
	} else if (cluster_listened_ns(job->origin->cluster) < DOWN_AFTER_NS) {
		/* We have been paused, and the reply may be waiting to be read. */
		watch_after(&job->timeout, DOWN_AFTER_NS);
	} else {
		offer_unanswered(job);
	}
}

/* Whether the job's node may hear the arbiters, since we do not. */
static bool may_run_on(const struct origin_job *job)
{
	return *job->arbiters && !job->node->fresh && !member_is_forgotten(job->node) &&
	       arbiters_silence_ns(job->origin->cluster, job->arbiters) == ARBITERS_UNHEARD;
}

/* For how long the job's node has been silent, counting only while we could have heard it. */
static u64 node_silence_ns(struct origin_job *job)
{
	u64 silence_ns;

	if (!origin_job_is_admitted(job) || job->node == job->origin->cluster->self)
		return 0;
	/* A node that has joined again for other users says nothing more of this job. */
	if (job->node->admitted && !member_speaks_for(job->node, job->key.user))
		return (wall_clock_ms() -
			min(wall_clock_ms(), (u64)job->node->admitted->admission->time_ms)) *
		       NSEC_PER_MSEC;
	silence_ns = min(member_silence_ns(job->node), cluster_listened_ns(job->origin->cluster));
	/* A job that is run again cannot be taken back, as the report that it is lost can. */
	if (!job->entry.record.retries || job->entry.killing)
		return silence_ns;
	if (member_silence_is_our_fault(job->node))
		job->cut_off_ns = clock_ns();
	/* That may last until just before the next check. */
	if (may_run_on(job))
		job->cut_off_ns = clock_ns() + lease_ns(job) / LEASE_RENEWALS;
	return clock_ns() < job->cut_off_ns ? 0 : min(silence_ns, clock_ns() - job->cut_off_ns);
}

static void check_lease(void *context)
{
	struct origin_job *job = context;
	u64 silence_ns = node_silence_ns(job);
	u32 lease_s = job->origin->config->lease_s;
	char why[TEXT_SIZE];

	/* A job with retries waits out the lease, so that two attempts never run at once. */
	if (origin_job_is_admitted(job) && !job->spec->detached && !job->entry.record.retries &&
	    member_is_revoked(job->node)) {
		format_into(why, "%s has been revoked", job->node->name);
		origin_job_lose(job, why);
	} else if (silence_ns >= lease_ns(job)) {
		format_into(why, "%s %s silent for %u s", job->node->name,
			    job->spec->detached ? "was" : "has been", lease_s);
		job->silent_node = job->node;
		origin_job_lose(job, why);
	} else if (job->spec->detached) {
		inquire(job);
	} else {
		send_lease(job);
		watch_after(&job->lease,
			    min(lease_ns(job) / LEASE_RENEWALS, lease_ns(job) - silence_ns));
	}
}

void origin_job_restore(struct origin_job *job, struct member *node)
{
	job->node = node;
	job->entry.record.node = node->name;
	member_hold(node);
	watch_after(&job->lease, job->spec->detached ? SAVE_RETRY_NS : 0);
	origin_job_transition(job, ORIGIN_RUNNING);
}

/* NULL for no name. */
static struct member *find_node(struct origin *origin, const char *name)
{
	return name && *name ? cluster_find_or_add(origin->cluster, name) : NULL;
}

/* Tasks have their array's place in the queue, in order of index. */
static u64 place_in_queue(const struct origin_job *job)
{
	const struct origin_job *array =
		job->spec->is_task ?
			origin_job_find(job->origin, task_array(job->key.id), job->key.user) :
			NULL;

	return array ? array->queued.sequence + task_index(job->key.id) :
		       job->sequence << TASK_INDEX_BITS;
}

struct origin_job *origin_job_new(struct origin *origin, Wire__JobSpec *spec,
				  const struct journal_entry *entry)
{
	struct origin_job *job = allocate(struct origin_job);
	const struct member *heir = find_node(origin, entry->heir);
	Wire__Record *record = &job->entry.record;

	*job = (struct origin_job){ .key = job_key(entry->record.job, entry->record.user),
				    .origin = origin,
				    .sequence = ++origin->sequence,
				    .spec = spec,
				    .entry = *entry,
				    .attempt = entry->record.attempt,
				    .lacks_parts = spec->parallel != NULL };
	record->spec = spec;
	record->summary = spec->summary;
	record->user = job->key.user;
	record->origin = origin->cluster->self->name;
	record->from_origin = true;
	record->node = "";
	record->note = must(strdup(record->note ?: ""));
	copy_text(job->arbiters, record->arbiters ?: "");
	record->arbiters = job->arbiters;
	job->silent_node = find_node(origin, entry->silent_node);
	job->entry.heir = heir ? heir->name : NULL;

	constraints_init(&job->constraints, spec->constraints, origin->cluster, origin->config);
	job->constraints.features = spec->features;
	job->constraints.user = job->key.user;
	origin_job_describe(job);
	job->queued.sequence = place_in_queue(job);
	watch_timer(&job->timeout, origin->cluster->loop, timed_out, job);
	watch_timer(&job->lease, origin->cluster->loop, check_lease, job);
	if (!spec->detached && !spec->part_of)
		watch_after(&job->lease, NSEC_PER_SEC);
	HASH_ADD(hh, origin->jobs, key, job_key_size(&job->key), job);
	return job;
}

void origin_job_free(struct origin_job *job)
{
	if (job->client)
		job->client->ops = NULL;
	if (job->spec->detached || job->spec->part_of)
		job->origin->ops->freeing(job->origin->context, job);
	leave_state(job, ORIGIN_FINISHED);
	watch_stop(&job->lease);
	constraints_exit(&job->constraints);
	HASH_DEL(job->origin->jobs, job);
	wire__job_spec__free_unpacked(job->spec, NULL);
	free(job->command.data);
	free(job->entry.record.note);
	free(job->warning);
	free(job);
}

struct origin_job *origin_job_find(const struct origin *origin, u64 id, const char *user)
{
	struct job_key key = job_key(id, user);
	struct origin_job *job;

	HASH_FIND(hh, origin->jobs, &key, job_key_size(&key), job);
	return job;
}
