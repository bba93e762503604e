// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/array.h"

#include <errno.h>
#include <stdlib.h>

/* Ranges are allocated in blocks of this many. */
#define BLOCK_RANGES 256
/* Of indices, counting any that is given twice. It bounds the time that parsing takes. */
#define GIVEN_MAX (4 * ARRAY_END)

enum {
	FIRST,
	LAST,
	STEP
};

int array_append(Wire__Array *array, u32 index)
{
	u32 *range = array->n_ranges ? array->ranges + array->n_ranges - RANGE_NUMBERS : NULL;
	size_t count = array->n_ranges / RANGE_NUMBERS;

	if (range && (range[FIRST] == range[LAST] || index - range[LAST] == range[STEP])) {
		range[STEP] = index - range[LAST];
		range[LAST] = index;
		array->count++;
		return 0;
	}
	if (count == ARRAY_RANGES_MAX)
		return -E2BIG;
	if (!range || count % BLOCK_RANGES == 0) {
		range = reallocarray(array->ranges, count + BLOCK_RANGES,
				     RANGE_NUMBERS * sizeof(*range));
		if (!range)
			return -ENOMEM;
		array->ranges = range;
	}
	range = array->ranges + array->n_ranges;
	range[FIRST] = range[LAST] = index;
	range[STEP] = 1;
	array->n_ranges += RANGE_NUMBERS;
	array->count++;
	return 0;
}

/* Steps over @mark and the number after it, if *@text begins with that mark. */
static int take_number(const char **text, const char *mark, u32 *number, struct error *why)
{
	const char *digits = *text + strlen(mark);
	size_t length;

	if (strncmp(*text, mark, strlen(mark)) != 0)
		return 0;
	length = strspn(digits, "0123456789");
	if (!length)
		return error_set(why, EINVAL, "expected indices such as 0-99, 1,5,9 or 0-99:3%%8");
	if (strtoull(digits, NULL, 10) > TASK_INDEX_MAX)
		return error_set(why, EINVAL, "its numbers are at most %u", TASK_INDEX_MAX);
	*number = strtoul(digits, NULL, 10);
	*text = digits + length;
	return 0;
}

static int take_range(const char **text, const char *mark, u32 range[RANGE_NUMBERS],
		      struct error *why)
{
	int err = take_number(text, mark, &range[FIRST], why);

	range[LAST] = range[FIRST];
	range[STEP] = 1;
	if (!err && **text == '-')
		err = take_number(text, "-", &range[LAST], why) ?:
			      take_number(text, ":", &range[STEP], why);
	if (!err && range[LAST] < range[FIRST])
		return error_set(why, EINVAL, "the range %u-%u ends before it begins", range[FIRST],
				 range[LAST]);
	return err ?: range[STEP] ? 0 : error_set(why, EINVAL, "a step is at least 1");
}

/* Sets @is_given for each index, and stores the limit. */
static int mark_indices(const char *text, bool *is_given, u32 *limit, struct error *why)
{
	u32 range[RANGE_NUMBERS] = {}, given = 0;
	int err;

	do {
		err = take_range(&text, given ? "," : "", range, why);
		for (u32 index = range[FIRST]; !err && index <= range[LAST]; index += range[STEP]) {
			is_given[index] = true;
			given++;
		}
		if (given > GIVEN_MAX)
			err = error_set(why, EINVAL, "it gives the same indices too many times");
	} while (!err && *text == ',');
	if (!err && *text == '%') {
		err = take_number(&text, "%", limit, why);
		err = err	     ?:
			      *limit ? 0 :
				       error_set(why, EINVAL, "the limit after %% is at least 1");
	}
	return err ?: *text ? error_set(why, EINVAL, "did not expect '%.20s'", text) : 0;
}

int array_parse(Wire__Array *array, const char *text, struct error *why)
{
	bool *is_given = calloc(ARRAY_END, sizeof(*is_given));
	int err = is_given ? mark_indices(text, is_given, &array->limit, why) : -ENOMEM;

	for (u32 index = 0; !err && index < ARRAY_END; index++)
		err = is_given[index] ? array_append(array, index) : 0;
	free(is_given);
	if (err == -E2BIG)
		return error_set(why, EINVAL, "it has over %d ranges", ARRAY_RANGES_MAX);
	return err == -ENOMEM ? error_set(why, ENOMEM, "out of memory") : err;
}

bool array_is_valid(const Wire__Array *array)
{
	u32 count = 0, least = 0;

	if (array->n_ranges % RANGE_NUMBERS || array->n_ranges / RANGE_NUMBERS > ARRAY_RANGES_MAX)
		return false;
	for (size_t i = 0; i < array->n_ranges; i += RANGE_NUMBERS) {
		const u32 *range = array->ranges + i;

		if (range[FIRST] < least || range[LAST] < range[FIRST] ||
		    range[LAST] >= ARRAY_END || !range[STEP] ||
		    (range[LAST] - range[FIRST]) % range[STEP])
			return false;
		count += (range[LAST] - range[FIRST]) / range[STEP] + 1;
		least = range[LAST] + 1;
	}
	return count && count == array->count;
}

u32 array_next(const Wire__Array *array, u32 from)
{
	size_t low = 0, count = array->n_ranges / RANGE_NUMBERS, high = count;
	const u32 *range;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (array->ranges[middle * RANGE_NUMBERS + LAST] < from)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == count)
		return ARRAY_END;
	range = array->ranges + low * RANGE_NUMBERS;
	if (from <= range[FIRST])
		return range[FIRST];
	return range[LAST] - (range[LAST] - from) / range[STEP] * range[STEP];
}
