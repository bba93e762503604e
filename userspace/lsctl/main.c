// SPDX-License-Identifier: GPL-2.0-or-later
/* lsctl: the command that drives a loadshare cluster, through libloadshare. */
#include <string.h>

#include "lsctl/lsctl.h"

static const struct command *const commands[] = {
	&command_run,	&command_each,	    &command_rsh,    &command_sh,      &command_place,
	&command_batch, &command_plan,	    &command_gang,   &command_submit,  &command_jobs,
	&command_logs,	&command_wait,	    &command_kill,   &command_service, &command_status,
	&command_nodes, &command_automaton, &command_sim,    &command_get,     &command_set,
	&command_drain, &command_undrain,   &command_keygen, &command_rekey,   &command_forget,
	&command_init,	&command_join,	    &command_invite, &command_doctor,
};

static int show_commands(void)
{
	puts("Usage: lsctl [--socket PATH] [--json] COMMAND...\n\n"
	     "Runs commands on the node of a loadshare cluster best able to take them.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-10s %s\n", commands[i]->name, commands[i]->summary);
	puts("\n  --socket PATH  the agent's socket, in place of $LOADSHARE_SOCKET or the default\n"
	     "  --json         print JSON\n"
	     "  --version      print the version\n\n"
	     "Each command has its own --help. Example:\n"
	     "  lsctl run make");
	return EXIT_SUCCESS;
}

static const struct command *find_command(const struct invocation *invocation, const char *name)
{
	if (!name)
		bad_usage(invocation, "expected a command");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(commands[i]->name, name))
			return commands[i];
	bad_usage(invocation, "unknown command '%s'", name);
}

int main(int argc, char **argv)
{
	enum {
		OPTION_SOCKET = OPTION_OWN,
		OPTION_VERSION
	};
	static const struct option options[] = {
		COMMON_OPTIONS,
		{ "socket", required_argument, NULL, OPTION_SOCKET },
		{ "version", no_argument, NULL, OPTION_VERSION },
		{},
	};
	struct invocation invocation = { .argc = argc, .argv = argv };
	const char *socket = NULL;
	int option, status;

	occupy_standard_descriptors();
	keep_freed_memory();
	while ((option = next_option(&invocation, "", options, NULL)) != -1) {
		if (option == 'h')
			return show_commands();
		if (option == OPTION_VERSION)
			return puts("lsctl " VERSION) < 0;
		socket = optarg;
	}
	invocation.command = find_command(&invocation, argv[optind]);
	shift_arguments(&invocation);

	invocation.handle = must(loadshare_new(socket));
	status = invocation.command->run(&invocation);
	loadshare_free(invocation.handle);
	if (fflush(stdout) || ferror(stdout)) {
		say("cannot write the output: %m");
		return EXIT_FAILURE;
	}
	return status;
}
