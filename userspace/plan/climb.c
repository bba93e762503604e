// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Local search on the expected makespan itself, which sees waiting and variance as loads cannot.
 * Each step changes the plan at random, plays it, and keeps it if it is no worse than the plan was
 * a while ago. That lets it out of shallow dips with nothing to tune.
 */
#include <string.h>

#include "base/program.h"
#include "plan/dice.h"
#include "plan/timeline.h"

/* In units of about what a whole task takes to play. */
#define WORK_MAX 40e6
#define STEPS_FOR_EACH_PAIR 500
#define STEPS_FOR_EACH_MEMORY 75

static bool can_move(const struct plan *plan, u32 task, u32 portion, u32 slot)
{
	const struct problem *problem = plan->problem;
	u32 node = problem->node_of[slot];

	for (u32 i = 0; i < problem->tasks[task].width; i++)
		if (i != portion && problem->node_of[plan_slots(plan, task)[i]] == node)
			return false;
	return isfinite(problem_time(problem, task, node)->mean);
}

static void reorder(struct plan *plan, u32 from, u32 to)
{
	u32 task = plan->order[from], *order = plan->order;

	if (from < to)
		memmove(order + from, order + from + 1, (to - from) * sizeof(task));
	else
		memmove(order + to + 1, order + to, (from - to) * sizeof(task));
	order[to] = task;
}

/* Moves a portion, or swaps two; and may move a task in the order, or swap those two. */
static void change(struct plan *plan, u64 *dice)
{
	const struct problem *problem = plan->problem;
	u32 at = roll(dice, problem->task_count), other_at = roll(dice, problem->task_count);
	u32 task = plan->order[at], other = plan->order[other_at];
	u32 portion = roll(dice, problem->tasks[task].width);
	u32 other_portion = roll(dice, problem->tasks[other].width);
	u32 *own = plan_slots(plan, task) + portion, *its = plan_slots(plan, other) + other_portion;
	u32 slot = roll(dice, problem->slot_count), old = *own;
	bool is_swap = roll(dice, 2), keeps_order = !problem->wide_count || roll(dice, 2);

	if (is_swap && can_move(plan, task, portion, *its) &&
	    can_move(plan, other, other_portion, old)) {
		*own = *its;
		*its = old;
	} else if (!is_swap && (keeps_order || roll(dice, 2)) &&
		   can_move(plan, task, portion, slot)) {
		*own = slot;
	}
	if (keeps_order)
		return;
	if (is_swap) {
		plan->order[at] = other;
		plan->order[other_at] = task;
	} else {
		reorder(plan, at, other_at);
	}
}

static double work_of_step(const struct timeline *timeline)
{
	const struct problem *problem = timeline->problem;
	double slots = problem->slot_count, wide = problem->portion_count - problem->task_count;

	return problem->task_count + problem->edge_count + 6 * (wide + slots) +
	       (timeline->covariance ? (2 * wide + slots) * slots / 4 : 0);
}

void plan_climb(struct plan *plan, double effort)
{
	const struct problem *problem = plan->problem;
	double least, makespan, other, *past;
	struct plan current, trial;
	struct timeline timeline;
	u32 steps, memory;
	u64 dice = 0;

	timeline_init(&timeline, problem, true);
	steps = (u32)(effort * min(WORK_MAX / work_of_step(&timeline),
				   (double)STEPS_FOR_EACH_PAIR * problem->portion_count *
					   problem->slot_count));
	memory = steps / STEPS_FOR_EACH_MEMORY / max(problem->task_count, 1U) ?: 1;
	past = allocate_array(double, memory);
	plan_init(&current, problem);
	plan_init(&trial, problem);
	plan_copy(&current, plan);
	makespan = least = timeline_play(&timeline, plan, NULL).mean;
	for (u32 step = 0; step < steps; step++) {
		plan_copy(&trial, &current);
		change(&trial, &dice);
		other = timeline_play(&timeline, &trial, NULL).mean;
		if (other <= makespan || other <= past[step % memory]) {
			plan_copy(&current, &trial);
			makespan = other;
		}
		if (makespan < least)
			plan_copy(plan, &current);
		least = min(least, makespan);
		past[step % memory] = makespan;
	}
	plan_exit(&trial);
	plan_exit(&current);
	free(past);
	timeline_exit(&timeline);
}
