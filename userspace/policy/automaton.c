// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The default policy. Status says who is free, and the automaton learns whose word is good: a node
 * that others fill first, or whose status is slow to arrive, refuses more and is asked less.
 *
 * It departs from the classic automaton in three ways. It draws only among nodes believed free. A
 * refused job tries elsewhere, rather than running where it found no room. And while no node is
 * free a job waits for the first that is, which comes close to one queue before all the nodes.
 *
 * Weakness: waiting jobs of different origins race for a freed CPU, with no order between them.
 */
#include "policy/policy.h"

/* Of an even share. A node that is never drawn could never earn its way back. */
#define FLOOR 0.1

static unsigned int eligible_nodes(const struct placer *placer, const struct placement *job)
{
	unsigned int count = 0;

	for (unsigned int node = 0; node < placer->node_count && count < 2; node++)
		count += node_is_eligible(placer, job, node);
	return count;
}

static struct decision choose(struct placer *placer, const struct placement *job, bool may_hold)
{
	struct decision decision = { .node = PLACER_SELF, .reason = "it is local and was free" };

	if (node_is_free(placer, job, PLACER_SELF))
		return decision;

	decision.odds = policy_odds(placer, &policy_automaton, 0);
	decision.node = policy_draw(placer, job, decision.odds, node_is_free,
				    FLOOR / placer->node_count);
	decision.reason = "the automaton drew it among the free nodes";
	if (decision.node != PLACER_NOWHERE)
		return decision;

	/* With one node to go to, there is no better one to wait for. */
	if (may_hold && eligible_nodes(placer, job) > 1)
		return (struct decision){ .kind = DECISION_HOLD };
	return policy_share_least_loaded(placer, job);
}

static unsigned int states(const struct placer *placer)
{
	return 1;
}

const struct policy policy_automaton = { "automaton", choose, states };
