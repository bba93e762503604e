// SPDX-License-Identifier: GPL-2.0-or-later
/* The filters and choices that policies are made of. */
#include <math.h>
#include <stdlib.h>

#include "policy/policy.h"

static bool is_undesirable(const struct placer *placer, const struct placement *job,
			   unsigned int node)
{
	return placer->nodes[node].view.lacks_memory ||
	       (node == job->failed_node && placer->now_ns < job->avoid_until_ns) ||
	       (job->policy->avoids && job->policy->avoids(placer, job, node));
}

bool placer_avoids(const struct placer *placer, const struct placement *job, unsigned int node)
{
	bool lacks_memory = placer->nodes[node].view.lacks_memory;

	if (!is_undesirable(placer, job, node))
		return false;
	for_each_available(other, placer)
		if (other != node && (job->allows ?: job->suits)(job->context, other) &&
		    !(lacks_memory ? placer->nodes[other].view.lacks_memory :
				     is_undesirable(placer, job, other)))
			return true;
	return false;
}

bool node_is_eligible(const struct placer *placer, const struct placement *job, unsigned int node)
{
	if (!placer->nodes[node].view.available || !job->suits(job->context, node) ||
	    placer_avoids(placer, job, node) ||
	    (job->has_free_sharer && node_lacks_files(job, node)))
		return false;
	/* This test makes a job's --order hold under every policy. */
	return isnan(job->best_score) ||
	       (node_has_room(placer, node) && job->score(job->context, node) <= job->best_score);
}

bool node_is_free(const struct placer *placer, const struct placement *job, unsigned int node)
{
	return node_has_room(placer, node) && node_is_eligible(placer, job, node);
}

bool placement_has_tried(const struct placement *job, unsigned int node)
{
	for (unsigned int i = 0; i < job->tries; i++)
		if (job->tried[i] == node)
			return true;
	return false;
}

bool node_is_untried(const struct placer *placer, const struct placement *job, unsigned int node)
{
	return node != PLACER_SELF && !placement_has_tried(job, node) &&
	       node_is_eligible(placer, job, node);
}

unsigned int policy_draw(struct placer *placer, const struct placement *job, node_filter *filter,
			 double (*weight)(const struct placer *placer, const void *context,
					  unsigned int node),
			 const void *context)
{
	unsigned int drawn = PLACER_NOWHERE;
	double total = 0, share;

	/* Each candidate replaces the last with its share of the weight so far. */
	for_each_available(node, placer) {
		if (!filter(placer, job, node))
			continue;
		share = weight ? weight(placer, context, node) : 1;
		total += share;
		if (share > 0 &&
		    (drawn == PLACER_NOWHERE || erand48(placer->random) * total < share))
			drawn = node;
	}
	return drawn;
}

/* Of equally loaded nodes, prefer the first by the job's --order, and then this node. */
static int compare_ties(const struct placement *job, unsigned int a, unsigned int b)
{
	int comparison = job && job->score ?
				 ORDER(job->score(job->context, a), job->score(job->context, b)) :
				 0;

	return comparison ?: (b == PLACER_SELF) - (a == PLACER_SELF);
}

unsigned int policy_least_loaded(struct placer *placer, const struct placement *job,
				 node_filter *filter)
{
	unsigned int best = PLACER_NOWHERE, ties = 0;
	double least = INFINITY;

	for_each_available(node, placer) {
		const struct placer_node *candidate = &placer->nodes[node];
		double load = (candidate->view.backlog + candidate->offers + 1.0) /
			      max(candidate->view.cpus, 1U);
		int comparison;

		if (load > least || !filter(placer, job, node))
			continue;
		comparison = load < least ? -1 : compare_ties(job, node, best);
		/* Remaining ties are broken at random, or all origins would choose alike. */
		ties = comparison < 0 ? 1 : ties + !comparison;
		if (comparison < 0 || (!comparison && erand48(placer->random) * ties < 1))
			best = node;
		least = load;
	}
	return best;
}

bool policy_finds(const struct placer *placer, const struct placement *job, node_filter *filter,
		  unsigned int count)
{
	for_each_available(node, placer)
		if (filter(placer, job, node) && !--count)
			return true;
	return false;
}

struct decision policy_share_least_loaded(struct placer *placer, const struct placement *job)
{
	unsigned int node = policy_least_loaded(placer, job, node_is_eligible);

	if (node == PLACER_NOWHERE)
		return (struct decision){ .kind = DECISION_FAIL };
	/* The least loaded node need not be a free one, since each node has its own threshold. */
	if (node_has_room(placer, node) || policy_finds(placer, job, node_is_free, 1))
		return policy_offer(node, true, "it was the least loaded");
	return policy_offer(node, true, "no suitable node was free and it was the least loaded");
}

struct decision policy_stay(struct placer *placer, const struct placement *job, const char *reason)
{
	if (!node_is_eligible(placer, job, PLACER_SELF))
		return policy_share_least_loaded(placer, job);
	return policy_offer(PLACER_SELF, true,
			    node_has_room(placer, PLACER_SELF) ? REASON_LOCAL : reason);
}
