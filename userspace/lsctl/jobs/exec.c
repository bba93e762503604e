// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lsctl/common/launch.h"

static void parse_own_options(struct invocation *invocation, struct loadshare_job *job,
			      struct launch_flags *flags)
{
	int option;

	while ((option = next_option(invocation, "nt", NULL, job)) != -1) {
		flags->no_input |= option == 'n';
		if (option == 't')
			loadshare_job_set(job, "terminal", NULL);
	}
}

static int run(struct invocation *invocation)
{
	struct loadshare_job *job = must(loadshare_job_new(invocation->handle));
	struct launch_flags flags = {};

	parse_own_options(invocation, job, &flags);
	if (loadshare_job_set(job, "inside", operands(invocation, 2, INT_MAX)[0]))
		bad_usage(invocation, "%s", loadshare_error(invocation->handle));
	shift_arguments(invocation);
	parse_own_options(invocation, job, &flags);
	return launch(invocation, job, operands(invocation, 1, INT_MAX), flags);
}

const struct command command_exec = {
	.name = "exec",
	.synopsis = "[OPTIONS] ID [--] COMMAND...",
	.summary = "Run a command inside one of your running jobs",
	.help = "It has the job's node, directory, environment, cgroup and GPUs, and is killed\n"
		"when the job ends. lsctl exits as it did.\n\n"
		"  -n           give it no stdin\n"
		"  -t           give it a terminal\n",
	.example = "lsctl exec -t 4821310 -- bash",
	.run = run,
	.job_options = JOB_OPTIONS_FORWARD,
	.takes_command = true,
	.exits_as_job = true,
};
