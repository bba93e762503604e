// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lsctl/lsctl.h"

/* One that the caller ignores is ignored in the job too, unless the job asks for it. */
static const int forwarded[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
				 SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, 0 };

/* So that the caller can tell a job that was killed from one that exited with 128 + n. */
static int die_of(int number)
{
	sigset_t only;

	/* Any core worth having is the job's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	return 128 + number;
}

static void announce(const struct loadshare_job *job, bool verbose)
{
	const char *warning = loadshare_job_fact(job, LOADSHARE_FACT_WARNING);

	if (*warning)
		say("%s", warning);
	if (verbose)
		say("running on %s because %s", loadshare_job_fact(job, LOADSHARE_FACT_NODE),
		    loadshare_job_fact(job, LOADSHARE_FACT_REASON));
}

/* On stderr, since stdout is the job's. */
static void summarize(const struct loadshare_job *job, int status)
{
	print_json(stderr,
		   json_pack("{ss ss ss so so}", "id", loadshare_job_fact(job, LOADSHARE_FACT_ID),
			     "node", loadshare_job_fact(job, LOADSHARE_FACT_NODE), "reason",
			     loadshare_job_fact(job, LOADSHARE_FACT_REASON), "exit_status",
			     WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : json_null(),
			     "signal",
			     WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null()));
}

/* A local shell would go on now, while the command's children go on writing. So does ours. */
static void drain_in_background(struct loadshare_job *job)
{
	pid_t pid = loadshare_job_lingers(job) ? fork() : 1;

	if (pid > 0)
		return;
	/* The library has its own copies, and closes each when the job does. */
	if (pid == 0)
		close_range(STDIN_FILENO, STDERR_FILENO, 0);
	loadshare_job_drain(job);
	if (pid == 0)
		_exit(EXIT_SUCCESS);
}

static int run(struct invocation *invocation)
{
	static const struct option options[] = { COMMON_OPTIONS, JOB_OPTIONS, {} };
	struct loadshare_job *job = must(loadshare_job_new(invocation->handle));
	int stdio[] = { 0, 1, 2 }, option, err, status = 0;
	bool verbose = false;

	while ((option = next_option(invocation, "nv", options, job)) != -1) {
		if (option == 'n')
			stdio[0] = -1;
		else
			verbose = true;
	}
	err = loadshare_job_start(job, operands(invocation, 1, INT_MAX), stdio);
	if (!err) {
		announce(job, verbose);
		err = loadshare_job_wait(job, forwarded, &status);
	}
	if (!err && invocation->json)
		summarize(job, status);
	drain_in_background(job);
	loadshare_job_free(job);

	if (err)
		return library_failed(invocation);
	return WIFSIGNALED(status) ? die_of(WTERMSIG(status)) : WEXITSTATUS(status);
}

const struct command command_run = {
	.name = "run",
	.synopsis = "[OPTIONS] [--] COMMAND...",
	.summary = "Run a command on the node best able to take it",
	.help = "It has your environment, directory, streams and signals, and lsctl exits as it did.\n"
		"125 is a failure of loadshare, 126 a command that cannot run and 127 one not found.\n\n" JOB_OPTIONS_HELP
		"  -n          give it no stdin\n"
		"  -v          say where it runs, and why\n"
		"  --json      when it ends, print its id, node and status on stderr\n\n"
		"Example:\n"
		"  lsctl run -- gzip -9 <big.log >big.log.gz\n",
	.run = run,
	.runs_job = true,
};
