// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include <errno.h>

#include "lsctl/common/command.h"

static int run(struct invocation *invocation)
{
	struct loadshare_job *job = must(loadshare_job_new(invocation->handle));
	/* The name that lsctl was started by has to work on a gang's first node too. */
	char *path = strchr(program_invocation_name, '/') ?
			     realpath(program_invocation_name, NULL) :
			     NULL;
	int err;

	parse_options(invocation, job);
	if (path)
		loadshare_job_set(job, "lsctl", path);
	err = loadshare_job_submit(job, operands(invocation, !job_has_script(job), INT_MAX));
	if (!err && *loadshare_job_fact(job, LOADSHARE_FACT_WARNING))
		say("%s", loadshare_job_fact(job, LOADSHARE_FACT_WARNING));
	if (!err && invocation->json)
		print_json(stdout,
			   json_pack("{ss}", "id", loadshare_job_fact(job, LOADSHARE_FACT_ID)));
	else if (!err)
		puts(loadshare_job_fact(job, LOADSHARE_FACT_ID));
	loadshare_job_free(job);
	free(path);
	return err ? options_failed(invocation, err) : EXIT_SUCCESS;
}

const struct command command_submit = {
	.name = "submit",
	.synopsis = "[OPTIONS] [--] COMMAND...",
	.summary = "Queue a job that needs no one to wait for it, and print its id",
	.help = "It starts when a node has a CPU free, with your environment and directory and no\n"
		"stdin.\n\n",
	.example = "id=$(lsctl submit --cpus 4 ./simulate); lsctl logs -f \"$id\"",
	.run = run,
	.job_options = JOB_OPTIONS_COMMON | JOB_OPTIONS_DETACHED,
	.takes_command = true,
};
