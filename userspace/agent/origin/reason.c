// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/reason.h"

#include "policy/prediction.h"
#include "policy/suspects.h"

/* The figures of a shorter job decide nothing. */
#define NOTABLE_NS (100 * NSEC_PER_MSEC)

#define append(text, ...) snprintf((text) + strlen(text), TEXT_SIZE - strlen(text), __VA_ARGS__)

static void add_lengths(const struct decision *decision, char text[TEXT_SIZE])
{
	append(text, "; by the runs of %s it should take %.1f s",
	       decision->basis == BASIS_COMMAND ? "this command" : "similar commands",
	       (double)decision->length_ns / NSEC_PER_SEC);
	if (decision->node != PLACER_SELF)
		append(text, " there and %.1f s here",
		       (double)decision->length_here_ns / NSEC_PER_SEC);
	if (decision->memory >> 20)
		append(text, ", with %llu MiB", decision->memory >> 20);
}

/* Names the first such node only. */
static void add_avoided(const struct origin *origin, const struct placement *job,
			unsigned int chosen, char text[TEXT_SIZE])
{
	const struct placer *placer = &origin->placer;

	for_each_available(node, placer) {
		const struct placer_node *known = &placer->nodes[node];

		if (node == chosen || !(job->allows ?: job->suits)(job->context, node) ||
		    !placer_avoids(placer, job, node))
			continue;
		append(text, "; %s was left out, since ", origin->cluster->members[node]->name);
		if (node == job->failed_node && placer->now_ns < job->avoid_until_ns)
			append(text, "the last try failed there");
		else if (known->suspicions && suspects_bar(placer, job, node))
			append(text, "jobs have failed there");
		else
			append(text, "it is short of memory, with %u MiB available",
			       known->view.free_mib);
		return;
	}
}

void reason_add_figures(const struct origin *origin, const struct placement *job,
			const struct decision *decision, char text[TEXT_SIZE])
{
	double there = placer_speed(&origin->placer, decision->node);
	double here = placer_speed(&origin->placer, PLACER_SELF);

	if (decision->basis && max(decision->length_ns, decision->length_here_ns) >= NOTABLE_NS)
		add_lengths(decision, text);
	if (decision->drawn && (there > 1.05 * here || here > 1.05 * there))
		append(text, "; its speed is %.2f, and this node's %.2f", there, here);
	add_avoided(origin, job, decision->node, text);
}
