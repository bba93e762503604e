// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A line starts when it is next in all its slots and each has a lane ready, so a wide one's
 * portions start together. All slots follow one order, and so never wait for each other in a ring.
 */
#include "base/program.h"
#include "batch/planner.h"

static u32 node_of(const struct planner *planner, const struct slot *slot)
{
	return planner->estimates->problem.node_of[slot - planner->slots];
}

static struct slot *slot_of(const struct worker *worker)
{
	return container_of(worker->seat, struct slot, worker);
}

static bool is_next_everywhere(const struct planner *planner, const struct booking *booking)
{
	for (u32 rank = 0; rank < booking->line->width; rank++) {
		const struct slot *slot = &planner->slots[booking->slots[rank]];

		if (!slot->bookings || slot->bookings->line != booking->line ||
		    (slot->worker && slot->worker->line))
			return false;
	}
	return true;
}

static bool is_ready(const struct slot *slot)
{
	return slot->worker && slot->worker->lane.stage == LANE_IDLE &&
	       !worker_is_spent(slot->worker);
}

/* Lanes are gathered in order of name, or two batches could each hold what the other waits for. */
static bool is_its_turn(const struct planner *planner, const struct slot *slot)
{
	char *const *names = planner->estimates->nodes.texts;

	for (u32 rank = 0; rank < slot->bookings->line->width; rank++) {
		const struct slot *other = &planner->slots[slot->bookings->slots[rank]];

		if (!is_ready(other) &&
		    strcmp(names[node_of(planner, other)], names[node_of(planner, slot)]) < 0)
			return false;
	}
	return true;
}

static void ask_for_lane(struct batch *batch, struct slot *slot)
{
	struct planner *planner = batch->planner;
	u32 node = node_of(planner, slot);

	if (!slot->worker && trouble_allows_retry(&planner->sites[node].trouble))
		worker_open(batch, planner->estimates->nodes.texts[node], &slot->worker);
}

static void start_if_ready(struct batch *batch, const struct booking *booking)
{
	struct planner *planner = batch->planner;
	struct worker *workers[PLAN_WIDTH_MAX];
	struct line *line = booking->line;

	for (u32 rank = 0; rank < line->width; rank++) {
		workers[rank] = planner->slots[booking->slots[rank]].worker;
		if (!is_ready(&planner->slots[booking->slots[rank]]))
			return;
	}
	for (u32 rank = 0; rank < line->width; rank++) {
		struct slot *slot = slot_of(workers[rank]);

		slot->bookings = slot->bookings->next;
	}
	planner->seen--;
	line_start(batch, line, workers);
}

/* A lane that still waits stays, though it has no line: its coming tells that the CPU is free. */
static void tend(struct batch *batch, struct slot *slot)
{
	struct planner *planner = batch->planner;
	u32 node = node_of(planner, slot);
	bool can_start = slot->bookings && is_next_everywhere(planner, slot->bookings) &&
			 is_its_turn(planner, slot) &&
			 !(batch->printer.is_blocked && printer_is_behind(&batch->printer));
	struct worker *worker = slot->worker;

	if (worker && !worker->line &&
	    (!batch->waiting || worker_is_spent(worker) ||
	     (worker->lane.stage == LANE_IDLE && !can_start)))
		worker_close(worker);
	if (can_start || (batch->waiting && planner->sites[node].is_out &&
			  slot == &planner->slots[planner->estimates->problem.first_slot[node]]))
		ask_for_lane(batch, slot);
	if (can_start)
		start_if_ready(batch, slot->bookings);
}

static void note_lane(struct planner *planner, struct slot *slot)
{
	struct site *site = &planner->sites[node_of(planner, slot)];

	if (!slot->worker || slot->worker->lane.stage != LANE_IDLE || slot->worker->lane.is_used)
		return;
	planner->is_stale |= site->is_out || slot->was_waiting;
	slot->was_waiting = site->is_out = false;
	site->has_run = true;
	site->trouble = (struct trouble){};
}

static void dispatch(struct batch *batch)
{
	struct planner *planner = batch->planner;
	struct slot *end = planner->slots + planner->estimates->problem.slot_count;

	for (struct slot *slot = planner->slots; slot < end; slot++)
		note_lane(planner, slot);
	planner_review(batch);
	for (struct slot *slot = planner->slots; slot < end && !batch->is_stopping; slot++)
		tend(batch, slot);
}

static void refused(struct worker *worker, int err, const char *why)
{
	struct planner *planner = worker->batch->planner;
	u32 node = node_of(planner, slot_of(worker));
	struct site *site = &planner->sites[node];
	bool was_hopeless = trouble_is_hopeless(&site->trouble);
	struct error notice;

	if (!site->is_out) {
		error_set(&notice, 0, "planning without %s: %s",
			  planner->estimates->nodes.texts[node], why);
		batch_say(worker->batch, notice.text);
	}
	trouble_note(&site->trouble, err, site->has_run);
	planner->is_stale |= !site->is_out || trouble_is_hopeless(&site->trouble) != was_hopeless;
	site->is_out = true;
	free(site->why);
	site->why = must(strdup(why));
}

static void succeeded(struct worker *worker)
{
	struct planner *planner = worker->batch->planner;
	u32 node = node_of(planner, slot_of(worker));
	struct site *site = &planner->sites[node];

	site->actual += (double)(clock_ns() - worker->line->started_ns) / NSEC_PER_SEC;
	site->expected +=
		problem_time(&planner->estimates->problem, worker->line->task, node)->mean;
	planner->is_stale |= !slot_of(worker)->bookings;
}

static double time_left(const struct batch *batch)
{
	return max(batch->planner->end - batch_seconds(batch, clock_ns()), 0.0);
}

void planner_init(struct planner *planner, struct batch *batch, const struct estimates *estimates,
		  const struct algorithm *algorithm)
{
	static const struct dispatcher dispatcher = { dispatch, refused, succeeded, time_left };

	*planner = (struct planner){ algorithm, estimates,
				     allocate_array(struct slot, estimates->problem.slot_count),
				     allocate_array(struct site, estimates->problem.node_count),
				     .is_stale = true };
	batch->planner = planner;
	batch->dispatcher = &dispatcher;
}

void planner_exit(struct planner *planner)
{
	for (u32 node = 0; planner->sites && node < planner->estimates->problem.node_count; node++)
		free(planner->sites[node].why);
	free(planner->sites);
	free(planner->slots);
	free(planner->bookings);
	free(planner->booked_slots);
}
