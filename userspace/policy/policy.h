/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policies, and what the placer offers them. A new one is a file and a row in policy.c. */
#ifndef LOADSHARE_POLICY_POLICY_H
#define LOADSHARE_POLICY_POLICY_H

#include "policy/placer.h"

struct policy {
	const char *name;
	struct decision (*choose)(struct placer *placer, const struct placement *job,
				  bool may_hold);
	/* For an automaton: how many states it has now, each with its own probabilities. */
	unsigned int (*states)(const struct placer *placer);
	/* If it has several: the node whose being free defines @state. */
	unsigned int (*state_node)(const struct placer *placer, unsigned int state);
};

extern const struct policy policy_automaton, policy_automaton_classic, policy_local;
/* Not one that users can name. */
extern const struct policy policy_pinned;

/* The default is first, and NULL last. */
extern const struct policy *const policies[];

const struct policy *policy_find(const char *name);

bool node_is_eligible(const struct placer *placer, const struct placement *job, unsigned int node);
/* Eligible, underloaded, and not about to be filled by our own offers. */
bool node_is_free(const struct placer *placer, const struct placement *job, unsigned int node);

typedef bool node_filter(const struct placer *placer, const struct placement *job,
			 unsigned int node);

/* The probabilities of the other available nodes, in one state of one policy. */
struct odds *policy_odds(struct placer *placer, const struct policy *policy, unsigned int state);

/* Draws among the nodes that pass @filter, each weighing at least @floor. Or PLACER_NOWHERE. */
unsigned int policy_draw(struct placer *placer, const struct placement *job,
			 const struct odds *odds, node_filter *filter, double floor);

/* Forces the job on the eligible node where it would get most of a CPU, or fails it. */
struct decision policy_share_least_loaded(struct placer *placer, const struct placement *job);

void policy_forget_all(struct placer *placer);

#endif
