// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * plan_quality stochastic | graph
 *
 * Tries the planners on seeded problems. Each line is a figure's value, and then its name.
 */
#include <string.h>

#include "selftests/unit/problems.h"

#define SAMPLES 500
#define SETS 5
#define GRAPHS 200

struct tally {
	double error, static_error, gain, best_gain, count;
};

/* Returns the mean makespan by Monte Carlo, and stores what @name's own view of it was. */
static double try(const struct problem *problem, const char *name, double *predicted, u64 seed)
{
	struct forecast forecast;
	struct plan plan;
	double sampled;

	make_plan(&plan, problem, name, 0.05);
	forecast = plan_forecast(&plan);
	*predicted = strstr(name, "stochastic") ? forecast.makespan.mean :
						  forecast.nominal_makespan;
	sampled = sample_makespan(&plan, SAMPLES, seed);
	free(forecast.spans);
	plan_exit(&plan);
	return sampled;
}

static void compare(struct tally *tally, const struct problem *problem, const char *name, u64 seed)
{
	char stochastic_name[32];
	double predicted, plain = try(problem, name, &predicted, seed), sampled;

	tally->static_error += fabs(predicted / plain - 1);
	snprintf(stochastic_name, sizeof(stochastic_name), "stochastic-%s", name);
	sampled = try(problem, stochastic_name, &predicted, seed);
	tally->error += fabs(predicted / sampled - 1);
	tally->gain += 1 - sampled / plain;
	tally->best_gain += 1 - try(problem, "best", &predicted, seed) / plain;
	tally->count++;
}

static void report_stochastic(const char *name, double wide_share, bool is_spatial)
{
	static const u32 sizes[] = { 40, 100, 200, 500 };
	const char *kind = is_spatial ? "unequal" : "equal";
	struct tally tally = {};
	struct problem problem;
	u64 seed = 1;

	for (size_t size = 0; size < ARRAY_SIZE(sizes); size++) {
		for (u32 nodes = 2; nodes <= 8; nodes++) {
			for (u32 set = 0; set < SETS; set++) {
				invent_kamthe(&problem, sizes[size], nodes, wide_share, is_spatial,
					      &seed);
				compare(&tally, &problem, name, seed);
				problem_exit(&problem);
			}
		}
	}
	printf("%g error: stochastic %s, %s nodes\n", 100 * tally.error / tally.count, name, kind);
	printf("%g static error: %s, %s nodes\n", 100 * tally.static_error / tally.count, name,
	       kind);
	printf("%g gain: stochastic over static %s, %s nodes\n", 100 * tally.gain / tally.count,
	       name, kind);
	printf("%g gain: best over static %s, %s nodes\n", 100 * tally.best_gain / tally.count,
	       name, kind);
}

static void report_graph(const char *name)
{
	double excess = 0, worst = 0, ratio;
	struct problem problem;
	struct plan plan;
	u64 seed = 1;

	for (u32 i = 0; i < GRAPHS; i++) {
		invent_graph(&problem, 6 + i % 4, 2 + i % 3, &seed);
		make_plan(&plan, &problem, name, 1);
		ratio = sample_makespan(&plan, 1, 0) / search_exhaustively(&problem);
		excess += ratio - 1;
		worst = max(worst, ratio - 1);
		plan_exit(&plan);
		problem_exit(&problem);
	}
	printf("%g mean: %s over exhaustive search\n", 100 * excess / GRAPHS, name);
	printf("%g worst: %s over exhaustive search\n", 100 * worst, name);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "graph")) {
		report_graph("graph");
		report_graph("best");
		return 0;
	}
	for (int is_spatial = 0; is_spatial < 2; is_spatial++) {
		report_stochastic("max-min", 0.15, is_spatial);
		report_stochastic("min-min", 0.8, is_spatial);
	}
	return 0;
}
