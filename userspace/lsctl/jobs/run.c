// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lsctl/common/launch.h"

static int run(struct invocation *invocation)
{
	struct loadshare_job *job = must(loadshare_job_new(invocation->handle));
	struct launch_flags flags = {};
	int option;

	while ((option = next_option(invocation, "ntv", NULL, job)) != -1) {
		flags.no_input |= option == 'n';
		flags.verbose |= option == 'v';
		if (option == 't')
			loadshare_job_set(job, "terminal", NULL);
	}
	return launch(invocation, job, operands(invocation, 1, INT_MAX), flags);
}

const struct command command_run = {
	.name = "run",
	.synopsis = "[OPTIONS] [--] COMMAND...",
	.summary = "Run a command on the node best able to take it",
	.help = "It has your environment, directory, streams and signals, and lsctl exits as it\n"
		"did. 125 is a failure of loadshare, 126 a command that cannot run and 127 one\n"
		"not found.\n\n"
		"  -n           give it no stdin\n"
		"  -t           give it a terminal\n"
		"  -v           say what it waits for, where it runs, and why\n"
		"  --json       when it ends, print its id, node and status on stderr\n",
	.example = "lsctl run -- gzip -9 <big.log >big.log.gz",
	.run = run,
	.job_options = JOB_OPTIONS_COMMON | JOB_OPTIONS_FORWARD,
	.takes_command = true,
	.exits_as_job = true,
};
