// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of algorithms, and "best", which tries the others and improves on the winner. */
#include <string.h>

#include "plan/timeline.h"

/* Beyond these, "best" does not start from the planners whose time grows with the square. */
#define SQUARE_TASKS_MAX 5000
#define SQUARE_WIDE_WORK_MAX 4e6

static void min_min(struct plan *plan, double effort)
{
	plan_greedily(plan, SHORTEST_FIRST, false);
}

static void max_min(struct plan *plan, double effort)
{
	plan_greedily(plan, LONGEST_FIRST, false);
}

static void stochastic_min_min(struct plan *plan, double effort)
{
	plan_greedily(plan, SHORTEST_FIRST, true);
}

static void stochastic_max_min(struct plan *plan, double effort)
{
	plan_greedily(plan, LONGEST_FIRST, true);
}

/* A problem with wide tasks has no edges, and so nothing to merge. */
static void graph(struct plan *plan, double effort)
{
	if (plan->problem->wide_count) {
		plan_multifit(plan, effort);
		return;
	}
	plan_by_merging(plan);
	plan_anneal(plan, effort / 20, 0);
}

struct contest {
	struct plan *best, trial;
	struct timeline timeline;
	double least;
};

static void judge(struct contest *contest)
{
	double makespan = timeline_play(&contest->timeline, &contest->trial, NULL).mean;

	if (makespan < contest->least)
		plan_copy(contest->best, &contest->trial);
	contest->least = min(contest->least, makespan);
}

static void enter(struct contest *contest, void (*make)(struct plan *plan, double effort),
		  double effort)
{
	make(&contest->trial, effort);
	judge(contest);
}

static void best(struct plan *plan, double effort)
{
	const struct problem *problem = plan->problem;
	double wide = problem->portion_count - problem->task_count;
	struct contest contest = { plan, .least = INFINITY };
	bool varies = problem_varies(problem);

	plan_init(&contest.trial, problem);
	timeline_init(&contest.timeline, problem, true);
	enter(&contest, plan_multifit, effort);
	if (wide * problem->task_count * problem->node_count <= SQUARE_WIDE_WORK_MAX) {
		enter(&contest, min_min, effort);
		if (problem->task_count <= SQUARE_TASKS_MAX)
			enter(&contest, max_min, effort);
		if (problem->wide_count && varies) {
			enter(&contest, stochastic_min_min, effort);
			enter(&contest, stochastic_max_min, effort);
		}
	}
	if (!problem->wide_count) {
		enter(&contest, graph, effort);
		/* The order is free then, and short tasks at the end absorb surprises best. */
		plan_order_by_length(plan);
		plan_copy(&contest.trial, plan);
		plan_anneal(&contest.trial, varies ? effort / 2 : effort, 1);
		judge(&contest);
	}
	if (problem->wide_count || varies)
		plan_climb(plan, problem->wide_count ? effort : effort / 2);
	timeline_exit(&contest.timeline);
	plan_exit(&contest.trial);
}

const struct algorithm algorithms[] = {
	{ "best", best },
	{ "min-min", min_min },
	{ "max-min", max_min },
	{ "stochastic-min-min", stochastic_min_min },
	{ "stochastic-max-min", stochastic_max_min },
	{ "multifit", plan_multifit },
	{ "graph", graph },
	{},
};

const struct algorithm *algorithm_find(const char *name, struct error *why)
{
	error_set(why, 0, "there is no algorithm '%s'; use", name);
	for (const struct algorithm *algorithm = algorithms; algorithm->name; algorithm++) {
		if (!strcmp(algorithm->name, name))
			return algorithm;
		error_suggest(why, algorithm->name, algorithm == algorithms, !algorithm[1].name);
	}
	return NULL;
}
