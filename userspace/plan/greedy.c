// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Min-min and max-min. Each step finds where every waiting task would end soonest, and adds the one
 * for which that is earliest, or latest; among equals, the first. Taken literally that is cubic, so
 * each passes over the tasks that provably cannot be next.
 *
 * Max-min would favour a wide task for the very reason that it has to wait. So whole tasks that fit
 * in the wait go first, as they do in Kamthe and Lee's second example.
 */
#include <string.h>

#include "base/program.h"
#include "plan/timeline.h"

struct greedy {
	struct plan *plan;
	struct timeline timeline;
	u32 added;
	bool *is_added;
	/* Those that each step looks at. */
	u32 *waiting, waiting_count;
	/* By task, as of when it was last looked at: when it would end, or how long it takes. */
	double *bounds;
	/* For min-min. By node: the tasks from shortest there, and how far those are all added. */
	u32 *shortest, *passed;
};

struct candidate {
	u32 task;
	double end;
};

static bool is_wide(const struct greedy *greedy, u32 task)
{
	return greedy->plan->problem->tasks[task].width > 1;
}

static struct candidate weigh(struct greedy *greedy, u32 task, double enough)
{
	return (struct candidate){ task, timeline_choose(&greedy->timeline, task,
							 plan_slots(greedy->plan, task), enough) };
}

static bool is_earlier(struct candidate a, struct candidate b)
{
	return a.end != b.end ? a.end < b.end : a.task < b.task;
}

static bool is_later(struct candidate a, struct candidate b)
{
	return a.end != b.end ? a.end > b.end : a.task < b.task;
}

static void rank_on_each_node(struct greedy *greedy)
{
	const struct problem *problem = greedy->plan->problem;
	u32 count = problem->task_count;
	double *keys = allocate_array(double, count);

	greedy->shortest = allocate_array(u32, (size_t)count * problem->node_count);
	greedy->passed = allocate_array(u32, problem->node_count);
	for (u32 node = 0; node < problem->node_count; node++) {
		for (u32 task = 0; task < count; task++)
			keys[task] = problem_time(problem, task, node)->mean;
		rank_by(keys, count, greedy->shortest + (size_t)node * count);
	}
	free(keys);
}

/* A whole task can be next only as some node's shortest. A wide one ends no sooner than it did. */
static u32 next_earliest(struct greedy *greedy)
{
	const struct problem *problem = greedy->plan->problem;
	struct candidate best = { 0, INFINITY }, other;

	for (u32 node = 0; node < problem->node_count; node++) {
		const u32 *tasks = greedy->shortest + (size_t)node * problem->task_count;
		u32 *at = &greedy->passed[node];

		while (*at < problem->task_count &&
		       (greedy->is_added[tasks[*at]] || is_wide(greedy, tasks[*at])))
			++*at;
		if (*at == problem->task_count)
			continue;
		other = (struct candidate){ tasks[*at],
					    greedy->timeline.earliest_time[node] +
						    problem_time(problem, tasks[*at], node)->mean };
		best = is_earlier(other, best) ? other : best;
	}
	for (u32 i = 0; i < greedy->waiting_count; i++) {
		u32 task = greedy->waiting[i];

		if (!is_earlier((struct candidate){ task, greedy->bounds[task] }, best))
			continue;
		other = weigh(greedy, task, 0);
		greedy->bounds[task] = other.end;
		best = is_earlier(other, best) ? other : best;
	}
	return best.task;
}

/* No sooner than its best: where it was last best, or where the latest task so far is. */
static double end_at_most(struct greedy *greedy, u32 task, struct candidate latest)
{
	const struct problem *problem = greedy->plan->problem;
	const double *ready = greedy->timeline.earliest_time;
	const u32 *slots = plan_slots(greedy->plan, task);
	double end = ready[problem->node_of[*slots]] + greedy->bounds[task];
	u32 node;

	if (is_wide(greedy, task))
		return timeline_end(&greedy->timeline, task, slots);
	if (end < latest.end)
		return end;
	node = problem->node_of[*plan_slots(greedy->plan, latest.task)];
	return ready[node] + problem_time(problem, task, node)->mean;
}

/* The longest whole task that fits where a slot would idle until @wide starts, or else @wide. */
static u32 fill_gap_before(const struct greedy *greedy, u32 wide)
{
	const struct problem *problem = greedy->plan->problem;
	const struct moments *ready = greedy->timeline.ready;
	const u32 *slots = plan_slots(greedy->plan, wide),
		  *end = slots + problem->tasks[wide].width;
	double start = 0;

	for (const u32 *slot = slots; slot < end; slot++)
		start = max(start, ready[*slot].mean);
	for (u32 i = 0; i < greedy->waiting_count; i++) {
		u32 task = greedy->waiting[i];

		for (const u32 *slot = slots; slot < end && !is_wide(greedy, task); slot++)
			if (problem_time(problem, task, problem->node_of[*slot])->mean <=
			    start - ready[*slot].mean)
				return task;
	}
	return wide;
}

static u32 next_latest(struct greedy *greedy)
{
	const struct problem *problem = greedy->plan->problem;
	struct candidate best = { 0, -INFINITY }, other;

	for (u32 i = 0; i < greedy->waiting_count; i++) {
		u32 task = greedy->waiting[i], node;

		if (i && greedy->waiting_count < problem->task_count &&
		    !is_later((struct candidate){ task, end_at_most(greedy, task, best) }, best))
			continue;
		other = weigh(greedy, task, best.end);
		node = problem->node_of[*plan_slots(greedy->plan, task)];
		greedy->bounds[task] = problem_time(problem, task, node)->mean;
		best = is_later(other, best) ? other : best;
	}
	return best.task;
}

static void add(struct greedy *greedy, u32 task)
{
	u32 at = 0;

	timeline_add(&greedy->timeline, weigh(greedy, task, 0).task,
		     plan_slots(greedy->plan, task));
	greedy->plan->order[greedy->added++] = task;
	greedy->is_added[task] = true;
	while (at < greedy->waiting_count && greedy->waiting[at] != task)
		at++;
	if (at < greedy->waiting_count)
		memmove(greedy->waiting + at, greedy->waiting + at + 1,
			(--greedy->waiting_count - at) * sizeof(task));
}

void plan_greedily(struct plan *plan, enum greed greed, bool stochastic)
{
	u32 count = plan->problem->task_count;
	struct greedy greedy = {
		plan,
		.is_added = allocate_array(bool, count),
		.waiting = allocate_array(u32, count),
		.waiting_count = greed == SHORTEST_FIRST ? plan->problem->wide_count : count,
		.bounds = allocate_array(double, count),
	};

	timeline_init(&greedy.timeline, plan->problem, stochastic);
	plan_order_by_length(plan);
	memcpy(greedy.waiting, plan->order, count * sizeof(*plan->order));
	if (greed == SHORTEST_FIRST)
		rank_on_each_node(&greedy);
	while (greedy.added < count) {
		u32 task = greed == SHORTEST_FIRST ? next_earliest(&greedy) : next_latest(&greedy),
		    filler;

		while (greed == LONGEST_FIRST && is_wide(&greedy, task) &&
		       (filler = fill_gap_before(&greedy, task)) != task)
			add(&greedy, filler);
		add(&greedy, task);
	}
	timeline_exit(&greedy.timeline);
	free(greedy.is_added);
	free(greedy.waiting);
	free(greedy.bounds);
	free(greedy.shortest);
	free(greedy.passed);
}
