// SPDX-License-Identifier: GPL-2.0-or-later
/* The filters and choices that policies are made of. */
#include <math.h>
#include <stdlib.h>

#include "policy/policy.h"

bool node_is_eligible(const struct placer *placer, const struct placement *job, unsigned int node)
{
	if (!placer->nodes[node].view.available || !job->suits(job->context, node))
		return false;
	/* This is how an order comes to hold under every policy. */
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

/* In [0, 1), from the placer's own state so that runs repeat. */
static double random_fraction(struct placer *placer)
{
	return erand48(placer->random);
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
		    (drawn == PLACER_NOWHERE || random_fraction(placer) * total < share))
			drawn = node;
	}
	return drawn;
}

/* Between nodes that are loaded alike: the job's order, and then that staying costs nothing. */
static int compare_ties(const struct placement *job, unsigned int a, unsigned int b)
{
	int order = job && job->score ?
			    ORDER(job->score(job->context, a), job->score(job->context, b)) :
			    0;

	return order ?: (b == PLACER_SELF) - (a == PLACER_SELF);
}

unsigned int policy_least_loaded(struct placer *placer, const struct placement *job,
				 node_filter *filter)
{
	unsigned int best = PLACER_NOWHERE, ties = 0;
	double least = INFINITY;

	for_each_available(node, placer) {
		const struct placer_node *it = &placer->nodes[node];
		double load = (it->view.backlog + it->offers + 1.0) / max(it->view.cpus, 1U);
		int order;

		if (load > least || !filter(placer, job, node))
			continue;
		order = load < least ? -1 : compare_ties(job, node, best);
		/* The rest go by lot, or every origin would pile onto the same node. */
		ties = order < 0 ? 1 : ties + !order;
		if (order < 0 || (!order && random_fraction(placer) * ties < 1))
			best = node;
		least = load;
	}
	return best;
}

/* The least loaded need not be the one, since each node judges by a rule of its own. */
static bool is_any_free(const struct placer *placer, const struct placement *job)
{
	for_each_available(node, placer)
		if (node_is_free(placer, job, node))
			return true;
	return false;
}

struct decision policy_share_least_loaded(struct placer *placer, const struct placement *job)
{
	unsigned int node = policy_least_loaded(placer, job, node_is_eligible);

	if (node == PLACER_NOWHERE)
		return (struct decision){ DECISION_FAIL };
	return policy_offer(node, true,
			    node_has_room(placer, node) || is_any_free(placer, job) ?
				    "it was the least loaded" :
				    "no suitable node was free and it was the least loaded");
}

struct decision policy_stay(struct placer *placer, const struct placement *job, const char *reason)
{
	if (!node_is_eligible(placer, job, PLACER_SELF))
		return policy_share_least_loaded(placer, job);
	return policy_offer(PLACER_SELF, true,
			    node_has_room(placer, PLACER_SELF) ? REASON_LOCAL : reason);
}
