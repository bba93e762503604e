// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands that change when waiting jobs start: hold, release and priority. */
#include "base/units.h"
#include "lsctl/common/command.h"
#include "lsctl/common/output.h"
#include "wire/wire.h"

static void show_count(json_t *result)
{
	printf("jobs changed: %zu\n", json_array_size(json_object_get(result, "changed")));
}

static void take_ids(struct invocation *invocation, struct loadshare_selection *jobs)
{
	jobs->ids = (const char *const *)operands(invocation,
						  !jobs->user && !jobs->name && !jobs->states,
						  INT_MAX);
}

static int change(struct invocation *invocation, typeof(loadshare_hold) *call)
{
	struct loadshare_selection jobs = {};
	char *json;

	parse_options(invocation, NULL, SELECTION_OPTIONS(&jobs));
	take_ids(invocation, &jobs);
	return print_with_warning(invocation, call(invocation->handle, &jobs, &json), &json,
				  *jobs.ids ? NULL : show_count);
}

static int hold(struct invocation *invocation)
{
	return change(invocation, loadshare_hold);
}

static int release(struct invocation *invocation)
{
	return change(invocation, loadshare_release);
}

static int set_priority(struct invocation *invocation)
{
	struct loadshare_selection jobs = {};
	const char *text = NULL;
	struct error why;
	int priority;
	char *json;

	parse_options(invocation, NULL, ONCE("to", &text), SELECTION_OPTIONS(&jobs));
	take_ids(invocation, &jobs);
	if (!text)
		bad_usage(invocation, "expected --to N");
	if (parse_integer(text, PRIORITY_MAX, &priority, &why))
		bad_usage(invocation, "--to %s: %s", text, why.text);
	return print_with_warning(
		invocation, loadshare_set_priority(invocation->handle, &jobs, priority, &json),
		&json, *jobs.ids ? NULL : show_count);
}

const struct command command_hold = {
	.name = "hold",
	.synopsis = "[OPTIONS] [ID...]",
	.summary = "Keep submitted jobs from starting",
	.help = "An array's running tasks run on.\n\n" SELECTION_HELP,
	.example = "lsctl hold --name sweep",
	.run = hold,
};

const struct command command_release = {
	.name = "release",
	.synopsis = "[OPTIONS] [ID...]",
	.summary = "Let held jobs start",
	.help = SELECTION_HELP,
	.example = "lsctl release 4821310",
	.run = release,
};

const struct command command_priority = {
	.name = "priority",
	.synopsis = "--to N [OPTIONS] [ID...]",
	.summary = "Change the order in which waiting jobs start",
	.help = "Your jobs start highest priority first, and the default is 0. One that root or\n"
		"node.admin_group sets also counts against other users' jobs.\n\n"
		"  --to N       the new priority\n" SELECTION_HELP,
	.example = "lsctl priority --to 10 4821310",
	.run = set_priority,
};
