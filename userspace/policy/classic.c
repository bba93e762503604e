// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Kunz's automaton as published. With the nodes in a ring, its state is how far along from here the
 * first underloaded one is, and each state has its own probabilities. It may draw any other node,
 * however loaded. The target grades the choice and runs the job either way.
 *
 * The ring is in order of name. A node that comes or goes shifts the states behind it, which then
 * have to learn again.
 */
#include <float.h>
#include <string.h>

#include "policy/policy.h"

static bool in_ring(const struct placer *placer, unsigned int node)
{
	return node != PLACER_SELF && placer->nodes[node].view.available;
}

/* Whether @a comes before @b, going round from here. */
static bool precedes(const struct placer *placer, unsigned int a, unsigned int b)
{
	const char *self = placer->nodes[PLACER_SELF].name;
	bool a_wraps = strcmp(placer->nodes[a].name, self) < 0;
	bool b_wraps = strcmp(placer->nodes[b].name, self) < 0;

	if (a_wraps != b_wraps)
		return b_wraps;
	return strcmp(placer->nodes[a].name, placer->nodes[b].name) < 0;
}

static unsigned int position(const struct placer *placer, unsigned int of)
{
	unsigned int before = 0;

	for (unsigned int node = 0; node < placer->node_count; node++)
		before += in_ring(placer, node) && precedes(placer, node, of);
	return before;
}

static unsigned int first_free(const struct placer *placer, const struct placement *job)
{
	unsigned int first = PLACER_NOWHERE;

	for (unsigned int node = 0; node < placer->node_count; node++)
		if (in_ring(placer, node) && node_is_free(placer, job, node) &&
		    (first == PLACER_NOWHERE || precedes(placer, node, first)))
			first = node;
	return first;
}

static struct decision choose(struct placer *placer, const struct placement *job, bool may_hold)
{
	struct decision decision = { .node = PLACER_SELF,
				     .force = true,
				     .reason = "it is local and was free" };
	unsigned int first = first_free(placer, job);

	if (node_is_free(placer, job, PLACER_SELF))
		return decision;
	if (first == PLACER_NOWHERE) {
		decision.reason = "it is local and no node was free";
		return node_is_eligible(placer, job, PLACER_SELF) ?
			       decision :
			       policy_share_least_loaded(placer, job);
	}

	decision.odds = policy_odds(placer, &policy_automaton_classic, position(placer, first));
	decision.node = policy_draw(placer, job, decision.odds, node_is_eligible, DBL_EPSILON);
	decision.reason = "the automaton drew it";
	return decision;
}

static unsigned int states(const struct placer *placer)
{
	unsigned int count = 0;

	for (unsigned int node = 0; node < placer->node_count; node++)
		count += in_ring(placer, node);
	return count;
}

static unsigned int state_node(const struct placer *placer, unsigned int state)
{
	for (unsigned int node = 0; node < placer->node_count; node++)
		if (in_ring(placer, node) && position(placer, node) == state)
			return node;
	return PLACER_NOWHERE;
}

const struct policy policy_automaton_classic = { "automaton-classic", choose, states, state_node };
