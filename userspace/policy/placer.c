// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/placer.h"

#include <math.h>
#include <utlist.h>

#include "base/program.h"
#include "policy/policy.h"
#include "policy/prediction.h"
#include "policy/suspects.h"

/* Stands in for the median until a job has ended. */
#define ASSUMED_LENGTH_NS (500 * NSEC_PER_MSEC)
/* Over a century. It is added to the time, so that jobs held for ever stay sorted by arrival. */
#define FOR_EVER_NS (1ULL << 62)

void placer_init(struct placer *placer, u64 seed, const struct tuning *tuning)
{
	*placer = (struct placer){
		.tuning = tuning,
		.coordinator = PLACER_NOWHERE,
		.random = { seed >> 32, seed, seed >> 16 },
		.median_length_ns = ASSUMED_LENGTH_NS,
	};
}

void placer_exit(struct placer *placer)
{
	suspects_exit(placer);
	run_table_exit(&placer->runs);
	for (unsigned int state = 0; state < placer->vector_count; state++)
		prob_vector_exit(&placer->vectors[state]);
	free(placer->vectors);
	free(placer->available);
	free(placer->nodes);
}

static void add_node(struct placer *placer)
{
	unsigned int node = placer->node_count++;

	placer->nodes = grow_array(placer->nodes, node, sizeof(*placer->nodes));
	placer->available = grow_array(placer->available, node, sizeof(node));
	placer->nodes[node] = (struct placer_node){};
	node_stats_init(&placer->nodes[node].stats);
}

static void list_node(struct placer *placer, unsigned int node, bool available)
{
	unsigned int *at = placer->available;

	if (available) {
		placer->available[placer->available_count++] = node;
		return;
	}
	while (*at != node)
		at++;
	*at = placer->available[--placer->available_count];
}

/* Every node of a group sees the same, so when the coordinator dies the next needs no election. */
static void find_coordinator(struct placer *placer)
{
	u32 first = ~0U;

	placer->coordinator = PLACER_NOWHERE;
	for_each_available(node, placer) {
		if (placer->nodes[node].view.rank < first && node_is_in_group(placer, node)) {
			first = placer->nodes[node].view.rank;
			placer->coordinator = node;
		}
	}
}

void placer_update(struct placer *placer, unsigned int node, struct node_view view)
{
	struct node_view old;

	if (node == placer->node_count)
		add_node(placer);
	old = placer->nodes[node].view;
	placer->nodes[node].view = view;
	if (view.speed != old.speed)
		placer->nodes[node].log_speed = view.speed > 0 ? logf(view.speed) : 0;
	if (view.available != old.available)
		list_node(placer, node, view.available);
	if ((view.available != old.available || view.rank != old.rank || view.group != old.group) &&
	    (node == PLACER_SELF || node == placer->coordinator || node_is_in_group(placer, node)))
		find_coordinator(placer);
}

/* Inserts @job by deadline. The search is from the end for a new job, else from the start. */
static void hold(struct placer *placer, struct placement *job)
{
	struct placement **held = &placer->jobs[PLACEMENT_HELD], *after = *held;

	if (job->tries) {
		while (after && after->hold_until_ns < job->hold_until_ns)
			after = after->next;
	} else {
		for (after = NULL;
		     after != *held && (after ?: *held)->prev->hold_until_ns > job->hold_until_ns;)
			after = (after ?: *held)->prev;
	}
	DL_PREPEND_ELEM(*held, after, job);
}

static void move(struct placer *placer, struct placement *job, enum placement_stage stage)
{
	if (job->stage == stage)
		return;
	if (job->stage == PLACEMENT_AWAITING_ANSWER)
		placer->nodes[job->decision.node].offers -= job->decision.kind == DECISION_OFFER;
	else if (job->stage == PLACEMENT_RUNNING)
		DL_DELETE(placer->nodes[job->decision.node].running, job);
	else if (job->stage != PLACEMENT_IDLE)
		DL_DELETE(placer->jobs[job->stage], job);

	job->stage = stage;
	if (stage == PLACEMENT_AWAITING_ANSWER)
		placer->nodes[job->decision.node].offers += job->decision.kind == DECISION_OFFER;
	else if (stage == PLACEMENT_RUNNING)
		DL_APPEND(placer->nodes[job->decision.node].running, job);
	else if (stage == PLACEMENT_HELD)
		hold(placer, job);
	else if (stage != PLACEMENT_IDLE)
		DL_APPEND(placer->jobs[stage], job);
}

void placer_reconsider(struct placer *placer)
{
	while (placer->jobs[PLACEMENT_HELD])
		move(placer, placer->jobs[PLACEMENT_HELD], PLACEMENT_ANSWERED);
}

void placer_submit(struct placer *placer, struct placement *job, u64 now_ns)
{
	const struct policy *policy = job->policy;
	struct hold allowed = policy->hold ? policy->hold(placer, job) : (struct hold){};

	job->expected_memory = placer_predict(placer, job).memory;
	job->hold_until_ns = now_ns + (policy->holds_for_ever ? FOR_EVER_NS : allowed.usual_ns);
	job->longest_hold_until_ns = now_ns + (job->has_queue ? 0 : allowed.longest_ns);
	job->tries = 0;
	job->advised = false;
	move(placer, job, PLACEMENT_NEW);
}

void placer_force(struct placer *placer, struct placement *job, unsigned int node)
{
	job->decision = (struct decision){
		.kind = DECISION_OFFER, .node = node, .force = true, .reason = "it was asked for"
	};
	move(placer, job, PLACEMENT_AWAITING_ANSWER);
}

void placer_withdraw(struct placer *placer, struct placement *job)
{
	move(placer, job, PLACEMENT_IDLE);
}

bool placer_answer(struct placer *placer, struct placement *job, enum offer_outcome outcome,
		   u64 now_ns)
{
	bool placed = outcome == OFFER_ADMITTED || outcome == OFFER_FORCED;

	if (job->policy->learn)
		job->policy->learn(placer, &job->decision, outcome);
	if (!placed)
		placer->nodes[job->decision.node].view.underloaded = false;
	move(placer, job, placed ? PLACEMENT_RUNNING : PLACEMENT_ANSWERED);
	job->started_ns = placer->now_ns = now_ns;
	job->was_forced = outcome == OFFER_FORCED;
	if (placed)
		suspects_note_start(placer, job);
	return placed;
}

void placer_take_advice(struct placer *placer, struct placement *job, unsigned int node)
{
	job->advised = true;
	job->advice = node;
	move(placer, job, PLACEMENT_ANSWERED);
}

/* Replaces the oldest length with the new one, and keeps the sorted copy sorted. */
static void remember_length(struct placer *placer, u64 length_ns)
{
	u64 *sorted = placer->sorted_ns;
	u64 *oldest = &placer->lengths_ns[placer->finished % PLACER_HISTORY];
	size_t count = min(++placer->finished, (u64)PLACER_HISTORY), at = count - 1;

	while (placer->finished > PLACER_HISTORY && sorted[at] != *oldest)
		at--;
	for (; at && sorted[at - 1] > length_ns; at--)
		sorted[at] = sorted[at - 1];
	for (; at + 1 < count && sorted[at + 1] < length_ns; at++)
		sorted[at] = sorted[at + 1];
	sorted[at] = *oldest = length_ns;
	placer->median_length_ns = sorted[count / 2];
}

void placer_learn(struct placer *placer, struct placement *job, struct outcome outcome, u64 now_ns)
{
	if (job->stage != PLACEMENT_RUNNING)
		return;
	placer->now_ns = now_ns;
	outcome.length_ns = max(outcome.length_ns, 1ULL);
	if (!job->has_queue && !job->policy->holds_for_ever)
		remember_length(placer, outcome.length_ns);
	if (job->policy->avoids)
		node_stats_add_outcome(&placer->nodes[job->decision.node].stats,
				       outcome.has_succeeded);
	if (outcome.has_succeeded) {
		prediction_learn(placer, job, &outcome);
		suspects_note_success(placer, job);
	} else if (!job->is_pinned && placer->tuning->learn) {
		suspects_note_failure(placer, job, outcome.length_ns);
	}
	/* A pilot job's next command starts now. */
	job->started_ns = now_ns;
}

static struct decision choose(struct placer *placer, struct placement *job, bool has_queue)
{
	struct decision decision;
	double best = NAN;

	job->best_score = NAN;
	job->has_free_sharer = false;
	for_each_available(node, placer)
		if (job->score && node_is_free(placer, job, node))
			best = fmin(best, job->score(job->context, node));
	job->best_score = best;
	/* A job's --order counts for more. Whether to stay here is for the policy to say. */
	for_each_available(node, placer)
		if (job->lacks_files && node != PLACER_SELF && !node_lacks_files(job, node) &&
		    node_is_free(placer, job, node) && !placement_has_tried(job, node))
			job->has_free_sharer = true;

	decision = job->policy->choose(placer, job,
				       !has_queue && placer->now_ns < job->hold_until_ns);
	if (decision.kind == DECISION_ASK && has_queue)
		decision = policy_share_least_loaded(placer, job);
	if (decision.kind == DECISION_OFFER && !isnan(best))
		decision.reason = "it came first in the order, of the free nodes";
	return decision;
}

/* Returns whether the caller of placer_next() has a decision to carry out. */
static bool decide(struct placer *placer, struct placement *job)
{
	job->decision = choose(placer, job, job->has_queue);
	job->decision.force &= !job->has_queue;
	if (job->decision.kind == DECISION_HOLD) {
		if (placer->now_ns >= job->hold_until_ns) {
			move(placer, job, PLACEMENT_IDLE);
			job->hold_until_ns = job->longest_hold_until_ns;
		}
		move(placer, job, PLACEMENT_HELD);
		return false;
	}
	if (job->tries < TRIES_MAX)
		job->tried[job->tries++] = job->decision.node;
	move(placer, job,
	     job->decision.kind == DECISION_FAIL ? PLACEMENT_IDLE : PLACEMENT_AWAITING_ANSWER);
	return true;
}

static bool any_has_room(const struct placer *placer)
{
	for_each_available(node, placer)
		if (node_has_room(placer, node))
			return true;
	return false;
}

struct placement *placer_next(struct placer *placer, u64 now_ns)
{
	bool may_fit = placer->jobs[PLACEMENT_HELD] && any_has_room(placer);
	struct placement *job, *next;

	placer->now_ns = now_ns;
	for (int stage = PLACEMENT_ANSWERED; stage < PLACEMENT_STAGES; stage++) {
		DL_FOREACH_SAFE(placer->jobs[stage], job, next) {
			if (stage == PLACEMENT_HELD && !may_fit && now_ns < job->hold_until_ns)
				break;
			if (decide(placer, job))
				return job;
		}
	}
	return NULL;
}

struct decision placer_peek(struct placer *placer, struct placement *job, u64 now_ns)
{
	struct placer before = *placer;
	struct decision decision;

	placer->now_ns = now_ns;
	job->expected_memory = placer_predict(placer, job).memory;
	decision = choose(placer, job, true);
	/* The next job draws the same numbers, and so goes where we said. */
	memcpy(placer->random, before.random, sizeof(placer->random));
	return decision;
}
