// SPDX-License-Identifier: GPL-2.0-or-later
/* Plans what is left of a batch, from the estimates and how the batch has gone so far. */
#include "batch/planner.h"

/* A slot is behind if it lags by this many seconds, and by this share of the time left. */
#define LAG_MIN 0.25
#define LAG_SHARE 0.05
/* A search may take about this share of the time that it plans for. */
#define SEARCH_SHARE 0.02
#define EFFORT_MIN 0.002
/* No line starts during planning, so the gap between plans is this many times their cost. */
#define PLAN_GAP 10

struct replan {
	struct batch *batch;
	struct planner *planner;
	const struct problem *estimates;
	/* By node: how much longer than estimated its lines take. */
	double *slowness;
	struct problem problem;
	/* By the new problem's tasks. */
	struct line **lines;
};

/* Each node's own figure is blended with the average, which weighs as much as one typical line. */
static double *measure_slowness(const struct batch *batch)
{
	const struct plan_node *nodes = batch->planner->nodes;
	u32 count = batch->planner->estimates->problem.node_count;
	double *slowness = allocate_array(double, count), actual = LAG_MIN, expected = LAG_MIN,
	       prior;

	for (u32 node = 0; node < count; node++) {
		actual += nodes[node].actual;
		expected += nodes[node].expected;
	}
	prior = expected / (double)(batch->ended + 1);
	for (u32 node = 0; node < count; node++)
		slowness[node] = (nodes[node].actual + prior * actual / expected) /
				 (nodes[node].expected + prior);
	return slowness;
}

/* In seconds from now. An overdue line, or a wait for a CPU, is assumed to need as long again. */
static double time_until_free(const struct replan *replan, u32 slot)
{
	const struct pilot *pilot = replan->planner->slots[slot].pilot;
	u32 node = replan->estimates->node_of[slot];

	if (!pilot || pilot->stage == PILOT_IDLE)
		return 0;
	if (!pilot->line)
		return (double)(clock_ns() - pilot->since_ns) / NSEC_PER_SEC;
	return fabs(problem_time(replan->estimates, pilot->line->task, node)->mean *
			    replan->slowness[node] -
		    (double)(clock_ns() - pilot->line->started_ns) / NSEC_PER_SEC);
}

static bool is_behind(const struct replan *replan)
{
	const struct planner *planner = replan->planner;
	double now = batch_seconds(replan->batch, clock_ns());
	double lag = max(LAG_MIN, LAG_SHARE * (planner->end - now));

	for (u32 slot = 0; slot < replan->estimates->slot_count; slot++)
		if (planner->slots[slot].bookings &&
		    now + time_until_free(replan, slot) >
			    planner->slots[slot].bookings->start + lag)
			return true;
	return false;
}

/* Whether @line can be planned now. A line that never can be is failed. */
static bool is_plannable(struct replan *replan, struct line *line)
{
	u32 usable = 0, possible = 0;
	const char *why = "";

	for (u32 node = 0; node < replan->estimates->node_count; node++) {
		const struct plan_node *state = &replan->planner->nodes[node];

		if (isinf(problem_time(replan->estimates, line->task, node)->mean))
			continue;
		usable += !state->is_excluded;
		if (state->is_excluded && refusals_are_final(&state->refusals))
			why = state->why;
		else
			possible++;
	}
	if (usable >= line->width)
		return true;
	if (possible < line->width)
		line_fail(replan->batch, line, why);
	return false;
}

/* The node where the line's last try failed, if the line can do without it; or NO_NAME. */
static u32 node_to_avoid(const struct replan *replan, const struct line *line)
{
	u32 failed = line->failed_on ?
			     names_find(&replan->planner->estimates->nodes, line->failed_on) :
			     NO_NAME;
	u32 others = 0;

	for (u32 node = 0; failed != NO_NAME && node < replan->estimates->node_count; node++)
		others += node != failed && !replan->planner->nodes[node].is_excluded &&
			  !isinf(problem_time(replan->estimates, line->task, node)->mean);
	return others >= line->width ? failed : NO_NAME;
}

static void scale_times(struct replan *replan, u32 task)
{
	u32 avoided = node_to_avoid(replan, replan->lines[task]);

	for (u32 node = 0; node < replan->problem.node_count; node++) {
		struct moments time = *problem_time(replan->estimates, replan->lines[task]->task,
						    node);
		double slowness = replan->slowness[node];

		time.mean *= slowness;
		time.variance = time.variance * slowness * slowness;
		if (!replan->planner->nodes[node].is_excluded && node != avoided)
			*problem_time(&replan->problem, task, node) = time;
	}
}

static void build_problem(struct replan *replan)
{
	const struct problem *estimates = replan->estimates;
	u32 *widths = allocate_array(u32, estimates->task_count), count = 0;
	u32 *numbers = allocate_array(u32, estimates->task_count);
	struct line *line, *next;

	memset(numbers, 0xff, estimates->task_count * sizeof(*numbers));
	DL_FOREACH_SAFE(replan->batch->waiting, line, next) {
		if (!is_plannable(replan, line))
			continue;
		numbers[line->task] = count;
		widths[count] = line->width;
		replan->lines[count++] = line;
	}
	problem_init(&replan->problem, count, widths, estimates->node_count,
		     replan->planner->estimates->slots);
	problem_copy_edges(&replan->problem, estimates, numbers);
	for (u32 task = 0; task < count; task++)
		scale_times(replan, task);
	for (u32 slot = 0; slot < estimates->slot_count; slot++)
		replan->problem.ready[slot] = time_until_free(replan, slot);
	free(widths);
	free(numbers);
}

static double affordable_effort(const struct problem *problem)
{
	double work = 0;

	for (u32 task = 0; task < problem->task_count; task++)
		work += problem_least_time(problem, task) * problem->tasks[task].width;
	return min(max(SEARCH_SHARE * work / problem->slot_count, EFFORT_MIN), 1.0);
}

static void book(struct replan *replan)
{
	const struct problem *problem = &replan->problem;
	struct planner *planner = replan->planner;
	struct forecast forecast;
	struct plan plan;
	double now;

	plan_init(&plan, problem);
	planner->algorithm->make(&plan, affordable_effort(problem) / (planner->plans ? 4 : 1));
	forecast = plan_forecast(&plan);
	now = batch_seconds(replan->batch, clock_ns());
	planner->end = max(planner->end, now + forecast.makespan.mean);
	free(planner->bookings);
	planner->bookings = allocate_array(struct booking, problem->portion_count);
	for (u32 at = problem->task_count; at--;) {
		u32 task = plan.sequence[at], *slots = plan_slots(&plan, task);

		for (u32 rank = 0; rank < problem->tasks[task].width; rank++) {
			struct booking *booking = &planner->bookings[slots + rank - plan.slots];

			booking->line = replan->lines[task];
			booking->start = now + forecast.spans[task].start;
			booking->slots = slots;
			LL_PREPEND(planner->slots[slots[rank]].bookings, booking);
		}
	}
	free(planner->booked_slots);
	planner->booked_slots = plan.slots;
	plan.slots = NULL;
	plan_exit(&plan);
	free(forecast.spans);
}

static void make_plan(struct replan *replan)
{
	struct planner *planner = replan->planner;
	u64 began_ns = clock_ns();

	replan->lines = allocate_array(struct line *, replan->batch->waiting_count);
	build_problem(replan);
	planner->end = 0;
	for (u32 i = 0; i < replan->problem.slot_count; i++) {
		struct slot *slot = &planner->slots[i];
		double ready = replan->problem.ready[i];
		bool is_placing = slot->pilot && slot->pilot->stage == PILOT_PLACING;

		slot->bookings = NULL;
		slot->was_waiting = is_placing && ready > LAG_MIN / 2;
		planner->end = max(planner->end, batch_seconds(replan->batch, began_ns) +
							 (is_placing ? 0 : ready));
	}
	if (replan->problem.task_count)
		book(replan);
	if (!planner->plans++)
		planner->expected_makespan = planner->end;
	planner->planned = replan->batch->waiting_count;
	planner->is_stale = false;
	planner->next_ns = clock_ns() + PLAN_GAP * (clock_ns() - began_ns);
	problem_exit(&replan->problem);
	free(replan->lines);
}

void planner_update(struct batch *batch)
{
	struct planner *planner = batch->planner;
	struct replan replan = { .batch = batch, .planner = planner };

	if (!batch->waiting || clock_ns() < planner->next_ns)
		return;
	replan.estimates = &planner->estimates->problem;
	replan.slowness = measure_slowness(batch);
	if (planner->is_stale || batch->waiting_count > planner->planned || is_behind(&replan))
		make_plan(&replan);
	free(replan.slowness);
}
