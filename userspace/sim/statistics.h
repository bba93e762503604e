/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a simulation's response times come to. NAN stands for a figure that they do not give. */
#ifndef LOADSHARE_SIM_STATISTICS_H
#define LOADSHARE_SIM_STATISTICS_H

#include "sim/simulation.h"

enum measure {
	MEASURE_MEAN,
	MEASURE_P50,
	MEASURE_P95,
	MEASURE_P99,
	MEASURES
};

struct estimate {
	/* The second is half the width of the 95% confidence interval. */
	double value, margin;
};

#define COURSE_STEPS 240

struct statistics {
	/* Slowdown is response over work, for the jobs that have any. */
	struct estimate response[MEASURES], slowdown[MEASURES];
	double class_response[CLASS_COUNT];
	/* The work that arrives, over what the nodes could do in that time. */
	double load;

	/* The course of the run; or with a rate that repeats, of its mean period. */
	double step, jobs_present[COURSE_STEPS], arrivals_response[COURSE_STEPS];
	/* From the peak's end, until the jobs present are within a tenth of those before it. */
	double recovery;
};

void statistics_compute(struct statistics *statistics, const struct scenario *scenario,
			const struct trace *trace, const double *responses);

#endif
