/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The probability vector of a stochastic learning automaton, with the linear reward-penalty scheme
 * and the rates of T. Kunz, "The Influence of Different Workload Descriptions on a Heuristic Load
 * Balancing Scheme" (1991). The actions on offer may change; their probabilities sum to one.
 */
#ifndef LOADSHARE_POLICY_ODDS_H
#define LOADSHARE_POLICY_ODDS_H

#include "base/base.h"

#define ODDS_REWARD 0.25
#define ODDS_PENALTY 0.3

struct action_odds {
	bool offered;
	double probability;
	u64 rewards, penalties;
};

/* All zeros is a vector with no actions. */
struct odds {
	struct action_odds *action;
	unsigned int size, offered;
};

/* A newcomer gets an even share, and a leaver's goes to the rest. Both keep the others' ratios. */
void odds_offer(struct odds *odds, unsigned int action, bool offered);

/* Does nothing if @action is no longer on offer. */
void odds_learn(struct odds *odds, unsigned int action, bool success);

void odds_exit(struct odds *odds);

#endif
