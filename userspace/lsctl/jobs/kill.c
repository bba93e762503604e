// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

#include "base/units.h"

static void show_count(json_t *result)
{
	printf("jobs killed: %zu\n", json_array_size(json_object_get(result, "killed")));
}

static void show_signalled(json_t *result)
{
	printf("jobs signalled: %zu\n", json_array_size(json_object_get(result, "killed")));
}

static int run(struct invocation *invocation)
{
	struct loadshare_selection jobs = {};
	const char *signal_name = NULL;
	struct error why;
	int signal = 0;
	char *json;

	parse_options(invocation, NULL, ONCE("signal", &signal_name), SELECTION_OPTIONS(&jobs));
	jobs.ids = (const char *const *)operands(invocation,
						 !jobs.user && !jobs.name && !jobs.states, INT_MAX);
	if (signal_name && parse_signal(signal_name, &signal, &why))
		bad_usage(invocation, "--signal %s: %s", signal_name, why.text);
	return print_with_warning(invocation,
				  loadshare_kill_jobs(invocation->handle, &jobs, signal, &json),
				  &json,
				  *jobs.ids ? NULL :
				  signal    ? show_signalled :
					      show_count);
}

const struct command command_kill = {
	.name = "kill",
	.synopsis = "[OPTIONS] [ID...]",
	.summary = "End jobs or gangs, or send jobs a signal",
	.help = "Each gets SIGTERM, and five seconds later SIGKILL, and takes its processes with\n"
		"it. None of those that wait starts meanwhile. Other people's jobs need root or\n"
		"node.admin_group, and an id or --user.\n\n"
		"  --signal S   only send running jobs S, such as USR1\n" SELECTION_HELP,
	.example = "lsctl kill --name sweep --state queued",
	.run = run,
};
