// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/hostlist.h"

#include <ctype.h>

#include "base/program.h"

#define SEPARATORS ", \t\n"
#define DIGITS "0123456789"
#define DIGITS_MAX 9
#define BRACKETS_MAX 4

struct brackets {
	/* Its first range, the text after the present range, and the text after the bracket. */
	const char *start, *next, *end;
	long number, last;
	int width;
};

static bool take_digits(const char **text, long *number)
{
	size_t digits = strspn(*text, DIGITS);

	*number = strtol(*text, NULL, 10);
	*text += digits;
	return digits && digits <= DIGITS_MAX;
}

static bool take_range(struct brackets *brackets, const char *text)
{
	brackets->width = (int)strspn(text, DIGITS);
	if (!take_digits(&text, &brackets->number))
		return false;
	brackets->last = brackets->number;
	if (*text == '-' && (text++, !take_digits(&text, &brackets->last)))
		return false;
	brackets->next = text;
	return brackets->number <= brackets->last && (*text == ',' || *text == ']');
}

/* Counts as an odometer does. Returns 1, 0 after the last name, or -EINVAL. */
static int advance(struct brackets *all, size_t count)
{
	while (count--) {
		struct brackets *brackets = &all[count];

		if (brackets->number++ < brackets->last)
			return 1;
		if (*brackets->next == ',')
			return take_range(brackets, brackets->next + 1) ? 1 : -EINVAL;
		take_range(brackets, brackets->start);
	}
	return 0;
}

static json_t *make_name(const char *text, const char *end, const struct brackets *all,
			 size_t count)
{
	char name[TEXT_SIZE] = "";

	for (size_t i = 0; i < count; text = all[i++].end)
		append_into(name, "%.*s%0*ld", (int)(all[i].start - 1 - text), text, all[i].width,
			    all[i].number);
	append_into(name, "%.*s", (int)(end - text), text);
	return strlen(name) < USER_NAME_SIZE ? json_string(name) : NULL;
}

/* Expands one word, and steps over it. */
static int expand_word(const char **text, json_t *names)
{
	struct brackets all[BRACKETS_MAX];
	const char *end = *text;
	size_t count = 0;
	int more;

	while (*(end += strcspn(end, SEPARATORS "[]")) == '[') {
		if (count == BRACKETS_MAX || !strchr(end, ']') || !take_range(&all[count], end + 1))
			return -EINVAL;
		all[count].start = end + 1;
		all[count++].end = end = strchr(end, ']') + 1;
	}
	do {
		if (json_array_size(names) >= HOSTLIST_MAX)
			return -E2BIG;
		if (*end == ']' || json_array_append_new(names, make_name(*text, end, all, count)))
			return -EINVAL;
	} while ((more = advance(all, count)) > 0);
	*text = end;
	return more;
}

int hostlist_expand(const char *text, json_t *names, struct error *why)
{
	int err = 0;

	while (!err && *(text += strspn(text, SEPARATORS)))
		err = expand_word(&text, names);
	if (err == -E2BIG)
		return error_set(why, E2BIG, "expected at most %d names", HOSTLIST_MAX);
	return err ? error_set(why, EINVAL, "expected a list such as n[1-3,7],gpu1") : 0;
}

static const char *name_at(const json_t *names, size_t index)
{
	return json_string_value(json_array_get(names, index)) ?: "";
}

/* The number that ends @name, or NULL. */
static const char *number_in(const char *name)
{
	const char *end = strchr(name, '\0'), *start = end;

	while (start > name && isdigit((u8)start[-1]))
		start--;
	return start < end && end - start <= DIGITS_MAX ? start : NULL;
}

static bool have_same_prefix(const char *a, const char *b)
{
	return number_in(a) && number_in(b) && number_in(a) - a == number_in(b) - b &&
	       !strncmp(a, b, number_in(a) - a);
}

/* Whether @name comes @distance after @first, with the same padding. */
static bool is_in_range(const char *first, const char *name, size_t distance)
{
	char number[32];

	if (!have_same_prefix(first, name))
		return false;
	format_into(number, "%0*lu", (int)strlen(number_in(first)),
		    strtoul(number_in(first), NULL, 10) + distance);
	return !strcmp(number, number_in(name));
}

/* Writes the names from @index on that share a prefix, and returns the index of the next. */
static size_t write_brackets(FILE *stream, const json_t *names, size_t index)
{
	const char *model = name_at(names, index);
	char before = '[';

	fprintf(stream, "%.*s", (int)(number_in(model) - model), model);
	for (size_t count = 1; have_same_prefix(model, name_at(names, index));
	     index += count, count = 1, before = ',') {
		while (is_in_range(name_at(names, index), name_at(names, index + count), count))
			count++;
		fprintf(stream, "%c%s", before, number_in(name_at(names, index)));
		if (count > 1)
			fprintf(stream, "-%s", number_in(name_at(names, index + count - 1)));
	}
	fputc(']', stream);
	return index;
}

char *hostlist_compress(const json_t *names)
{
	char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	for (size_t i = 0; i < json_array_size(names);) {
		fputs(i ? "," : "", stream);
		if (have_same_prefix(name_at(names, i), name_at(names, i + 1)))
			i = write_brackets(stream, names, i);
		else
			fputs(name_at(names, i++), stream);
	}
	fclose(stream);
	return must(text);
}

bool hostlist_has(const json_t *names, const char *name)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		if (!strcmp(name_at(names, i), name))
			return true;
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(json_string_value(*(json_t *const *)a),
			  json_string_value(*(json_t *const *)b));
}

void hostlist_sort(json_t *names)
{
	size_t count = json_array_size(names);
	json_t **sorted = allocate_array(json_t *, count);

	for (size_t i = 0; i < count; i++)
		sorted[i] = json_incref(json_array_get(names, i));
	qsort(sorted, count, sizeof(json_t *), compare_names);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(names, i, sorted[i]);
	free(sorted);
}
