// SPDX-License-Identifier: GPL-2.0-or-later
/* An answer as rows: their cells' text, their order, the filter and the columns' widths. */
#include <limits.h>

#include "top/draw.h"
#include "top/top.h"

#define WIDE_WINDOW 100

json_t *row_cell(const struct row *row, const char *key)
{
	return json_object_get(row->derived, key) ?: json_object_get(row->item, key);
}

static const char *row_text(const struct row *row, const char *key)
{
	return json_string_value(row_cell(row, key)) ?: "";
}

static void show_bytes(double bytes, char text[CELL_TEXT_SIZE])
{
	const char *unit = "BKMGTPE";

	for (; bytes >= 999.5 && unit[1]; unit++)
		bytes /= 1024;
	snprintf(text, CELL_TEXT_SIZE, "%.*f%c", bytes && bytes < 9.95, bytes, *unit);
}

static void show_seconds(u64 seconds, char text[CELL_TEXT_SIZE])
{
	u64 minutes = seconds / 60, hours = minutes / 60;

	if (!hours)
		snprintf(text, CELL_TEXT_SIZE, "%llu:%02llu", minutes, seconds % 60);
	else if (hours < 100)
		snprintf(text, CELL_TEXT_SIZE, "%lluh%02llum", hours, minutes % 60);
	else
		snprintf(text, CELL_TEXT_SIZE, "%llud", hours / 24);
}

const char *cell_text(const json_t *cell, enum cell_kind kind, char buffer[CELL_TEXT_SIZE])
{
	double number = json_number_value(cell);

	if (!json_is_number(cell))
		return json_string_value(cell) ?: "-";
	if (kind == CELL_BYTES)
		show_bytes(number, buffer);
	else if (kind == CELL_SECONDS)
		show_seconds((u64)number, buffer);
	else
		snprintf(buffer, CELL_TEXT_SIZE, "%.*f",
			 kind == CELL_LOAD && number < 99.99 ? 2 : 0, number);
	return buffer;
}

/* The number that a cell sorts by, unless it is text. A cell with no value sorts lowest. */
static double weight_of(const json_t *cell, enum cell_kind kind)
{
	const char *text = json_string_value(cell) ?: "";
	double sum = 0;

	if (kind == CELL_STATE)
		return state_rank(text);
	if (kind != CELL_HISTORY)
		return json_is_number(cell) ? json_number_value(cell) : -1;
	for (; *text; text++)
		sum += max(*text - '0', 0);
	return sum;
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct row *a = *(struct row *const *)first, *b = *(struct row *const *)second;
	const struct table *table = context;
	enum cell_kind kind = table->view->columns[table->sorted_by].kind;
	int order = kind == CELL_TEXT ? strverscmp(a->sort_text, b->sort_text) :
					ORDER(a->sort_weight, b->sort_weight);

	/* Equal rows keep the agent's order, so that they do not jump about. */
	return (table_is_descending(table) ? -order : order) ?: ORDER(a, b);
}

static bool contains(const struct table *table, const struct row *row, const char *wanted)
{
	for (const struct column *column = table->view->columns; column->heading; column++)
		if (column->kind <= CELL_STATE && strcasestr(row_text(row, column->key), wanted))
			return true;
	return false;
}

void table_arrange(struct table *table)
{
	const struct column *by = &table->view->columns[table->sorted_by];
	char wanted[FILTER_MAX * MB_LEN_MAX + 1] = "";

	if (!table->rows)
		return;
	wcstombs(wanted, table->filter, sizeof(wanted));
	table->shown_count = 0;
	for (struct row *row = table->rows; row < table->rows + table->row_count; row++) {
		if (*wanted && !contains(table, row, wanted))
			continue;
		row->sort_text = row_text(row, by->key);
		row->sort_weight = weight_of(row_cell(row, by->key), by->kind);
		table->shown[table->shown_count++] = row;
	}
	qsort_r(table->shown, table->shown_count, sizeof(struct row *), compare_rows, table);
}

void table_clear(struct table *table)
{
	for (size_t i = 0; i < table->row_count; i++) {
		json_decref(table->rows[i].item);
		json_decref(table->rows[i].derived);
	}
	free(table->rows);
	free(table->shown);
}

static int widest_in(const struct table *table, const struct column *column)
{
	int widest = 0;

	if (column->kind != CELL_TEXT)
		return column->most;
	for (size_t i = 0; i < table->row_count && widest < column->most; i++)
		widest = max(widest, text_width(row_text(&table->rows[i], column->key)));
	if (!widest && column->is_optional)
		return 0;
	return min(max(widest, (int)strlen(column->heading)), column->most);
}

void table_fill(struct table *table, struct top *top, json_t *answer)
{
	const struct column *columns = table->view->columns;
	json_t *item;
	size_t i;

	table_clear(table);
	table->row_count = json_array_size(answer);
	table->rows = allocate_array(struct row, table->row_count);
	table->shown = allocate_array(struct row *, table->row_count);
	json_array_foreach(answer, i, item)
		table->rows[i] = (struct row){ .item = json_incref(item),
					       .derived = table->view->derive(top, item) };
	json_decref(answer);
	for (i = 0; columns[i].heading; i++)
		table->widest[i] = widest_in(table, &columns[i]);
	table_arrange(table);
}

/* Returns the width that is gained, or zero if only the first column is left. */
static int drop_column(struct table *table)
{
	const struct column *columns = table->view->columns;
	size_t worst = 0;
	int gained;

	for (size_t i = 1; columns[i].heading; i++)
		if (table->widths[i] && columns[i].drop_order > columns[worst].drop_order)
			worst = i;
	if (!worst)
		return 0;
	gained = table->widths[worst] + table->gap;
	table->widths[worst] = 0;
	return gained;
}

void table_fit(struct table *table, int width)
{
	const struct column *columns = table->view->columns;
	int spare = width, gained = 1, before = INT_MAX;

	table->gap = width >= WIDE_WINDOW ? 2 : 1;
	/* The last column needs only room for its heading's arrow. */
	spare += table->gap - 1;
	for (size_t i = 0; columns[i].heading; i++) {
		table->widths[i] = min(columns[i].least, table->widest[i]);
		spare -= table->widths[i] ? table->widths[i] + table->gap : 0;
	}
	while (spare < 0 && gained) {
		gained = drop_column(table);
		spare += gained;
	}
	/* Columns that can use more width get one cell each in turn. */
	while (spare > 0 && spare < before) {
		before = spare;
		for (size_t i = 0; spare && columns[i].heading; i++) {
			bool grows = table->widths[i] && table->widths[i] < table->widest[i];

			table->widths[i] += grows;
			spare -= grows;
		}
	}
}
