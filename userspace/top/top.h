/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The live view of "lsctl top". A view says what to ask the agent, and the columns to show. A feed
 * polls the agent, a table sorts and filters the last answer, and the screen is drawn from that.
 */
#ifndef LOADSHARE_TOP_TOP_H
#define LOADSHARE_TOP_TOP_H

#include <math.h>
#include <pthread.h>
#include <wchar.h>

#include "base/error.h"
#include "base/loop.h"
#include "lib/loadshare.h"
#include "lsctl/common/output.h"

#define COLUMNS_MAX 12
#define CELL_TEXT_SIZE 32
#define FILTER_MAX 64
/* A bar is full at this load for each CPU. */
#define FULL_LOAD 2.0
/* A history is a string with a digit per answer, from 0 to this. A blank is an unknown load. */
#define HISTORY_TOP 6
#define HISTORY_MAX 120

enum cell_kind {
	CELL_TEXT,
	CELL_STATE,
	/* The rest sort with the greatest first. */
	CELL_HISTORY,
	CELL_LOAD,
	CELL_COUNT,
	CELL_BYTES,
	CELL_SECONDS,
};

struct column {
	const char *heading, *key;
	enum cell_kind kind;
	/* It gets @least cells or is left out, and grows to @most. Text gets only what it needs. */
	int least, most;
	/* In a narrow window, the columns with the highest value are left out first. */
	int drop_order;
	/* It is left out while it has no text in any row. */
	bool is_optional;
};

struct top;

struct view {
	const char *name, *when_empty;
	/* The last has no heading. The first names the row, and is always shown. */
	const struct column *columns;
	unsigned int sorted_by;
	int (*ask)(struct loadshare *handle, char **json);
	/* Returns an object of the cells that have to be computed from @item. */
	json_t *(*derive)(struct top *top, const json_t *item);
};

enum {
	VIEW_NODES,
	VIEW_JOBS,
	VIEW_GANGS,
	VIEW_COUNT
};

extern const struct view views[VIEW_COUNT];

struct row {
	json_t *item, *derived;
	/* From the row's cell in the column that the table is sorted by. */
	const char *sort_text;
	double sort_weight;
};

struct table {
	const struct view *view;
	/* NULL until the first answer. */
	struct row *rows;
	/* The rows that pass the filter, in order. */
	struct row **shown;
	size_t row_count, shown_count;
	wchar_t filter[FILTER_MAX + 1];
	unsigned int sorted_by;
	bool is_reversed;
	/* Indexes into .shown. Drawing brings both back within bounds. */
	long cursor, first;
	/* By column: its widest text, and its width as last drawn, which is zero if left out. */
	int widest[COLUMNS_MAX], widths[COLUMNS_MAX];
	/* Between two columns. */
	int gap;
};

struct feed {
	struct top *top;
	struct table *table;
	struct watch poll_timer;
	/* When the thread began its request, or zero if there is no thread. */
	u64 asked_ns;
	/* Why the last request failed, or empty. */
	struct error error;
	/* What the last answer may lack, or empty. */
	char caveat[TEXT_SIZE];

	/* While there is a thread, only it may use the fields below. */
	pthread_t thread;
	struct loadshare *handle;
	json_t *status, *answer;
	u64 cpu_ns;
};

enum mode {
	MODE_TABLE,
	MODE_FILTER,
	MODE_HELP,
	MODE_DETAILS,
};

struct top {
	struct event_base *loop;
	u64 interval_ns;
	struct table tables[VIEW_COUNT], *table;
	struct feed feeds[VIEW_COUNT];
	/* Threads write the index of their feed here as they end. */
	int answered[2];
	struct watch answers, redraw;
	/* The agent's last status, and each node's history by the node's name. */
	json_t *status, *histories;

	enum mode mode;
	/* For MODE_DETAILS: the first cell of the row that is shown. */
	json_t *selected;
	/* The first visible line of the help or details, and how many lines or rows are visible. */
	long page_first;
	int page_height;
};

/* From 0 to HISTORY_TOP. */
static inline int load_level(double load)
{
	return (int)lround(fmin(load / FULL_LOAD, 1) * HISTORY_TOP);
}

/* terminal.c: whether curses can draw on the terminal. If not, it prints an error. */
bool terminal_is_usable(void);
/* Runs until the user quits. Takes the reference to @status. */
int terminal_run(const char *socket, json_t *status, u64 interval_ns);

/*feed.c */
int feeds_init(struct top *top, const char *socket);
/* Threads that are still waiting are left running, so @top must last until the program ends. */
void feeds_exit(struct top *top);
/* Starts polling for the table that is now visible. */
void feeds_wake(struct top *top);

/*views.c: the descriptor that the bars show. */
const char *gauge_name(const struct top *top);

/* table.c: takes the reference to @answer. */
void table_fill(struct table *table, struct top *top, json_t *answer);
/* After a change of filter or order. */
void table_arrange(struct table *table);
void table_clear(struct table *table);
/* Sets .widths for a window of @width. */
void table_fit(struct table *table, int width);

static inline bool table_is_descending(const struct table *table)
{
	return table->is_reversed != (table->view->columns[table->sorted_by].kind >= CELL_HISTORY);
}

json_t *row_cell(const struct row *row, const char *key);
/* Returns @buffer, or the cell's own text. */
const char *cell_text(const json_t *cell, enum cell_kind kind, char buffer[CELL_TEXT_SIZE]);

/*keys.c: @is_function is for one of curses's KEY_ codes. */
void handle_key(struct top *top, wint_t key, bool is_function);

/*screen.c */
watch_fn draw_screen;
/*summary.c: on the first two lines. */
void draw_summary(const struct top *top);
/*pages.c: the help or details, on .page_height lines from @y. */
void draw_page(struct top *top, int y);

#endif
