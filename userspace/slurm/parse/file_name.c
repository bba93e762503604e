// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/file_name.h"

#include "base/program.h"

#define WIDTH_MAX 10
/* What Slurm gives for %a outside an array. */
#define NO_INDEX 4294967294U

static bool write_value(FILE *stream, char letter, int width, const struct file_name_values *values)
{
	const struct {
		char letter;
		const char *text;
		u64 number;
	} rows[] = {
		{ '%', "%" },
		{ 'A', NULL, values->array ?: values->job },
		{ 'a', NULL, values->array ? values->index : NO_INDEX },
		{ 'J', NULL, values->job },
		{ 'j', NULL, values->job },
		{ 'N', values->node },
		{ 'n', NULL, values->node_index },
		{ 's', values->step ?: "batch" },
		{ 't', NULL, values->task },
		{ 'u', values->user },
		{ 'x', values->name },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (rows[i].letter != letter)
			continue;
		if (rows[i].text)
			fputs(rows[i].text, stream);
		else
			fprintf(stream, "%0*llu", width, rows[i].number);
		if (letter == 'J' && values->step)
			fprintf(stream, ".%s", values->step);
		return true;
	}
	return false;
}

/* A pattern with a backslash stands for itself, without its backslashes. */
char *file_name_expand(const char *pattern, const struct file_name_values *values)
{
	bool is_literal = strchr(pattern, '\\');
	char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	for (; *pattern; pattern++) {
		const char *letter = pattern + 1 + strspn(pattern + 1, "0123456789");
		u64 width = letter > pattern + 1 ? strtoull(pattern + 1, NULL, 10) : 0;

		if (*pattern == '%' && !is_literal &&
		    write_value(stream, *letter, (int)min(width, (u64)WIDTH_MAX), values))
			pattern = letter;
		else if (*pattern != '\\')
			fputc(*pattern, stream);
	}
	fclose(stream);
	return must(text);
}

bool file_name_is_per_task(const char *pattern)
{
	struct file_name_values values = { .name = "", .user = "", .node = "" };
	char *first = file_name_expand(pattern, &values), *second;
	bool differs;

	values.node = "other";
	values.node_index = values.task = 1;
	second = file_name_expand(pattern, &values);
	differs = strcmp(first, second) != 0;
	free(first);
	free(second);
	return differs;
}
