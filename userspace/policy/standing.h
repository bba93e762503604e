/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the default automaton has learned of one node, from the jobs that it drew that node for.
 *
 * It is an estimator automaton: it keeps each action's recent record and derives the probabilities
 * from that. Under Kunz's linear scheme almost every answer here would be a reward, which leaves
 * all to the last few nodes drawn and tells nothing about the rest.
 */
#ifndef LOADSHARE_POLICY_STANDING_H
#define LOADSHARE_POLICY_STANDING_H

#include "base/base.h"

enum offer_outcome {
	/* The only one that is a reward. */
	OFFER_ADMITTED,
	/* Admitted by a node that was not underloaded. */
	OFFER_FORCED,
	OFFER_REFUSED,
	OFFER_UNANSWERED,
};

struct standing {
	/* Its chance of being drawn, beside the other free nodes'. */
	double weight;
	/* The shares of offers that it admitted, and that it left unanswered. */
	float admitted, unanswered;
	/* The mean logarithm of its jobs' lengths, over the typical length. */
	float slowness;
	u32 rewards, penalties, jobs;
};

void standing_init(struct standing *standing);
void standing_note_answer(struct standing *standing, enum offer_outcome outcome, u64 typical_ns);
void standing_note_length(struct standing *standing, u64 length_ns, u64 typical_ns);

#endif
