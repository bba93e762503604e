/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a trace under a policy in virtual time. Each node has a placer, the very code that an agent
 * has, and what is modelled is all around that: the CPUs, admission and the messages.
 */
#ifndef LOADSHARE_SIM_SIMULATION_H
#define LOADSHARE_SIM_SIMULATION_H

#include "policy/policy.h"
#include "sim/scenario.h"
#include "sim/trace.h"

/* Yardsticks that know everything at no cost: one queue before all CPUs, and the shortest queue. */
extern const struct policy policy_pooled, policy_exact;

struct outcome {
	/* Seconds, for each job of the trace. The caller frees it. */
	double *responses;
	/* These count tasks. Heartbeats are not among the messages. */
	u64 transfers, refusals, timeouts, reruns, messages;
};

/* One of the agents' policies or a yardstick, by index from zero; NULL after the last. */
const struct policy *simulated_policy(size_t index);

int simulate(const struct scenario *scenario, const struct trace *trace,
	     const struct policy *policy, struct outcome *outcome, struct error *why);

#endif
