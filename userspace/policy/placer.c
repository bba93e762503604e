// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/placer.h"

#include <string.h>
#include <utlist.h>

#include "base/program.h"
#include "policy/policy.h"

/* Stands in for the median until a job has ended. */
#define ASSUMED_LENGTH_NS (500 * NSEC_PER_MSEC)

void placer_init(struct placer *placer, u64 seed, u64 hold_limit_ns)
{
	*placer = (struct placer){
		.random = { seed >> 32, seed, seed >> 16 },
		.hold_limit_ns = hold_limit_ns,
		.median_length_ns = ASSUMED_LENGTH_NS,
	};
}

void placer_exit(struct placer *placer)
{
	policy_forget_all(placer);
	free(placer->nodes);
}

void placer_update(struct placer *placer, unsigned int node, const char *name,
		   struct node_view view)
{
	if (node == placer->node_count) {
		placer->nodes = must(reallocarray(placer->nodes, node + 1, sizeof(*placer->nodes)));
		placer->nodes[placer->node_count++] = (struct placer_node){};
		copy_text(placer->nodes[node].name, name);
	}
	placer->nodes[node].view = view;
}

/*
 * Waiting for a free CPU beats sharing a busy one only if the wait is short beside the job, so a
 * job waits as long as a typical one runs. The limit is for the person who is watching.
 */
void placer_submit(struct placer *placer, struct placement *job, u64 now_ns)
{
	job->stage = PLACEMENT_NEW;
	job->hold_until_ns = now_ns + min(placer->median_length_ns, placer->hold_limit_ns);
	DL_APPEND(placer->jobs, job);
}

void placer_withdraw(struct placer *placer, struct placement *job)
{
	if (job->stage == PLACEMENT_IDLE)
		return;
	if (job->stage == PLACEMENT_OFFERED)
		placer->nodes[job->decision.node].offers--;
	job->stage = PLACEMENT_IDLE;
	DL_DELETE(placer->jobs, job);
}

bool placer_answer(struct placer *placer, struct placement *job, enum offer_outcome outcome)
{
	struct placer_node *node = &placer->nodes[job->decision.node];

	if (job->decision.odds)
		odds_learn(job->decision.odds, job->decision.node, outcome == OFFER_ADMITTED);
	if (outcome != OFFER_REFUSED) {
		placer_withdraw(placer, job);
		return true;
	}
	/* The job keeps its place in the queue. */
	node->offers--;
	node->view.underloaded = false;
	job->stage = PLACEMENT_NEW;
	return false;
}

static int compare_lengths(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

void placer_finished(struct placer *placer, u64 length_ns)
{
	u64 sorted[PLACER_HISTORY];
	size_t count;

	placer->lengths_ns[placer->finished++ % PLACER_HISTORY] = length_ns;
	count = min(placer->finished, (u64)PLACER_HISTORY);
	memcpy(sorted, placer->lengths_ns, sizeof(sorted));
	qsort(sorted, count, sizeof(*sorted), compare_lengths);
	placer->median_length_ns = sorted[count / 2];
}

static bool any_underloaded(const struct placer *placer)
{
	for (unsigned int node = 0; node < placer->node_count; node++)
		if (placer->nodes[node].view.available && placer->nodes[node].view.underloaded)
			return true;
	return false;
}

struct placement *placer_next(struct placer *placer, u64 now_ns)
{
	bool hopeful = placer->jobs && any_underloaded(placer);
	struct placement *job;

	DL_FOREACH(placer->jobs, job) {
		bool may_hold = !job->patient && now_ns < job->hold_until_ns;

		if (job->stage == PLACEMENT_OFFERED ||
		    (job->stage == PLACEMENT_HELD && may_hold && !hopeful))
			continue;
		job->decision = job->policy->choose(placer, job, may_hold);
		job->decision.force &= !job->patient;
		if (job->decision.kind == DECISION_HOLD) {
			job->stage = PLACEMENT_HELD;
			continue;
		}
		if (job->decision.kind == DECISION_FAIL) {
			placer_withdraw(placer, job);
		} else {
			job->stage = PLACEMENT_OFFERED;
			placer->nodes[job->decision.node].offers++;
		}
		return job;
	}
	return NULL;
}

u64 placer_deadline(const struct placer *placer)
{
	const struct placement *job;
	u64 deadline_ns = 0;

	DL_FOREACH(placer->jobs, job)
		if (job->stage == PLACEMENT_HELD &&
		    (!deadline_ns || job->hold_until_ns < deadline_ns))
			deadline_ns = job->hold_until_ns;
	return deadline_ns;
}

struct decision placer_peek(struct placer *placer, const struct placement *job)
{
	struct placer before = *placer;
	struct decision decision = job->policy->choose(placer, job, false);

	/* The next job draws the same numbers, and so goes where we said. */
	memcpy(placer->random, before.random, sizeof(placer->random));
	return decision;
}
