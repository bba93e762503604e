// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"
#include "lsctl/common/output.h"

static void show(json_t *answer)
{
	puts(text_of(answer, "id"));
}

static int run(struct invocation *invocation)
{
	int status = EXIT_SUCCESS;
	bool failed = false;

	parse_options(invocation, NULL, FLAG("failed", &failed));
	for (char **id = operands(invocation, 1, INT_MAX); *id; id++) {
		char *json;
		int err = loadshare_rerun(invocation->handle, *id, failed, &json);

		status |= print_with_warning(invocation, err, &json, show);
	}
	return status;
}

const struct command command_rerun = {
	.name = "rerun",
	.synopsis = "[--failed] ID...",
	.summary = "Submit jobs that have ended again, and print their new ids",
	.help = "Each has its old command, script, environment, directory and options, but no\n"
		"hold or dependencies.\n\n"
		"  --failed     of an array, only the tasks that have ended without success\n",
	.example = "lsctl rerun --failed 4821310",
	.run = run,
};
