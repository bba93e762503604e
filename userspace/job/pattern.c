// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/pattern.h"

#include <fnmatch.h>

#include "job/record.h"

/* Returns false if @letter stands for nothing. */
static bool expand_letter(char letter, const Wire__Record *record, char value[JOB_NAME_SIZE])
{
	bool is_task = spec_is_task(record->spec);

	if (letter == 'A' && is_task)
		snprintf(value, JOB_NAME_SIZE, "%llu", task_array(record->job));
	else if (letter == 'A' || letter == 'j')
		snprintf(value, JOB_NAME_SIZE, "%s", record_id(record));
	else if (letter == 'a')
		snprintf(value, JOB_NAME_SIZE, "%u", is_task ? task_index(record->job) : 0);
	else if (letter == 'x')
		record_name(record, value);
	else if (letter == 'N')
		snprintf(value, JOB_NAME_SIZE, "%s", record->node);
	else if (letter == '%')
		snprintf(value, JOB_NAME_SIZE, "%%");
	else
		return false;
	/* Only the pattern itself chooses the directory. */
	while ((value = strchr(value, '/')))
		*value = '_';
	return true;
}

int pattern_expand(const char *pattern, const Wire__Record *record, char path[PATH_MAX],
		   struct error *why)
{
	size_t length = 0;

	for (*path = '\0'; *pattern; pattern++) {
		char value[JOB_NAME_SIZE] = { *pattern };

		if (*pattern == '%' && !expand_letter(*++pattern, record, value))
			return error_set(why, EINVAL, "expected j, A, a, x, N or %% after each %%");
		length += snprintf(path + length, PATH_MAX - length, "%s", value);
		if (length >= PATH_MAX)
			return error_set(why, EINVAL, "a path has at most %d bytes", PATH_MAX - 1);
	}
	return 0;
}

int pattern_check(const char *pattern, struct error *why)
{
	char path[PATH_MAX];

	if (!fnmatch("*/", pattern, 0))
		return error_set(why, EINVAL, "expected a file, not a directory");
	if (!fnmatch("@(-|/dev/std@(in|out|err)|/dev/fd/*|/proc/self/*)", pattern, FNM_EXTMATCH))
		return error_set(why, EINVAL,
				 "expected a file, since the job has none of your descriptors");
	return pattern_expand(pattern, &(Wire__Record)WIRE(record, .summary = "", .node = ""), path,
			      why);
}
