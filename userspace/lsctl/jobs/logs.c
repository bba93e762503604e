// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "lsctl/common/command.h"

static int run(struct invocation *invocation)
{
	bool follow = false;

	while (next_option(invocation, "f", NULL, NULL) != -1)
		follow = true;
	if (loadshare_logs(invocation->handle, operands(invocation, 1, 1)[0], follow, STDOUT_FILENO,
			   STDERR_FILENO))
		return library_failed(invocation);
	return EXIT_SUCCESS;
}

const struct command command_logs = {
	.name = "logs",
	.synopsis = "[-f] ID",
	.summary = "Print what a submitted job has written",
	.help = "Its stdout goes to stdout and its stderr to stderr, as they are even with\n"
		"--json.\n\n"
		"  -f           go on until the job has ended\n",
	.example = "lsctl logs -f 4821310",
	.run = run,
};
