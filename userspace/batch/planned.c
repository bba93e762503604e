// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A line starts when it is next in all its slots and each has a pilot ready, so a wide line's
 * portions start together. All slots follow one order of lines, so they cannot deadlock.
 */
#include "batch/planner.h"

static u32 node_of(const struct planner *planner, const struct slot *slot)
{
	return planner->estimates->problem.node_of[slot - planner->slots];
}

static struct slot *slot_of(const struct pilot *pilot)
{
	return container_of(pilot->owner, struct slot, pilot);
}

static bool is_next_everywhere(const struct planner *planner, const struct booking *booking)
{
	for (u32 rank = 0; rank < booking->line->width; rank++) {
		const struct slot *slot = &planner->slots[booking->slots[rank]];

		if (!slot->bookings || slot->bookings->line != booking->line ||
		    (slot->pilot && slot->pilot->line))
			return false;
	}
	return true;
}

static bool is_ready(const struct slot *slot)
{
	return slot->pilot && slot->pilot->stage == PILOT_IDLE && !pilot_is_expired(slot->pilot);
}

/* A line's pilots are opened in order of node name, or two batches could deadlock. */
static bool may_open_pilot(const struct planner *planner, const struct slot *slot)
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

static void start_if_ready(struct batch *batch, const struct booking *booking)
{
	struct planner *planner = batch->planner;
	struct pilot *pilots[PLAN_WIDTH_MAX];
	struct line *line = booking->line;

	for (u32 rank = 0; rank < line->width; rank++) {
		pilots[rank] = planner->slots[booking->slots[rank]].pilot;
		if (!is_ready(&planner->slots[booking->slots[rank]]))
			return;
	}
	for (u32 rank = 0; rank < line->width; rank++) {
		struct slot *slot = slot_of(pilots[rank]);

		slot->bookings = slot->bookings->next;
	}
	planner->planned--;
	line_start(batch, line, pilots);
}

/* A pilot that is being placed is kept even with no line, since its arrival shows a free CPU. */
static void serve_slot(struct batch *batch, struct slot *slot)
{
	struct planner *planner = batch->planner;
	u32 node = node_of(planner, slot);
	const struct plan_node *state = &planner->nodes[node];
	/* An excluded node's first slot keeps trying, to learn when the node is back. */
	bool is_probe = batch->waiting && state->is_excluded &&
			slot == &planner->slots[planner->estimates->problem.first_slot[node]];
	bool can_start = slot->bookings && is_next_everywhere(planner, slot->bookings) &&
			 may_open_pilot(planner, slot) &&
			 !(batch->printer.is_blocked && printer_is_behind(&batch->printer));
	struct pilot *pilot = slot->pilot;

	if (pilot && !pilot->line &&
	    (!batch->waiting || pilot_is_expired(pilot) ||
	     (pilot->stage == PILOT_IDLE && !can_start)))
		pilot_close(pilot);
	if ((can_start || is_probe) && !slot->pilot && refusals_allow_retry(&state->refusals))
		pilot_open(batch, planner->estimates->nodes.texts[node], NULL, &slot->pilot);
	if (can_start)
		start_if_ready(batch, slot->bookings);
}

static void note_new_pilot(struct planner *planner, struct slot *slot)
{
	struct plan_node *state = &planner->nodes[node_of(planner, slot)];

	if (!slot->pilot || slot->pilot->stage != PILOT_IDLE || slot->pilot->is_used)
		return;
	planner->is_stale |= state->is_excluded || slot->was_waiting;
	slot->was_waiting = state->is_excluded = false;
	state->has_run = true;
	state->refusals = (struct refusals){};
}

static void dispatch(struct batch *batch)
{
	struct planner *planner = batch->planner;
	struct slot *end = planner->slots + planner->estimates->problem.slot_count;

	for (struct slot *slot = planner->slots; slot < end; slot++)
		note_new_pilot(planner, slot);
	planner_update(batch);
	for (struct slot *slot = planner->slots; slot < end && !batch->is_stopping; slot++)
		serve_slot(batch, slot);
}

static void refused(struct pilot *pilot, int err, const char *why)
{
	struct planner *planner = pilot->batch->planner;
	u32 node = node_of(planner, slot_of(pilot));
	struct plan_node *state = &planner->nodes[node];
	bool was_final = refusals_are_final(&state->refusals);

	if (!state->is_excluded) {
		progress_erase(pilot->batch);
		say("planning without %s: %s", planner->estimates->nodes.texts[node], why);
	}
	refusals_add(&state->refusals, err, state->has_run);
	planner->is_stale |= !state->is_excluded ||
			     refusals_are_final(&state->refusals) != was_final;
	state->is_excluded = true;
	free(state->why);
	state->why = must(strdup(why));
}

static void succeeded(struct pilot *pilot)
{
	struct planner *planner = pilot->batch->planner;
	u32 node = node_of(planner, slot_of(pilot));
	struct plan_node *state = &planner->nodes[node];

	state->actual += (double)(clock_ns() - pilot->line->started_ns) / NSEC_PER_SEC;
	state->expected +=
		problem_time(&planner->estimates->problem, pilot->line->task, node)->mean;
	planner->is_stale |= !slot_of(pilot)->bookings;
}

static double time_left(const struct batch *batch)
{
	return max(batch->planner->end - batch_seconds(batch, clock_ns()), 0.0);
}

void planner_init(struct planner *planner, struct batch *batch, const struct estimates *estimates,
		  const struct algorithm *algorithm)
{
	static const struct dispatcher dispatcher = { .dispatch = dispatch,
						      .refused = refused,
						      .succeeded = succeeded,
						      .time_left = time_left };

	*planner = (struct planner){ .algorithm = algorithm,
				     .estimates = estimates,
				     .is_stale = true };
	planner->slots = allocate_array(struct slot, estimates->problem.slot_count);
	planner->nodes = allocate_array(struct plan_node, estimates->problem.node_count);
	batch->planner = planner;
	batch->dispatcher = &dispatcher;
}

void planner_exit(struct planner *planner)
{
	for (u32 node = 0; planner->nodes && node < planner->estimates->problem.node_count; node++)
		free(planner->nodes[node].why);
	free(planner->nodes);
	free(planner->slots);
	free(planner->bookings);
	free(planner->booked_slots);
}
