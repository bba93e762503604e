/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a trace under a policy in virtual time. Each node has a placer, the same code that an agent
 * runs. Only what surrounds the placer is modelled: the CPUs, admission and the messages.
 */
#ifndef LOADSHARE_SIM_SIMULATION_H
#define LOADSHARE_SIM_SIMULATION_H

#include "policy/policy.h"
#include "sim/scenario.h"
#include "sim/trace.h"

/* Baselines that know everything at no cost: one queue for all CPUs, and the shortest queue. */
extern const struct policy policy_pooled, policy_exact;
/* The baseline for jobs that are submitted. */
extern const struct policy policy_easy;

struct sim_result {
	/* Seconds, for each job of the trace. The caller frees it. */
	double *responses;
	/* These count tasks. Heartbeats are not among the messages. */
	u64 transfers, refusals, timeouts, reruns, failures, messages;
	/* Two sums over the tasks, and the longest wait. Times are seconds. */
	double bounded_slowdowns, waits, max_wait;
};

/* One of the agents' policies or a baseline, by index from zero; NULL after the last. */
const struct policy *simulated_policy(size_t index);
/* Each baseline is either for jobs that are submitted, or for others. */
bool policy_can_simulate(const struct policy *policy, bool submits);

/* Draws the jobs of a scenario. They depend on its seed, and on nothing that a policy does. */
int workload_generate(const struct scenario *scenario, struct trace *trace, struct error *why);
int simulate(const struct scenario *scenario, const struct trace *trace,
	     const struct policy *policy, struct sim_result *result, struct error *why);

#endif
