// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/policy.h"

#include <string.h>
#include <utlist.h>

#include "base/program.h"

const struct policy *const policies[] = {
	&policy_automaton,
	&policy_automaton_classic,
	&policy_local,
	NULL,
};

struct lesson {
	const struct policy *policy;
	unsigned int state;
	struct odds odds;
	struct lesson *next;
};

const struct policy *policy_find(const char *name)
{
	const struct policy *const *policy = policies;

	while (*policy && strcmp((*policy)->name, name) != 0)
		policy++;
	return *policy;
}

bool node_is_eligible(const struct placer *placer, const struct placement *job, unsigned int node)
{
	return placer->nodes[node].view.available && job->suits(job->context, node);
}

bool node_is_free(const struct placer *placer, const struct placement *job, unsigned int node)
{
	const struct placer_node *it = &placer->nodes[node];

	/* An underloaded node is worth one offer, whatever its backlog: its rule may allow more. */
	return it->view.underloaded &&
	       (!it->offers || it->view.backlog + it->offers < it->view.cpus) &&
	       node_is_eligible(placer, job, node);
}

struct odds *policy_odds(struct placer *placer, const struct policy *policy, unsigned int state)
{
	struct lesson *lesson = placer->lessons;

	while (lesson && (lesson->policy != policy || lesson->state != state))
		lesson = lesson->next;
	if (!lesson) {
		lesson = allocate(struct lesson);
		lesson->policy = policy;
		lesson->state = state;
		LL_PREPEND(placer->lessons, lesson);
	}
	for (unsigned int node = 0; node < placer->node_count; node++)
		odds_offer(&lesson->odds, node,
			   node != PLACER_SELF && placer->nodes[node].view.available);
	return &lesson->odds;
}

void policy_forget_all(struct placer *placer)
{
	while (placer->lessons) {
		struct lesson *lesson = placer->lessons;

		placer->lessons = lesson->next;
		odds_exit(&lesson->odds);
		free(lesson);
	}
}

/* In [0, 1), from the placer's own state so that runs repeat. */
static double random_fraction(struct placer *placer)
{
	return erand48(placer->random);
}

unsigned int policy_draw(struct placer *placer, const struct placement *job,
			 const struct odds *odds, node_filter *filter, double floor)
{
	unsigned int drawn = PLACER_NOWHERE;
	double total = 0;

	/* Each candidate replaces the last with its share of the weight so far. */
	for (unsigned int node = 0; node < odds->size; node++) {
		double weight = max(odds->action[node].probability, floor);

		if (!odds->action[node].offered || !filter(placer, job, node))
			continue;
		total += weight;
		if (drawn == PLACER_NOWHERE || random_fraction(placer) * total < weight)
			drawn = node;
	}
	return drawn;
}

struct decision policy_share_least_loaded(struct placer *placer, const struct placement *job)
{
	struct decision decision = { .kind = DECISION_FAIL,
				     .force = true,
				     .reason = "no node was free and it was the least loaded" };
	unsigned int ties = 0;
	double least = 0;

	for (unsigned int node = 0; node < placer->node_count; node++) {
		const struct placer_node *it = &placer->nodes[node];
		double load = (it->view.backlog + it->offers + 1.0) / max(it->view.cpus, 1U);

		if ((ties && load > least) || !node_is_eligible(placer, job, node))
			continue;
		/* Ties go by lot, or every origin would pile onto the same node. */
		ties = ties && load == least ? ties + 1 : 1;
		least = load;
		if (random_fraction(placer) * ties < 1) {
			decision.kind = DECISION_OFFER;
			decision.node = node;
		}
	}
	return decision;
}
