// SPDX-License-Identifier: GPL-2.0-or-later
/* lsctl: the command that drives a loadshare cluster, through libloadshare. */
#include "base/spelling.h"
#include "base/words.h"
#include "lsctl/common/command.h"

extern const struct command command_automaton, command_batch, command_doctor, command_drain,
	command_each, command_exec, command_forget, command_gang, command_get, command_hold,
	command_init, command_invite, command_jobs, command_join, command_keygen, command_kill,
	command_logs, command_metrics, command_nodes, command_place, command_plan, command_priority,
	command_rekey, command_release, command_rerun, command_revoke, command_rsh, command_run,
	command_service, command_set, command_sh, command_sim, command_status, command_submit,
	command_top, command_undrain, command_usage, command_wait, command_why;

static const struct {
	const struct command *command;
	/* What people who know other tools may type for it. It is suggested, and never run. */
	const char *known_as;
	/* For the first of each group in the help. */
	const char *heading;
} table[] = {
	{ &command_run, "srun lsrun", "Running commands" },
	{ &command_each, "all pdsh lsgrun" },
	{ &command_rsh, "ssh login" },
	{ &command_sh },
	{ &command_place, "lsplace" },
	{ &command_batch, "parallel xargs" },
	{ &command_plan },
	{ &command_gang, "salloc mpirun" },
	{ &command_service },
	{ &command_submit, "sbatch bsub qsub", "Jobs that run on without you" },
	{ &command_jobs, "ps list queue squeue sacct bjobs qstat" },
	{ &command_logs, "bpeek output" },
	{ &command_why, "explain pending" },
	{ &command_exec, "attach sattach" },
	{ &command_wait, "bwait" },
	{ &command_kill, "stop cancel scancel bkill qdel" },
	{ &command_hold, "bstop qhold pause" },
	{ &command_release, "bresume qrls unhold" },
	{ &command_priority, "nice btop" },
	{ &command_rerun, "requeue brequeue retry" },
	{ &command_usage, "sreport accounting bacct" },
	{ &command_nodes, "ls hosts sinfo lsload bhosts", "Watching the cluster" },
	{ &command_top, "htop watch monitor lsmon" },
	{ &command_status, "info" },
	{ &command_metrics, "prometheus stats" },
	{ &command_doctor, "check diagnose" },
	{ &command_automaton },
	{ &command_sim },
	{ &command_init, "setup create", "Setting up and tending it" },
	{ &command_join, "add" },
	{ &command_invite, "token" },
	{ &command_get, "config" },
	{ &command_set },
	{ &command_drain },
	{ &command_undrain, "resume" },
	{ &command_forget, "remove" },
	{ &command_revoke, "ban" },
	{ &command_rekey },
	{ &command_keygen },
};

static int show_commands(void)
{
	puts("Usage: lsctl [--socket PATH] [--json] COMMAND...\n\n"
	     "Runs commands on the node of a loadshare cluster best able to take them.");
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (table[i].heading)
			printf("\n%s:\n", table[i].heading);
		printf("  %-10s %s\n", table[i].command->name, table[i].command->summary);
	}
	puts("\n  --socket PATH  the agent's socket, for $LOADSHARE_SOCKET or the default\n"
	     "  --json         print JSON\n"
	     "  --version      print the version\n\n"
	     "Each command has its own --help. Example:\n"
	     "  lsctl run make");
	return EXIT_SUCCESS;
}

static const struct command *find_command(const struct invocation *invocation, const char *name)
{
	struct spelling spelling = { .word = name };

	if (!name)
		bad_usage(invocation, "expected a command");
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (!strcmp(table[i].command->name, name))
			return table[i].command;
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		spelling_try(&spelling, table[i].command->name);
		if (has_word(table[i].known_as ?: "", name))
			spelling_suggest(&spelling, table[i].command->name);
	}
	if (!strcmp(name, "version"))
		spelling_suggest(&spelling, "--version");
	bad_usage(invocation, "unknown command '%s'%s", name,
		  *spelling.hint ? spelling.hint : "; a program goes after 'lsctl run'");
}

/* "help gang run" becomes "gang run --help". --help goes before any operand, so nothing is run. */
static void rewrite_as_help_option(const struct invocation *invocation, char **words)
{
	if (words[2] && find_command(invocation, words[1])->subcommands) {
		words[0] = words[1];
		words++;
	}
	words[0] = words[1];
	words[1] = "--help";
}

int main(int argc, char **argv)
{
	enum {
		OPTION_SOCKET = OPTION_OWN,
		OPTION_VERSION
	};
	static const struct option options[] = {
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
	if (argv[optind] && !strcmp(argv[optind], "help")) {
		if (!argv[optind + 1])
			return show_commands();
		rewrite_as_help_option(&invocation, argv + optind);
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
