// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "slurm/common/allocation.h"
#include "slurm/parse/job_syntax.h"
#include "slurm/submit/request.h"

/* The terminal's signals are for the command. The job lasts until that has ended. */
static int run_command(char **argv)
{
	int status;
	pid_t pid;

	signal(SIGCHLD, SIG_DFL);
	pid = start_child();
	if (!pid) {
		execvp(argv[0], argv);
		die("cannot run '%s': %m", argv[0]);
	}
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	return waitpid(pid, &status, 0) < 0 ? EXIT_FAILURE : exit_code(status);
}

static int run(struct options *options, char **operands)
{
	bool has_command = !option(options, "no-shell"), is_quiet = option(options, "quiet");
	struct request request = request_new(options, "salloc",
					     has_command ? "interactive" : "no-shell");
	char *shell[] = { getenv("SHELL") ?: "/bin/sh", NULL };
	int leader, code;

	request_enter_directory(options);
	json_object_set_new(request.json, "no_shell", json_boolean(!has_command));
	leader = request_allocate(&request, options);
	if (!is_quiet)
		say("Granted job allocation %s", variable("SLURM_JOB_ID"));
	if (!has_command)
		return 0;
	message_send(leader, json_pack("{sb}", "owns", true));
	code = run_command(operands[0] ? operands : shell);
	if (!is_quiet)
		say("Relinquishing job allocation %s", variable("SLURM_JOB_ID"));
	message_send(leader, json_pack("{si}", "exit", code));
	return code;
}

const struct command command_salloc = { .name = "salloc",
					.operands = "[COMMAND...]",
					.syntax = &salloc_syntax,
					.prefix = "SALLOC_",
					.run = run };
