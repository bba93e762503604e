// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/launch.h"

static int find_jobs(const struct invocation *invocation, char *const *ids, char **json)
{
	return loadshare_select_jobs(invocation->handle,
				     LOADSHARE_SELECTION(.ids = (const char *const *)ids,
							 .flags = LOADSHARE_WHOLE_ARRAYS),
				     json);
}

static void show_record(const struct invocation *invocation, char *id)
{
	json_t *jobs;
	char *json;

	if (find_jobs(invocation, (char *[]){ id, NULL }, &json))
		return;
	jobs = parse_answer(json);
	print_json(stdout, json_incref(json_array_get(jobs, 0)));
	json_decref(jobs);
}

/* Returns as wait(2) would. */
static int wait_for(const struct invocation *invocation, char *id)
{
	int status = 0;

	if (loadshare_wait(invocation->handle, id, &status))
		status = W_EXITCODE(library_failed(invocation), 0);
	else if (*loadshare_error(invocation->handle) && !invocation->json)
		say("the job %s: %s", id, loadshare_error(invocation->handle));
	if (invocation->json)
		show_record(invocation, id);
	return status;
}

static int run(struct invocation *invocation)
{
	char **ids, *json = NULL;
	int first_failure = 0;

	parse_options(invocation, NULL);
	ids = operands(invocation, 1, INT_MAX);
	/* A mistake in the last id must not come out only when the other jobs have ended. */
	if (ids[1] && find_jobs(invocation, ids, &json))
		return library_failed(invocation);
	free(json);
	for (; *ids; ids++) {
		int status = wait_for(invocation, *ids);

		first_failure = first_failure ?: status;
	}
	return exit_as(first_failure);
}

const struct command command_wait = {
	.name = "wait",
	.synopsis = "ID...",
	.summary = "Wait for submitted jobs, and exit as the first that did not succeed",
	.help = "It exits with 125 if that job is lost or could not run.\n\n"
		"  --json       print each job on a line, as 'lsctl jobs' does\n",
	.example = "lsctl wait \"$(lsctl submit make)\" && echo built",
	.run = run,
	.exits_as_job = true,
};
