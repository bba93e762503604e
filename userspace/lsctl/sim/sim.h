/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The runs of one "lsctl sim": sim.c makes them, and report.c shows them. */
#ifndef LOADSHARE_LSCTL_SIM_SIM_H
#define LOADSHARE_LSCTL_SIM_SIM_H

#include "lsctl/common/command.h"
#include "sim/statistics.h"

#define STUDY_POLICIES_MAX 32
#define STUDY_VALUES_MAX 64

struct result {
	u32 nodes, seed;
	u64 jobs, tasks, skipped;
	/* Its .responses has been freed. */
	struct sim_result outcome;
	struct statistics statistics;
};

struct study {
	const struct policy *policies[STUDY_POLICIES_MAX];
	size_t policy_count;
	bool submits;
	/* The parameter that is swept, or NULL; there is then one value, which is NULL too. */
	char *swept, *values[STUDY_VALUES_MAX];
	size_t value_count;
	/* By value, and then by policy. */
	struct result *results;
};

json_t *study_describe(const struct study *study);
void study_show(const struct study *study);
void study_draw(const void *study, FILE *file);

#endif
