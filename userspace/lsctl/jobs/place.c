// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lsctl/common/command.h"

static void show(json_t *placement)
{
	if (json_is_string(json_object_get(placement, "warning")))
		say("%s", text_of(placement, "warning"));
	puts(text_of(placement, "node"));
}

static void show_with_reason(json_t *placement)
{
	say("it would run on %s because %s", text_of(placement, "node"),
	    text_of(placement, "reason"));
	show(placement);
}

static int run(struct invocation *invocation)
{
	struct loadshare_job *job = must(loadshare_job_new(invocation->handle));
	void (*print)(json_t * placement) = show;
	char *json = NULL;
	int err;

	while (next_option(invocation, "v", NULL, job) != -1)
		print = show_with_reason;
	err = loadshare_job_place_command(job, operands(invocation, 0, INT_MAX), &json);
	loadshare_job_free(job);
	return err ? options_failed(invocation, err) : print_answer(invocation, 0, &json, print);
}

const struct command command_place = {
	.name = "place",
	.synopsis = "[OPTIONS] [--] [COMMAND...]",
	.summary = "Name the node that run would pick now",
	.help = "With COMMAND, it goes by the past runs of that command. Nothing is run.\n\n"
		"  -v           say why, on stderr\n",
	.example = "ssh \"$(lsctl place --any-dir)\"",
	.run = run,
	.job_options = JOB_OPTIONS_COMMON,
	.takes_command = true,
};
