/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that is simulated except the policy: nodes, network and workload. Times are seconds. */
#ifndef LOADSHARE_SIM_SCENARIO_H
#define LOADSHARE_SIM_SCENARIO_H

#include "policy/tuning.h"
#include "sim/curve.h"

/* The mean work at which the rows of Kunz's table apply unscaled. */
#define KUNZ_WORK 5.0

struct machine {
	u32 cpus;
	/* Its speed, and what its calibration gives if that is wrong. */
	double speed, calibrated;
	/* Zero for enough. */
	u32 memory_mib;
	/* The share of its jobs that fail at once; and when that ends, or zero for never. */
	double fails, mended;
	/* The shares of its messages that are lost, and of offers that it refuses while free. */
	double loss, refusals;
	/* When the node goes down and comes back up. If @up is zero, it never goes down. */
	double down, up;
};

enum lengths {
	LENGTHS_EXPONENTIAL,
	LENGTHS_LOGNORMAL,
	LENGTHS_PARETO,
	LENGTHS_CONSTANT
};

struct scenario {
	u32 seed, nodes;
	struct machine machines[MEMBERS_MAX];
	/* Tasks for each CPU at which a node is overloaded. */
	double threshold;
	/* A message's delay, and its cost in CPU time at each end. */
	double delay, cost;
	/* Unless it is zero, nodes measure and tell their status only this often. */
	double status_age;
	struct tuning tuning;
	/* Jobs are detached, and wait in the queue. */
	bool submits;

	/* The rest is for a workload that is generated. */
	u32 jobs, origins, burst, lengths, job_memory_mib;
	/* Arrivals a second at each node. If @load is set, the rate is scaled to give that load. */
	struct curve rate;
	double load, work, shape;
	/* Nodes differ as in Kunz's table, and reading or writing a record takes @io. */
	bool is_kunz;
	double io;
	bool is_lab;
};

void scenario_init(struct scenario *scenario);

/* By the name of an option of "lsctl sim", or the key of a placement setting. */
int scenario_set(struct scenario *scenario, const char *name, const char *value, struct error *why);
/* Whether @name says how jobs are generated, and so has no place beside a trace. */
bool scenario_is_for_workload(const char *name);
/* Checks for settings that are wrong only in combination. */
int scenario_check(const struct scenario *scenario, struct error *why);

/* In CPUs of speed one. */
double scenario_capacity(const struct scenario *scenario);
/* Of the largest node. */
u32 scenario_cpus_max(const struct scenario *scenario);

#endif
