// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "base/embedded.h"
#include "base/units.h"
#include "lib/client/session.h"
#include "lsctl/gang/gang.h"

#define INTERVAL_LEAST_S 0.1
#define INTERVAL_MOST_S 3600

extern const struct command command_jobs, command_nodes;
extern const char top_image[], top_image_end[];

static int print_as_json(const struct invocation *invocation)
{
	char *nodes = NULL, *jobs = NULL, *gangs = NULL;
	int err = loadshare_nodes(invocation->handle, &nodes);

	err = err ?: loadshare_jobs(invocation->handle, NULL, NULL, false, &jobs);
	if (!err && *loadshare_error(invocation->handle))
		say("%s", loadshare_error(invocation->handle));
	err = err ?: loadshare_gangs(invocation->handle, &gangs);
	if (!err)
		printf("{\"nodes\": %s, \"jobs\": %s, \"gangs\": %s}\n", nodes, jobs, gangs);
	free(gangs);
	free(jobs);
	free(nodes);
	return err ? library_failed(invocation) : EXIT_SUCCESS;
}

/* Executes the program in top/, which is linked in as data. Returns only if that fails. */
static int exec_live_view(const struct invocation *invocation, double interval_s)
{
	int fd = embedded_open("lsctl-top", top_image, top_image_end);
	char interval[32];

	format_into(interval, "%g", interval_s);
	if (fd >= 0)
		fexecve(fd, (char *[]){ "lsctl", invocation->handle->socket, interval, NULL },
			environ);
	say("cannot start the live view: %m; 'lsctl top | cat' prints one snapshot");
	return EXIT_FAILURE;
}

/* Prints the tables of the other commands, which do not cut long text as the live view does. */
static int print_tables(struct invocation *invocation)
{
	static const struct command *const commands[] = { &command_nodes, &command_jobs,
							  &command_gang_list };
	int status = EXIT_SUCCESS;

	invocation->argc = 1;
	for (size_t i = 0; !status && i < ARRAY_SIZE(commands); i++) {
		if (i)
			putchar('\n');
		optind = 0;
		status = commands[i]->run(invocation);
	}
	return status;
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, OPTION_OWN }, {}
	};
	double interval_s = 1;
	struct error why;

	while (next_option(invocation, "", options, NULL) != -1)
		if (parse_seconds(optarg, INTERVAL_MOST_S, &interval_s, &why) ||
		    interval_s < INTERVAL_LEAST_S)
			bad_usage(invocation, "--interval is from %g to %d seconds",
				  INTERVAL_LEAST_S, INTERVAL_MOST_S);
	operands(invocation, 0, 0);
	if (invocation->json)
		return print_as_json(invocation);
	if (!isatty(STDIN_FILENO) || !is_capable_terminal(STDOUT_FILENO))
		return print_tables(invocation);
	return exec_live_view(invocation, interval_s);
}

const struct command command_top = {
	.name = "top",
	.synopsis = "[--interval T]",
	.summary = "Watch the cluster's nodes, jobs and gangs",
	.help = "Tab changes the view, ? lists the keys and q quits. With no terminal, or with\n"
		"--json, it prints all three once.\n\n"
		"  --interval T  seconds between refreshes, from 0.1; 1 by default\n",
	.example = "lsctl top --interval 5",
	.run = run,
};
