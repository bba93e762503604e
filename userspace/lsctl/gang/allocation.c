// SPDX-License-Identifier: GPL-2.0-or-later
/* Allocates a gang's nodes. A child renews them while this process lives, even if it is stopped. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lsctl/gang/gang.h"

#define RENEW_MS 1000
#define BACK_OFF_FIRST_MS 50
#define BACK_OFF_LAST_MS 2000

void parse_gang_options(struct invocation *invocation, struct loadshare_gang *gang,
			const char *letters, const struct option *options,
			struct launch_flags *flags)
{
	int option;

	while ((option = next_option(invocation, letters, options, NULL)) != -1) {
		flags->no_input |= option == 'n';
		flags->verbose |= option == 'v';
		if (option == OPTION_OWN &&
		    loadshare_gang_set(gang, invocation->option_name, optarg))
			bad_usage(invocation, "%s", loadshare_error(invocation->handle));
	}
}

/* Two gangs that each got some of the same nodes both give them up, and retry at random. */
static int wait_for_nodes(struct loadshare_gang *gang, struct invocation *invocation)
{
	u32 back_off_ms = BACK_OFF_FIRST_MS;
	bool has_said = false;
	int err;

	while ((err = loadshare_gang_allocate(gang, operands(invocation, 1, INT_MAX))) == -EAGAIN) {
		if (!has_said && back_off_ms > BACK_OFF_FIRST_MS) {
			say("%s", loadshare_error(invocation->handle));
			has_said = true;
		}
		poll(NULL, 0, (int)arc4random_uniform(back_off_ms));
		back_off_ms = min(2 * back_off_ms, (u32)BACK_OFF_LAST_MS);
	}
	if (!err && *loadshare_error(invocation->handle))
		say("%s", loadshare_error(invocation->handle));
	return err;
}

static _Noreturn void renew_until_closed(struct loadshare_gang *gang, struct loadshare *handle,
					 int keepalive_fd)
{
	int err = 0;

	/* Avoid signals to our parent's group, and do not hold its files open. */
	setsid();
	dup2(keepalive_fd, STDIN_FILENO);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	while (!err && poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, RENEW_MS) <= 0)
		err = loadshare_gang_renew(gang);
	if (err)
		say("the gang has lost a node: %s", loadshare_error(handle));
	loadshare_gang_end(gang);
	_exit(err ? EXIT_OWN_FAILURE : EXIT_SUCCESS);
}

static void set_variables(struct allocation *allocation)
{
	const char *node, *separator = "";
	unsigned int first = 0;
	char *hosts = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&hosts, &size));

	while ((node = loadshare_gang_node(allocation->gang, allocation->ranks))) {
		if (node == loadshare_gang_node(allocation->gang, ++allocation->ranks))
			continue;
		fprintf(stream, "%s%s:%u", separator, node, allocation->ranks - first);
		first = allocation->ranks;
		separator = ",";
	}
	fclose(stream);
	set_variable("LOADSHARE_HOSTS", "%s", (char *)must(hosts));
	set_variable("LOADSHARE_SIZE", "%u", allocation->ranks);
	set_variable(GANG_VARIABLE, "%s", loadshare_gang_id(allocation->gang));
	unsetenv("LOADSHARE_RANK");
	if (allocation->flags.verbose)
		say("the gang %s has its ranks on %s", loadshare_gang_id(allocation->gang), hosts);
	free(hosts);
}

int allocation_begin(struct allocation *allocation, struct invocation *invocation)
{
	static const struct option options[] = {
		SHARE_OPTIONS,
		{ "ranks", required_argument, NULL, OPTION_OWN },
		{ "on", required_argument, NULL, OPTION_OWN },
		/* For the supervisor of a job that was submitted with --ranks. */
		{ "queued-on", required_argument, NULL, OPTION_OWN },
		{ "exclusive", no_argument, NULL, OPTION_OWN },
		{ "cpus", required_argument, NULL, OPTION_OWN },
		{ "mem", required_argument, NULL, OPTION_OWN },
		{ "time", required_argument, NULL, OPTION_OWN },
		{ "any-dir", no_argument, NULL, OPTION_OWN },
		{},
	};
	int ends[2];

	*allocation = (struct allocation){ .gang = must(loadshare_gang_new(invocation->handle)) };
	parse_gang_options(invocation, allocation->gang, "nv", options, &allocation->flags);
	if (wait_for_nodes(allocation->gang, invocation)) {
		loadshare_gang_free(allocation->gang);
		return library_failed(invocation);
	}
	/* If SIGCHLD stayed ignored, our children's statuses would be lost. */
	allocation->ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	if (pipe2(ends, O_CLOEXEC) || (allocation->renewer = fork()) < 0) {
		say("cannot start a process: %m");
		loadshare_gang_end(allocation->gang);
		exit(EXIT_OWN_FAILURE);
	}
	if (!allocation->renewer)
		renew_until_closed(allocation->gang, invocation->handle, ends[0]);
	close(ends[0]);
	allocation->keepalive_fd = ends[1];
	set_variables(allocation);
	return 0;
}

void allocation_end(struct allocation *allocation)
{
	close(allocation->keepalive_fd);
	waitpid(allocation->renewer, NULL, 0);
	loadshare_gang_free(allocation->gang);
}
