// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/columns.h"

#include <ctype.h>
#include <stdint.h>

#include "base/program.h"
#include "base/words.h"

#define WIDTH_MAX 10000
#define NAMED_WIDTH 20

const struct field *field_find(const struct field *fields, char letter, const char *name)
{
	for (; fields->letter || fields->name; fields++)
		if (letter ? fields->letter == letter :
			     fields->name && !strcasecmp(fields->name, name))
			return fields;
	return NULL;
}

const char *field_value(const struct field *field, const void *row)
{
	return field->show ? field->show(row, field->argument) : field->argument;
}

static void add(struct columns *columns, struct column column, const char *suffix, size_t length)
{
	column.suffix = must(strndup(suffix, length));
	columns->column = grow_array(columns->column, columns->count, sizeof(column));
	columns->column[columns->count++] = column;
}

/* Steps over "[.][WIDTH]". */
static struct column take_layout(const char **text)
{
	struct column column = { .aligns_right = **text == '.' };

	for (*text += column.aligns_right; isdigit((u8) * *text); ++*text)
		column.width = min(10 * column.width + **text - '0', WIDTH_MAX);
	return column;
}

static int refuse_field(const char *name, struct error *why)
{
	return error_set(why, EINVAL, "the field '%.100s' is not supported by loadshare", name);
}

int columns_parse_letters(struct columns *columns, const char *format, const struct field *fields,
			  struct error *why)
{
	struct column column = {};

	if (!strcmp(format, "%all"))
		return refuse_field(format, why);
	for (;;) {
		add(columns, column, format, strcspn(format, "%"));
		format += strcspn(format, "%");
		format += strspn(format, "%");
		if (!*format)
			return 0;
		format += *format == '#' || *format == '-';
		column = take_layout(&format);
		column.field = *format ? field_find(fields, *format, NULL) : NULL;
		if (!column.field)
			return refuse_field((char[]){ '%', *format, '\0' }, why);
		format++;
	}
}

int columns_parse_names(struct columns *columns, const char *format, const struct field *fields,
			struct error *why)
{
	while (*(format += strspn(format, ", "))) {
		struct column column = { .width = NAMED_WIDTH };
		char name[64];

		format_into(name, "%.*s", (int)strcspn(format, ":,"), format);
		format += strcspn(format, ":,");
		if (*format == ':') {
			format++;
			column = take_layout(&format);
		}
		column.field = field_find(fields, 0, name);
		if (!column.field || !column.field->title)
			return refuse_field(name, why);
		add(columns, column, format, strcspn(format, ","));
		format += strcspn(format, ",");
	}
	return 0;
}

/* sacct also takes the start of a name. */
static const struct field *find_by_start(const struct field *fields, const char *name)
{
	for (; *name && fields->name; fields++)
		if (!strncasecmp(fields->name, name, strlen(name)))
			return fields;
	return NULL;
}

int columns_parse_accounting(struct columns *columns, const char *format,
			     const struct field *fields, const char *delimiter, struct error *why)
{
	char word[PATH_MAX];

	while (next_word(&format, word)) {
		char *given = word, *name = strsep(&given, "%");
		const struct field *field = field_find(fields, 0, name) ?:
									  find_by_start(fields, name);
		long width = given ? strtol(given, NULL, 10) : field ? field->width : 0;

		if (!field)
			return refuse_field(name, why);
		width = delimiter ? 0 : max(min(width, (long)WIDTH_MAX), -(long)WIDTH_MAX);
		/* Ids are longer than Slurm's, and one that was cut would name another job. */
		add(columns,
		    (struct column){ .field = field,
				     .width = (int)labs(width),
				     .aligns_right = width > 0,
				     .may_grow = !given &&
						 !strncmp(field->name, "JobID", strlen("JobID")),
				     .marks_cuts = true },
		    delimiter ?: " ", SIZE_MAX);
	}
	return 0;
}

void columns_exit(struct columns *columns)
{
	while (columns->count)
		free(columns->column[--columns->count].suffix);
	free(columns->column);
}

static void print_cell(const struct column *column, const char *value, bool is_title)
{
	char *text = must(strdup(value));
	size_t width = column->width;

	if (width && strlen(text) > width && !column->may_grow) {
		bool is_marked = column->marks_cuts && !is_title;

		for (width -= is_marked; width && (text[width] & 0xc0) == 0x80;)
			width--;
		memcpy(text + width, is_marked ? "+" : "", 1 + is_marked);
	}
	make_printable(text);
	printf("%*s", column->aligns_right ? column->width : -column->width, text);
	free(text);
}

void columns_print(const struct columns *columns, const void *row)
{
	for (size_t i = 0; i < columns->count; i++) {
		const struct field *field = columns->column[i].field;

		if (field && row)
			print_cell(&columns->column[i], field_value(field, row) ?: columns->absent,
				   false);
		else if (field)
			print_cell(&columns->column[i], field->title ?: field->name, true);
		fputs(columns->column[i].suffix, stdout);
	}
	putchar('\n');
}
