/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * CSV as spreadsheets save it. Fields are apart by commas, semicolons or tabs. The header names the
 * columns in any case and order, and may have others, and a title above it. A file of nothing but
 * the wanted columns, in order, needs no header. Blank rows and # comments are skipped.
 */
#ifndef LOADSHARE_BASE_TABLE_H
#define LOADSHARE_BASE_TABLE_H

#include "base/lines.h"

#define TABLE_COLUMNS_MAX 8

struct row {
	const char *const *names;
	/* In the order of the names. */
	char *fields[TABLE_COLUMNS_MAX];
	/* Where it begins. */
	u64 line;
	/* The decimal mark, from when the delimiter or an earlier number has shown which it is. */
	char mark;
};

typedef int row_fn(void *context, struct row *row, struct error *why);

/*
 * @names ends in NULL. Those after the first @required may be missing, and their fields are empty
 * then. An error names the file and the line, and is the last row read.
 */
int table_read(struct lines *lines, const char *const *names, size_t required, row_fn *take,
	       void *context, struct error *error);

/* Reads a field as a number from zero to @most. */
int row_number(struct row *row, unsigned int column, double most, double *number,
	       struct error *why);

#endif
