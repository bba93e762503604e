/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The formats of squeue, sinfo and sacct, and the rows that they print. */
#ifndef LOADSHARE_SLURM_PARSE_COLUMNS_H
#define LOADSHARE_SLURM_PARSE_COLUMNS_H

#include "base/error.h"

/* A table of them ends in an empty one. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of a table's row. */
struct field {
	/* Zero and NULL if it has none. */
	char letter;
	const char *name, *title;
	/* NULL if the value is always @argument. The result may be NULL, and need not last. */
	const char *(*show)(const void *row, const char *argument);
	const char *argument;
	/* For sacct. Negative to align it left. */
	int width;
};

/* Begins the definition of a function for .show. */
#define SHOW(name) static const char *name(const void *row, const char *argument)

struct column {
	/* NULL for text before the first field. */
	const struct field *field;
	/* Zero for no limit. */
	int width;
	bool aligns_right;
	/* Whether the width is only the least; whether a "+" ends a value that was cut. */
	bool may_grow, marks_cuts;
	char *suffix;
};

struct columns {
	struct column *column;
	size_t count;
	/* In place of a NULL value. */
	const char *absent;
};

/* "%.18i %9P" */
int columns_parse_letters(struct columns *columns, const char *format, const struct field *fields,
			  struct error *why);
/* "JobID:.18,Partition" */
int columns_parse_names(struct columns *columns, const char *format, const struct field *fields,
			struct error *why);
/* "JobID%18,State". The columns are padded if @delimiter is NULL. */
int columns_parse_accounting(struct columns *columns, const char *format,
			     const struct field *fields, const char *delimiter, struct error *why);
void columns_exit(struct columns *columns);

/* By @letter, or if that is zero by @name in any case. NULL if there is none. */
const struct field *field_find(const struct field *fields, char letter, const char *name);
const char *field_value(const struct field *field, const void *row);

/* With a NULL @row it prints the titles. */
void columns_print(const struct columns *columns, const void *row);

#endif
