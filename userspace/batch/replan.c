// SPDX-License-Identifier: GPL-2.0-or-later
/* Plans what is left of a batch, from the estimates and how the batch has gone so far. */
#include <utlist.h>

#include "base/program.h"
#include "batch/planner.h"

/* A slot is behind by more than this many seconds and this share of the time that is left. */
#define LAG_MIN 0.25
#define LAG_SHARE 0.05
/* A search may take about this share of the time that it plans for. */
#define SEARCH_SHARE 0.02
#define EFFORT_MIN 0.002
/* Nothing starts while a plan is being made, so they are this many times as far apart. */
#define REST 10

struct replanning {
	struct batch *batch;
	struct planner *planner;
	const struct problem *estimates;
	/* By node: how much longer than estimated its lines take. */
	double *slowness;
	struct problem problem;
	/* By the new problem's tasks. */
	struct line **lines;
};

/* A node is like the others until its own lines have outweighed a typical one. */
static double *measure_slowness(const struct batch *batch)
{
	const struct site *sites = batch->planner->sites;
	u32 count = batch->planner->estimates->problem.node_count;
	double *slowness = allocate_array(double, count), actual = LAG_MIN, expected = LAG_MIN,
	       doubt;

	for (u32 node = 0; node < count; node++) {
		actual += sites[node].actual;
		expected += sites[node].expected;
	}
	doubt = expected / (double)(batch->ended + 1);
	for (u32 node = 0; node < count; node++)
		slowness[node] = (sites[node].actual + doubt * actual / expected) /
				 (sites[node].expected + doubt);
	return slowness;
}

/* In seconds from now. What is overdue, a line or a CPU, is taken to need as long again. */
static double time_until_free(const struct replanning *replanning, u32 slot)
{
	const struct worker *worker = replanning->planner->slots[slot].worker;
	u32 node = replanning->estimates->node_of[slot];

	if (!worker || worker->lane.stage == LANE_IDLE)
		return 0;
	if (!worker->line)
		return (double)(clock_ns() - worker->lane.since_ns) / NSEC_PER_SEC;
	return fabs(problem_time(replanning->estimates, worker->line->task, node)->mean *
			    replanning->slowness[node] -
		    (double)(clock_ns() - worker->line->started_ns) / NSEC_PER_SEC);
}

static bool is_behind(const struct replanning *replanning)
{
	const struct planner *planner = replanning->planner;
	double now = batch_seconds(replanning->batch, clock_ns());
	double lag = max(LAG_MIN, LAG_SHARE * (planner->end - now));

	for (u32 slot = 0; slot < replanning->estimates->slot_count; slot++)
		if (planner->slots[slot].bookings &&
		    now + time_until_free(replanning, slot) >
			    planner->slots[slot].bookings->start + lag)
			return true;
	return false;
}

/* Whether @line can be planned now. It fails if it never will. */
static bool is_plannable(struct replanning *replanning, struct line *line)
{
	u32 usable = 0, hopeful = 0;
	const char *why = "";

	for (u32 node = 0; node < replanning->estimates->node_count; node++) {
		const struct site *site = &replanning->planner->sites[node];

		if (isinf(problem_time(replanning->estimates, line->task, node)->mean))
			continue;
		usable += !site->is_out;
		if (site->is_out && trouble_is_hopeless(&site->trouble))
			why = site->why;
		else
			hopeful++;
	}
	if (usable >= line->width)
		return true;
	if (hopeful < line->width)
		line_fail(replanning->batch, line, why);
	return false;
}

static void pose_times(struct replanning *replanning, u32 task)
{
	for (u32 node = 0; node < replanning->problem.node_count; node++) {
		struct moments time = *problem_time(replanning->estimates,
						    replanning->lines[task]->task, node);
		double slowness = replanning->slowness[node];

		if (!replanning->planner->sites[node].is_out)
			*problem_time(&replanning->problem, task, node) = (struct moments){
				time.mean * slowness, time.variance * slowness * slowness
			};
	}
}

static void pose(struct replanning *replanning)
{
	const struct problem *estimates = replanning->estimates;
	u32 *widths = allocate_array(u32, estimates->task_count), count = 0;
	u32 *numbers = allocate_array(u32, estimates->task_count);
	u32 *slots = allocate_array(u32, estimates->node_count);
	struct line *line, *next;

	memset(numbers, 0xff, estimates->task_count * sizeof(*numbers));
	DL_FOREACH_SAFE(replanning->batch->waiting, line, next) {
		if (!is_plannable(replanning, line))
			continue;
		numbers[line->task] = count;
		widths[count] = line->width;
		replanning->lines[count++] = line;
	}
	for (u32 slot = 0; slot < estimates->slot_count; slot++)
		slots[estimates->node_of[slot]]++;
	problem_init(&replanning->problem, count, widths, estimates->node_count, slots);
	problem_copy_edges(&replanning->problem, estimates, numbers);
	for (u32 task = 0; task < count; task++)
		pose_times(replanning, task);
	for (u32 slot = 0; slot < estimates->slot_count; slot++)
		replanning->problem.ready[slot] = time_until_free(replanning, slot);
	free(widths);
	free(numbers);
	free(slots);
}

static double affordable_effort(const struct problem *problem)
{
	double work = 0;

	for (u32 task = 0; task < problem->task_count; task++)
		work += problem_least_time(problem, task) * problem->tasks[task].width;
	return min(max(SEARCH_SHARE * work / problem->slot_count, EFFORT_MIN), 1.0);
}

static void book(struct replanning *replanning)
{
	const struct problem *problem = &replanning->problem;
	struct planner *planner = replanning->planner;
	struct forecast forecast;
	struct plan plan;
	double now;

	plan_init(&plan, problem);
	planner->algorithm->make(&plan, affordable_effort(problem) / (planner->plans ? 4 : 1));
	forecast = plan_forecast(&plan);
	now = batch_seconds(replanning->batch, clock_ns());
	planner->end = max(planner->end, now + forecast.makespan.mean);
	planner->bookings = allocate_array(struct booking, problem->portion_count);
	for (u32 at = problem->task_count; at--;) {
		u32 task = plan.order[at], *slots = plan_slots(&plan, task);

		for (u32 rank = 0; rank < problem->tasks[task].width; rank++) {
			struct booking *booking = &planner->bookings[slots + rank - plan.slots];

			*booking = (struct booking){ replanning->lines[task],
						     now + forecast.spans[task].start, slots };
			LL_PREPEND(planner->slots[slots[rank]].bookings, booking);
		}
	}
	planner->booked_slots = plan.slots;
	plan.slots = NULL;
	plan_exit(&plan);
	free(forecast.spans);
}

static void replan(struct replanning *replanning)
{
	struct planner *planner = replanning->planner;
	u64 began_ns = clock_ns();

	replanning->lines = allocate_array(struct line *, replanning->batch->waiting_count);
	pose(replanning);
	free(planner->bookings);
	free(planner->booked_slots);
	planner->bookings = NULL;
	planner->booked_slots = NULL;
	planner->end = 0;
	for (u32 i = 0; i < replanning->problem.slot_count; i++) {
		struct slot *slot = &planner->slots[i];
		double ready = replanning->problem.ready[i];
		bool is_placing = slot->worker && slot->worker->lane.stage == LANE_PLACING;

		slot->bookings = NULL;
		slot->was_waiting = is_placing && ready > LAG_MIN / 2;
		planner->end = max(planner->end, batch_seconds(replanning->batch, began_ns) +
							 (is_placing ? 0 : ready));
	}
	if (replanning->problem.task_count)
		book(replanning);
	if (!planner->plans++)
		planner->expected_makespan = planner->end;
	planner->seen = replanning->batch->waiting_count;
	planner->is_stale = false;
	planner->next_ns = clock_ns() + REST * (clock_ns() - began_ns);
	problem_exit(&replanning->problem);
	free(replanning->lines);
}

void planner_review(struct batch *batch)
{
	struct planner *planner = batch->planner;
	struct replanning replanning = { batch, planner, &planner->estimates->problem };

	if (!batch->waiting || clock_ns() < planner->next_ns)
		return;
	replanning.slowness = measure_slowness(batch);
	if (planner->is_stale || batch->waiting_count > planner->seen || is_behind(&replanning))
		replan(&replanning);
	free(replanning.slowness);
}
