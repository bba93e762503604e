// SPDX-License-Identifier: GPL-2.0-or-later
/* From the top: the summary, the tabs, a table or page, and a line of keys or an error. */
#include "top/draw.h"
#include "top/top.h"

/* Each part is left out of a window with fewer lines, to leave room for some rows. */
#define BLANK_MIN_LINES 12
#define SUMMARY_MIN_LINES 9
#define TABS_MIN_LINES 6
#define FOOTER_MIN_LINES 3

#define SLOW_NS (2 * NSEC_PER_SEC)

/* The visible table's feed if @test holds for it, or else the nodes' feed if it does; or NULL. */
static const struct feed *find_feed(const struct top *top, bool (*test)(const struct feed *feed))
{
	const struct feed *feed = &top->feeds[top->table - top->tables];

	if (test(feed))
		return feed;
	return test(&top->feeds[VIEW_NODES]) ? &top->feeds[VIEW_NODES] : NULL;
}

static bool has_failed(const struct feed *feed)
{
	return *feed->error.text;
}

static bool is_slow(const struct feed *feed)
{
	return feed->asked_ns && clock_ns() - feed->asked_ns >= SLOW_NS;
}

static void draw_tabs(const struct top *top, int y)
{
	const struct table *table = top->table;
	struct draw_ctx ctx = { .y = y };
	char *remark;

	for (int i = 0; i < VIEW_COUNT; i++)
		draw_printf(&ctx, table == &top->tables[i] ? STYLE_ACCENT | A_REVERSE : A_NORMAL,
			    " %d %s ", i + 1, views[i].name);
	if (*table->filter)
		draw_printf(&ctx, STYLE_BUSY, "  filter: %ls", table->filter);
	if (table->shown_count > (size_t)top->page_height && top->mode <= MODE_FILTER)
		draw_printf(&ctx, A_NORMAL, "  %ld-%ld of %zu", table->first + 1,
			    table->first + top->page_height, table->shown_count);
	remark = format_text("  from %s, policy %s", text_at(top->status, "name"),
			     text_at(top->status, "policy"));
	if (text_width(remark) <= COLS - ctx.x)
		draw_field(&ctx, A_DIM, remark, COLS, true);
	free(remark);
}

static void draw_headings(const struct table *table, int y)
{
	const char *arrow = table_is_descending(table) ? glyph("▼", "v") : glyph("▲", "^");
	const struct column *columns = table->view->columns;
	struct draw_ctx ctx = { .y = y, .style = A_REVERSE };

	for (size_t i = 0; columns[i].heading; i++) {
		bool is_sorted = i == table->sorted_by, to_right = columns[i].kind >= CELL_COUNT;
		char text[CELL_TEXT_SIZE];

		if (!table->widths[i])
			continue;
		/* The arrow may take the gap that follows the column. */
		format_into(text, "%s%s", columns[i].heading, is_sorted ? arrow : " ");
		draw_field(&ctx, is_sorted ? STYLE_ACCENT : A_NORMAL, text, table->widths[i] + 1,
			   to_right);
		draw_field(&ctx, A_NORMAL, "", table->gap - 1, false);
	}
	draw_field(&ctx, A_NORMAL, "", COLS, false);
}

static void draw_cell(struct draw_ctx *ctx, attr_t style, const json_t *cell, enum cell_kind kind,
		      int width)
{
	char buffer[CELL_TEXT_SIZE];
	const char *text = cell_text(cell, kind, buffer);

	if (kind == CELL_LOAD)
		draw_load(ctx, text, json_is_number(cell) ? json_number_value(cell) : NAN, width);
	else if (kind == CELL_HISTORY)
		draw_history(ctx, text, width);
	else
		draw_field(ctx, kind == CELL_STATE ? state_style(text) : style, text, width,
			   kind >= CELL_COUNT);
}

static void draw_rows(const struct top *top, int y)
{
	const struct table *table = top->table;
	const struct column *columns = table->view->columns;
	long end = min(table->first + top->page_height, (long)table->shown_count);
	attr_t style = find_feed(top, has_failed) ? A_DIM : A_NORMAL;

	for (long at = table->first; at < end; at++) {
		struct draw_ctx ctx = { .y = y++, .style = style };

		for (size_t i = 0; columns[i].heading; i++) {
			if (!table->widths[i])
				continue;
			draw_cell(&ctx, !i && at == table->cursor ? A_REVERSE : A_NORMAL,
				  row_cell(table->shown[at], columns[i].key), columns[i].kind,
				  table->widths[i]);
			ctx.x += table->gap;
		}
	}
}

static void scroll_to_cursor(struct table *table, int height)
{
	long count = (long)table->shown_count;

	table->cursor = max(min(table->cursor, count - 1), 0L);
	table->first = min(max(table->first, table->cursor - height + 1), table->cursor);
	table->first = max(min(table->first, count - height), 0L);
}

static void draw_table(struct top *top, int y)
{
	struct table *table = top->table;

	if (!table->rows) {
		draw_text(&(struct draw_ctx){ .y = y }, A_DIM, "Asking the nodes");
		return;
	}
	table_fit(table, COLS);
	if (top->page_height > 1) {
		draw_headings(table, y++);
		top->page_height--;
	}
	scroll_to_cursor(table, top->page_height);
	draw_rows(top, y);
	if (!table->shown_count)
		draw_text(&(struct draw_ctx){ .y = y }, A_DIM,
			  table->row_count ? "Nothing matches; Esc clears the filter" :
					     table->view->when_empty);
}

/* @keys are pairs of a key and what it does, and end in NULL. */
static void draw_keys(struct draw_ctx *ctx, const char *const *keys)
{
	for (; *keys && ctx->x + text_width(keys[0]) + 1 + text_width(keys[1]) <= COLS; keys += 2) {
		draw_text(ctx, STYLE_ACCENT | A_BOLD, keys[0]);
		draw_printf(ctx, A_NORMAL, " %s  ", keys[1]);
	}
}

static void draw_footer(const struct top *top)
{
	static const char *const table_keys[] = { "q",	  "quit",   "?",     "help",	"Tab",
						  "view", "< >",    "sort",  "r",	"reverse",
						  "/",	  "filter", "Enter", "details", NULL };
	const struct feed *failed = find_feed(top, has_failed), *slow = find_feed(top, is_slow);
	const char *caveat = top->feeds[top->table - top->tables].caveat;
	struct draw_ctx ctx = { .y = LINES - 1 };

	if (top->mode == MODE_FILTER) {
		draw_printf(&ctx, A_BOLD, "Filter: %ls", top->table->filter);
		draw_text(&ctx, A_REVERSE, " ");
		draw_text(&ctx, A_NORMAL, "  ");
		draw_keys(&ctx, (const char *[]){ "Enter", "keep", "Esc", "clear", NULL });
	} else if (failed) {
		draw_printf(&ctx, STYLE_BAD | A_BOLD, "Out of date, and trying again: %s",
			    failed->error.text);
	} else if (slow) {
		draw_printf(&ctx, STYLE_BUSY | A_BOLD, "Waiting for an answer, for %llu s",
			    (clock_ns() - slow->asked_ns) / NSEC_PER_SEC);
	} else if (top->mode == MODE_TABLE && *caveat) {
		draw_text(&ctx, STYLE_BUSY | A_BOLD, caveat);
	} else if (top->mode == MODE_TABLE) {
		draw_keys(&ctx, table_keys);
	} else {
		draw_keys(&ctx, (const char *[]){ "Esc", "back", "Up Down", "scroll", NULL });
	}
}

void draw_screen(void *context)
{
	struct top *top = context;
	int y = (LINES >= BLANK_MIN_LINES) + 2 * (LINES >= SUMMARY_MIN_LINES) +
		(LINES >= TABS_MIN_LINES);

	erase();
	top->page_height = LINES - y - (LINES >= FOOTER_MIN_LINES);
	if (top->mode <= MODE_FILTER)
		draw_table(top, y);
	else
		draw_page(top, y);
	if (LINES >= SUMMARY_MIN_LINES)
		draw_summary(top);
	if (LINES >= TABS_MIN_LINES)
		draw_tabs(top, y - 1);
	if (LINES >= FOOTER_MIN_LINES)
		draw_footer(top);
	refresh();
}
