// SPDX-License-Identifier: GPL-2.0-or-later
/* The whole cluster in two lines, whatever the view and its filter. */
#include "top/draw.h"
#include "top/top.h"

#define BAR_WIDTH 26

static const char *plural(double count)
{
	return count == 1 ? "" : "s";
}

static void draw_states(const struct table *nodes)
{
	static const char *const states[] = { "underloaded", "overloaded", "suspect",
					      "draining",    "down",	   "unknown" };
	const char *before = ": ";
	struct draw_ctx ctx = {};

	draw_printf(&ctx, A_BOLD, "%zu node%s", nodes->row_count, plural((double)nodes->row_count));
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		size_t count = 0;

		for (size_t row = 0; row < nodes->row_count; row++)
			count += !strcmp(text_at(nodes->rows[row].derived, "state"), states[i]);
		if (!count)
			continue;
		draw_text(&ctx, A_NORMAL, before);
		draw_printf(&ctx, state_style(states[i]), "%zu %s", count, states[i]);
		before = ", ";
	}
}

static void draw_totals(const struct top *top, const struct table *nodes)
{
	double cpus = 0, tasks = 0, jobs = 0, free_bytes = 0;
	char text[CELL_TEXT_SIZE];
	struct draw_ctx ctx = { .y = 1 };
	json_t *cell;

	for (const struct row *row = nodes->rows; row < nodes->rows + nodes->row_count; row++) {
		if (!json_is_number(row_cell(row, "gauge")))
			continue;
		cpus += number_at(row->item, "cpus");
		tasks += number_at(row->item, "cpus") * number_at(row->derived, "gauge");
		jobs += number_at(row->item, "running");
		free_bytes += number_at(row->derived, "free");
	}
	draw_printf(&ctx, A_NORMAL, "%s/CPU", gauge_name(top));
	cell = cpus ? json_real(tasks / cpus) : NULL;
	draw_load(&ctx, cell_text(cell, CELL_LOAD, text), cpus ? tasks / cpus : NAN, BAR_WIDTH);
	json_decref(cell);
	cell = json_real(free_bytes);
	draw_printf(&ctx, A_NORMAL, "  %.0f job%s on %.0f CPU%s, %s free", jobs, plural(jobs), cpus,
		    plural(cpus), cell_text(cell, CELL_BYTES, text));
	json_decref(cell);
}

void draw_summary(const struct top *top)
{
	const struct table *nodes = &top->tables[VIEW_NODES];

	if (!nodes->rows)
		return;
	draw_states(nodes);
	draw_totals(top, nodes);
}
