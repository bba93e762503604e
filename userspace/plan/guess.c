// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A time is taken to be the task's size times the node's slowness, and the two are fitted in turn.
 * Only a task that has run on several nodes can tell one from the other, so nodes start out equal.
 */
#include "plan/guess.h"

#include "base/program.h"

#define ROUNDS 20
/* Seconds on both sides of each node's ratio, so that a few very short runs decide nothing. */
#define DOUBT 0.01

/* On a node of slowness 1. It is infinite for a task with no time. */
static struct moments size_of(const struct problem *problem, u32 task, const double *slowness)
{
	struct moments sum = {};
	u32 count = 0;

	for (u32 node = 0; node < problem->node_count; node++) {
		const struct moments *time = problem_time(problem, task, node);

		if (isinf(time->mean))
			continue;
		sum.mean += time->mean / slowness[node];
		sum.variance += time->variance / (slowness[node] * slowness[node]);
		count++;
	}
	return count ? (struct moments){ sum.mean / count, sum.variance / count } : CANNOT_RUN;
}

static void fit_slowness(const struct problem *problem, double *slowness)
{
	double *times = allocate_array(double, problem->node_count);
	double *sizes = allocate_array(double, problem->node_count);

	for (u32 task = 0; task < problem->task_count; task++) {
		double size = size_of(problem, task, slowness).mean;

		if (problem_choices(problem, task) < 2)
			continue;
		for (u32 node = 0; node < problem->node_count; node++) {
			double time = problem_time(problem, task, node)->mean;

			times[node] += isinf(time) ? 0 : time;
			sizes[node] += isinf(time) ? 0 : size;
		}
	}
	for (u32 node = 0; node < problem->node_count; node++)
		slowness[node] = (times[node] + DOUBT) / (sizes[node] + DOUBT);
	free(times);
	free(sizes);
}

static void fill_in(struct problem *problem, u32 task, struct moments size, const double *slowness)
{
	for (u32 node = 0; node < problem->node_count; node++)
		if (isinf(problem_time(problem, task, node)->mean))
			*problem_time(problem, task, node) =
				(struct moments){ size.mean * slowness[node],
						  size.variance * slowness[node] * slowness[node] };
}

u32 problem_guess_times(struct problem *problem)
{
	double *slowness = allocate_array(double, problem->node_count), sum = 0, squares = 0;
	u32 known = 0;

	for (u32 node = 0; node < problem->node_count; node++)
		slowness[node] = 1;
	for (u32 round = 0; round < ROUNDS; round++)
		fit_slowness(problem, slowness);
	for (u32 task = 0; task < problem->task_count; task++) {
		struct moments size = size_of(problem, task, slowness);

		if (isinf(size.mean))
			continue;
		fill_in(problem, task, size, slowness);
		sum += size.mean;
		squares += size.mean * size.mean + size.variance;
		known++;
	}
	/* A new task may be like any of the others. */
	for (u32 task = 0; known && task < problem->task_count; task++)
		fill_in(problem, task,
			(struct moments){ sum / known,
					  fmax(squares / known - pow(sum / known, 2), 0) },
			slowness);
	free(slowness);
	return known;
}
