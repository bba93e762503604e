/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the default automaton has learned of one node, from its answers and from its jobs.
 *
 * It is an estimator automaton: it keeps each action's recent results and derives the probabilities
 * from them. Under Kunz's linear scheme almost every job here would be a reward, which gives all
 * the probability to the last few nodes drawn and says nothing about the rest.
 */
#ifndef LOADSHARE_POLICY_NODE_STATS_H
#define LOADSHARE_POLICY_NODE_STATS_H

#include "base/base.h"

enum offer_outcome {
	OFFER_ADMITTED,
	/* Admitted by a node that was not underloaded. */
	OFFER_FORCED,
	OFFER_REFUSED,
	OFFER_UNANSWERED,
};

struct node_stats {
	/* The shares of offers that it admitted, and that it left unanswered. */
	float admitted, unanswered;
	/* The logarithm of how much faster its jobs run than its calibration says; its variance. */
	float correction, doubt;
	/* A reward is a job that succeeded. A penalty is a failure, or an offer not admitted. */
	u32 rewards, penalties, answers;
	/* It has changed since it was last saved. */
	bool is_dirty;
};

void node_stats_init(struct node_stats *stats);
void node_stats_add_answer(struct node_stats *stats, enum offer_outcome outcome);
void node_stats_add_outcome(struct node_stats *stats, bool has_succeeded);
/* The correction, less the part that chance may explain. */
static inline double node_stats_correction(const struct node_stats *stats)
{
	double square = stats->correction * stats->correction;

	return stats->correction * square / (square + 4 * stats->doubt);
}

void node_stats_correct(struct node_stats *stats, double step);
/* A job ran exp(@surprise) times as fast as .correction says. Chance alone gives that @variance. */
void node_stats_add_speed(struct node_stats *stats, double surprise, double variance);

#endif
