// SPDX-License-Identifier: GPL-2.0-or-later
#include <time.h>

#include "base/units.h"
#include "lsctl/common/command.h"
#include "lsctl/common/output.h"

static void show(json_t *items)
{
	const char *key = json_object_iter_key(json_object_iter(json_array_get(items, 0))) ?:
											     "user";
	const char *heading = !strcmp(key, "user") ? "USER" :
			      !strcmp(key, "name") ? "NAME" :
						     "NODE";
	int width = column_width(items, key, heading);
	json_t *item;
	size_t i;

	printf("%-*s %8s %12s %14s %12s %12s\n", width, heading, "JOBS", "CPU-S", "RESERVED-CPU-S",
	       "GPU-S", "WAIT-S");
	json_array_foreach(items, i, item)
		printf("%-*s %8.0f %12.1f %14.1f %12.1f %12.1f\n", width, text_of(item, key),
		       number_at(item, "jobs"), number_at(item, "cpu_seconds"),
		       number_at(item, "reserved_cpu_seconds"), number_at(item, "gpu_seconds"),
		       number_at(item, "wait_seconds"));
}

/* Returns seconds since 1970. */
static double parse_since(const struct invocation *invocation, const char *text)
{
	static const char *const formats[] = { "%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S",
					       "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S" };
	struct error why;
	u64 ago_ms;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm date = { .tm_isdst = -1 };
		const char *rest = strptime(text, formats[i], &date);

		if (rest && !*rest)
			return (double)mktime(&date);
	}
	if (parse_duration(text, &ago_ms, &why))
		bad_usage(
			invocation,
			"--since %s: expected a duration such as 7d, or a date such as 2031-01-31 or 2031-01-31T18:00",
			text);
	return ((double)wall_clock_ms() - (double)ago_ms) / 1000;
}

static int run(struct invocation *invocation)
{
	const char *since = NULL, *by = "user", *user = NULL;
	char *json;
	int err;

	parse_options(invocation, NULL, LAST("since", &since), LAST("by", &by),
		      LAST("user", &user));
	operands(invocation, 0, 0);
	err = loadshare_usage(invocation->handle, by, since ? parse_since(invocation, since) : 0,
			      user, &json);
	if (err)
		return options_failed(invocation, err);
	return print_with_warning(invocation, 0, &json, show);
}

const struct command command_usage = {
	.name = "usage",
	.synopsis = "[--since T] [--by user|name|node] [--user U]",
	.summary = "Add up what your jobs have used",
	.help = "It counts jobs of every kind, and running ones so far. Root and node.admin_group\n"
		"see everyone's.\n\n"
		"  --since T    leave out jobs that ended before T: 12h or 7d ago, or a date\n"
		"  --by KEY     one line for each user, job name or node\n"
		"  --user U     only jobs of U\n",
	.example = "lsctl usage --since 7d --by name",
	.run = run,
};
