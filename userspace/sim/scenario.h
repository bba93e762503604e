/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is simulated, but for the policy: the nodes, their network and the workload. Times are
 * seconds.
 */
#ifndef LOADSHARE_SIM_SCENARIO_H
#define LOADSHARE_SIM_SCENARIO_H

#include "policy/tuning.h"
#include "sim/curve.h"

/* The work for which the rows of Kunz's table stand as they are. */
#define KUNZ_WORK 5.0

struct machine {
	u32 cpus;
	double speed;
	/*
	 * The shares of its messages that are lost, and of offers that it refuses though it is
	 * free.
	 */
	double loss, refusals;
	/* It fails at the first, if that is before the second. */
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
	/* Of a message. The cost is CPU time at each end. */
	double delay, cost;
	/* Unless it is zero, nodes measure and tell their status only this often. */
	double status_age;
	struct tuning tuning;

	/* The rest is for a workload that is generated. */
	u32 jobs, origins, burst, lengths;
	/* For each node. With a load, it is scaled to give that. */
	struct curve rate;
	double load, work, shape;
	/* Nodes differ as in Kunz's table, and a record takes so long to read or write. */
	bool is_kunz;
	double io;
};

void scenario_init(struct scenario *scenario);

/* By the name of an option of "lsctl sim", or the key of a placement setting. */
int scenario_set(struct scenario *scenario, const char *name, const char *value, struct error *why);
/* Whether @name says how jobs are generated, and so has no place beside a trace. */
bool scenario_is_for_workload(const char *name);
/* For what is wrong only together. */
int scenario_check(const struct scenario *scenario, struct error *why);

/* In CPUs of speed one. */
double scenario_capacity(const struct scenario *scenario);

#endif
