// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Simulated annealing, by moving a task to another slot or swapping two.
 *
 * Few steps change the makespan, so the energy is the sum of the squares by which the slots' loads
 * pass a target below it. A slot's excess then acts as the price of its time, and tasks drift to
 * where they are relatively cheap. The target closes in as it cools, which levels the loads.
 */
#include <string.h>

#include "base/program.h"
#include "plan/dice.h"
#include "plan/plan.h"

#define STEPS_MAX 45e6
/* Beyond this a step waits for memory. */
#define CACHED_PAIRS 100000
#define STEPS_FOR_EACH_PAIR 10000
/* The target's distance below the makespan, as a share of that, at first and at last. */
#define GAP_FIRST 0.3
#define GAP_LAST 0.002
/* The temperature, as a share of the energy of a typical task. */
#define HEAT_FIRST 0.1
#define HEAT_LAST 0.001
/* Steps uphill by more than so many times the temperature are not worth a draw. */
#define HOPELESS 12

struct annealing {
	const struct problem *problem;
	/* By task. */
	u32 *slots;
	/* By slot. */
	double *loads;
	double target, temperature;
	u64 dice;
};

static double energy(const struct annealing *annealing, double load)
{
	double excess = max(load - annealing->target, 0.0);

	return excess * excess;
}

/* Returns the change in energy. */
static double charge(struct annealing *annealing, u32 slot, double time)
{
	double before = energy(annealing, annealing->loads[slot]);

	return energy(annealing, annealing->loads[slot] += time) - before;
}

static double time_on(const struct problem *problem, u32 task, u32 slot)
{
	return problem_time(problem, task, problem->node_of[slot])->mean;
}

static double move(struct annealing *annealing, u32 task, u32 to)
{
	const struct problem *problem = annealing->problem;
	double leaving, coming, change = 0;
	u32 from = annealing->slots[task];

	leaving = time_on(problem, task, from);
	coming = time_on(problem, task, to);
	for (u32 i = 0; i < problem->tasks[task].edge_count; i++) {
		const struct edge *edge = &problem->edges[problem->tasks[task].first_edge + i];
		u32 slot = annealing->slots[edge->to], node = problem->node_of[slot];
		double was = node == problem->node_of[from] ? 0 : edge->cost;
		double is = node == problem->node_of[to] ? 0 : edge->cost;

		leaving += was;
		coming += is;
		change += charge(annealing, slot, is - was);
	}
	annealing->slots[task] = to;
	change += charge(annealing, from, -leaving);
	return change + charge(annealing, to, coming);
}

static bool accepts(struct annealing *annealing, double change)
{
	return change <= 0 ||
	       (change < HOPELESS * annealing->temperature &&
		roll(&annealing->dice, ~0U) < ~0U * exp(-change / annealing->temperature));
}

static void try_step(struct annealing *annealing, bool is_swap)
{
	const struct problem *problem = annealing->problem;
	u32 task = roll(&annealing->dice, problem->task_count), from = annealing->slots[task];
	u32 other = roll(&annealing->dice, is_swap ? problem->task_count : problem->slot_count);
	u32 to = is_swap ? annealing->slots[other] : other;
	double gained = time_on(problem, task, to), lost = time_on(problem, task, from);
	double change, *loads = annealing->loads;

	if (is_swap) {
		gained -= time_on(problem, other, to);
		lost -= time_on(problem, other, from);
	}
	if (from == to || isinf(gained - lost))
		return;
	/* Without edges the change is known beforehand, and most steps need no undoing. */
	if (!problem->edge_count &&
	    !accepts(annealing,
		     energy(annealing, loads[to] + gained) + energy(annealing, loads[from] - lost) -
			     energy(annealing, loads[to]) - energy(annealing, loads[from])))
		return;
	change = move(annealing, task, to);
	change += is_swap ? move(annealing, other, from) : 0;
	if (!problem->edge_count || accepts(annealing, change))
		return;
	move(annealing, task, from);
	if (is_swap)
		move(annealing, other, to);
}

/* Afresh, so that rounding does not build up. Returns the makespan, and stores a typical time. */
static double measure(struct annealing *annealing, double *typical)
{
	const struct problem *problem = annealing->problem;
	const u32 *slots = annealing->slots;
	double makespan = 0, total = 0;

	memset(annealing->loads, 0, problem->slot_count * sizeof(total));
	for (u32 task = 0; task < problem->task_count; task++)
		annealing->loads[slots[task]] += time_on(problem, task, slots[task]);
	for (u32 i = 0; i < problem->edge_count; i++) {
		const struct edge *edge = &problem->edges[i];

		if (problem->node_of[slots[edge->from]] != problem->node_of[slots[edge->to]])
			annealing->loads[slots[edge->from]] += edge->cost;
	}
	for (u32 slot = 0; slot < problem->slot_count; slot++) {
		bool is_used = annealing->loads[slot] > 0;

		total += annealing->loads[slot];
		annealing->loads[slot] += problem->ready[slot];
		makespan = is_used ? max(makespan, annealing->loads[slot]) : makespan;
	}
	*typical = total / problem->task_count;
	return makespan;
}

static double between(double first, double last, double progress)
{
	return first * pow(last / first, progress);
}

void plan_anneal(struct plan *plan, double effort, double heat)
{
	const struct problem *problem = plan->problem;
	u32 count = problem->task_count, round_steps = 4 * (count + problem->slot_count);
	double step_cost = 1 + 2.0 * problem->edge_count / count +
			   ((size_t)count * problem->node_count > CACHED_PAIRS ? 6 : 0);
	double steps = min(STEPS_MAX / step_cost,
			   (double)STEPS_FOR_EACH_PAIR * count * problem->slot_count);
	u32 rounds = (u32)(effort * steps / round_steps) + 1;
	struct annealing annealing = { problem, allocate_array(u32, count),
				       allocate_array(double, problem->slot_count) };
	double typical, least, makespan, gap;

	memcpy(annealing.slots, plan->slots, count * sizeof(u32));
	makespan = least = measure(&annealing, &typical);
	for (u32 round = 1; round <= rounds; round++) {
		gap = makespan * between(GAP_FIRST, GAP_LAST, (double)round / rounds);
		annealing.target = least - gap;
		annealing.temperature = heat * typical * (gap + typical) *
					between(HEAT_FIRST, HEAT_LAST, (double)round / rounds);
		for (u32 step = 0; step < round_steps; step++)
			try_step(&annealing, step % 4);
		makespan = measure(&annealing, &typical);
		if (makespan < least)
			memcpy(plan->slots, annealing.slots, count * sizeof(u32));
		least = min(least, makespan);
	}
	free(annealing.slots);
	free(annealing.loads);
}
