// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The default policy. Status says who is free, and the automaton learns whose word is good: a node
 * that refuses, leaves offers unanswered or runs jobs slowly is asked less.
 *
 * It departs from the classic automaton in three ways. It draws only among nodes believed free. A
 * refused job tries elsewhere, rather than running where it found no room. And while no node is
 * free a job waits for the first that is, which comes close to one queue before all the nodes.
 *
 * Weakness: waiting jobs of different origins race for a freed CPU, with no order between them.
 */
#include "policy/policy.h"

static unsigned int eligible_nodes(const struct placer *placer, const struct placement *job)
{
	unsigned int count = 0;

	for_each_available(node, placer)
		if (node_is_eligible(placer, job, node) && ++count == 2)
			break;
	return count;
}

static double weight(const struct placer *placer, const void *context, unsigned int node)
{
	return placer->tuning->learn ? placer->nodes[node].standing.weight : 1;
}

static struct decision choose(struct placer *placer, const struct placement *job, bool may_hold)
{
	struct decision decision = { .drawn = true,
				     .reason = "the automaton drew it among the free nodes" };

	if (node_is_free(placer, job, PLACER_SELF))
		return policy_offer(PLACER_SELF, false, REASON_LOCAL);
	decision.node = policy_draw(placer, job, node_is_free, weight, NULL);
	if (decision.node != PLACER_NOWHERE)
		return decision;

	/* With one node to go to, there is no better one to wait for. */
	if (may_hold && eligible_nodes(placer, job) > 1)
		return (struct decision){ DECISION_HOLD };
	return policy_share_least_loaded(placer, job);
}

static void learn(struct placer *placer, const struct decision *decision,
		  enum offer_outcome outcome)
{
	if (decision->drawn)
		standing_note_answer(&placer->nodes[decision->node].standing, outcome,
				     placer->median_length_ns);
}

/* Only a job that found its node free says how fast that is. */
static void learn_length(struct placer *placer, const struct decision *decision, u64 length_ns)
{
	if (decision->drawn)
		standing_note_length(&placer->nodes[decision->node].standing, length_ns,
				     placer->median_length_ns);
}

static unsigned int states(const struct placer *placer)
{
	return 1;
}

static void odds(struct placer *placer, unsigned int state, struct action_odds *by_node)
{
	double total = 0;

	for_each_available(node, placer)
		total += node == PLACER_SELF ? 0 : weight(placer, NULL, node);
	for_each_available(node, placer) {
		const struct standing *standing = &placer->nodes[node].standing;

		if (node != PLACER_SELF)
			by_node[node] =
				(struct action_odds){ true, weight(placer, NULL, node) / total,
						      standing->rewards, standing->penalties };
	}
}

const struct policy policy_automaton = {
	"automaton",
	choose,
	AUDIENCE_WATCHERS,
	.learn = learn,
	.learn_length = learn_length,
	.states = states,
	.odds = odds,
};
