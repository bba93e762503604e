// SPDX-License-Identifier: GPL-2.0-or-later
/* The help, and all that is known of one row. Both are labels with text that wraps. */
#include "top/draw.h"
#include "top/top.h"

struct page {
	/* The page has screen lines [top, end). Its next line falls on @y, visible or not. */
	int top, end, y;
	int label_width;
};

static const char *const help[][2] = {
	{ "Tab, 1 2 3", "nodes, jobs or gangs" },
	{ "Up Down, k j", "move; also PgUp, PgDn, Home and End" },
	{ "< >, Left Right", "sort by another column" },
	{ "r", "reverse the order" },
	{ "/", "show only rows with some text; Esc clears it" },
	{ "Enter", "all that is known of this row" },
	{ "Ctrl-L", "draw the screen again" },
	{ "q", "quit" },
	{ "", "" },
	{ "LOAD", "for each CPU, as the second line names it; full at 2" },
	{ "HISTORY", "that load at each refresh, the latest on the right" },
	{ "CPU%, FREE", "the CPUs' busy share, and available memory" },
	{ "GPUS", "how many are set aside, of how many; and each one's user" },
	{ "ASKS", "the resources that a job asks for, unless that is one CPU" },
	{ "NOTE", "why a job waits, and an array's tasks" },
	{ "TIME", "how long a job has run, or else waited" },
	{ "CPU, MEM", "its CPU time, and its peak memory" },
	{ "SHARE, CYCLE", "a gang's percent of each cycle, and that in ms" },
};

static void add_entry(struct page *page, const char *label, const char *text)
{
	const char *before;

	do {
		/* Curses ignores a line that is off the screen. */
		struct draw_ctx ctx = { .y = page->y >= page->top && page->y < page->end ? page->y :
											   -1 };

		draw_field(&ctx, STYLE_ACCENT, label, page->label_width, false);
		draw_text(&ctx, A_NORMAL, " ");
		before = text;
		text = draw_text(&ctx, A_NORMAL, text);
		label = "";
		page->y++;
	} while (*text && text != before);
}

static void add_value(struct page *page, const char *label, const json_t *value)
{
	const char *key = label + strspn(label, " ");
	bool is_time = !strcmp(key, "submitted") || !strcmp(key, "started");
	time_t moment = (time_t)json_number_value(value);
	char text[CELL_TEXT_SIZE], *json;

	if (is_time && moment) {
		strftime(text, sizeof(text), "%F %T", localtime(&moment));
		add_entry(page, label, text);
	} else if (json_is_string(value)) {
		add_entry(page, label, json_string_value(value));
	} else if (!strcmp(key, "memory") || !strcmp(key, "peak_memory")) {
		add_entry(page, label, cell_text(value, CELL_BYTES, text));
	} else if (!json_is_null(value)) {
		json = must(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)));
		add_entry(page, label, json);
		free(json);
	}
}

/* The members of an object and the items of an array have a line each. */
static void add_member(struct page *page, const char *key, json_t *value)
{
	const char *inner;
	json_t *each;
	size_t i;

	if (!json_is_object(value) && !json_is_array(value))
		add_value(page, key, value);
	json_array_foreach(value, i, each)
		add_value(page, i ? "" : key, each);
	if (json_is_object(value))
		add_entry(page, key, "");
	json_object_foreach(value, inner, each) {
		char *label = format_text("  %s", inner);

		add_value(page, label, each);
		free(label);
	}
}

static void add_details(struct page *page, const struct top *top)
{
	const struct table *table = top->table;
	const char *name = table->view->columns->key, *key;
	json_t *value;

	for (const struct row *row = table->rows; row < table->rows + table->row_count; row++) {
		if (!json_equal(row_cell(row, name), top->selected))
			continue;
		add_value(page, name, top->selected);
		json_object_foreach(row->item, key, value)
			if (strcmp(key, name) != 0)
				add_member(page, key, value);
		return;
	}
	add_entry(page, json_string_value(top->selected), "is no longer listed");
}

/* Returns how many lines the page has in all. */
static int write_page(const struct top *top, int y, int height, int first)
{
	struct page page = { .top = y, .end = y + height, .y = y - first };

	page.label_width = min(18, COLS / 2);
	if (top->mode == MODE_DETAILS)
		add_details(&page, top);
	for (size_t i = 0; top->mode == MODE_HELP && i < ARRAY_SIZE(help); i++)
		add_entry(&page, help[i][0], help[i][1]);
	return page.y - (y - first);
}

void draw_page(struct top *top, int y)
{
	long length = write_page(top, y, 0, 0);

	top->page_first = max(min(top->page_first, length - top->page_height), 0L);
	write_page(top, y, top->page_height, (int)top->page_first);
}
