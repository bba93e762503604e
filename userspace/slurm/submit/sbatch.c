// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <unistd.h>

#include "job/array.h"
#include "job/script.h"
#include "slurm/parse/directives.h"
#include "slurm/parse/job_syntax.h"
#include "slurm/submit/request.h"

/* With --requeue, a job that is lost with its node runs again so many times. */
#define RETRIES "5"

static const char *read_script(struct options *options, const char *path)
{
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	size_t size;
	const char *text = fd < 0 ? NULL : read_all(fd, SCRIPT_SIZE_MAX, &size);
	struct error why;

	if (!text)
		die("%s: %m", path ?: "stdin");
	if (script_check(text, size, &why))
		die("%s: %s", path ?: "stdin", why.text);
	if (directives_parse(text, options, &why))
		die_with(EXIT_BAD_OPTION, "%s: %s", path ?: "stdin", why.text);
	return text;
}

static void set_array(const struct request *request, const char *indices)
{
	Wire__Array array = WIRE(array);
	const u32 *last;
	struct error why;

	if (array_parse(&array, indices, &why))
		die("--array %.100s: %s", indices, why.text);
	check(loadshare_job_set(request->job, "array", indices));
	last = array.ranges + array.n_ranges - RANGE_NUMBERS;
	set_variable("SLURM_ARRAY_TASK_COUNT", "%u", array.count);
	set_variable("SLURM_ARRAY_TASK_MIN", "%u", array.ranges[0]);
	set_variable("SLURM_ARRAY_TASK_MAX", "%u", last[1] - (last[1] - last[0]) % last[2]);
	set_variable("SLURM_ARRAY_TASK_STEP", "%u", last == array.ranges ? last[2] : 1);
	set_count(request->json, "array_limit", array.limit);
}

/* The job's script is one line that starts the leader, and then the user's. */
static void set_script(const struct request *request, const char *script)
{
	char **leader = own_command("--leader", NULL);

	if (strpbrk(leader[0], " \t\n"))
		die("this program cannot run jobs from %s, whose path has a blank", leader[0]);
	check(loadshare_job_set(request->job, "script-text",
				format_text("#!%s %s\n%s", leader[0], leader[1], script)));
}

static void set_own_options(const struct request *request, const struct options *options)
{
	bool has_array = option(options, "array");

	json_object_set_new(request->json, "output",
			    json_string(has_array ? "slurm-%A_%a.out" : "slurm-%j.out"));
	request_add_files(request->json, options);
	if (has_array)
		set_array(request, option(options, "array"));
	if (option(options, "chdir"))
		check(loadshare_job_set(request->job, "chdir", option(options, "chdir")));
	if (option_source(options, "requeue") > option_source(options, "no-requeue"))
		check(loadshare_job_set(request->job, "retries", RETRIES));
	else if (option(options, "no-requeue"))
		json_object_set_new(request->json, "no_requeue", json_true());
}

/* For an array it is the highest of its tasks'. A job that did not exit has 1. */
static int wait_for(const char *id)
{
	int status, code = 0;
	json_t *jobs, *job;
	char *json;
	size_t i;

	check(loadshare_wait(cluster(), id, &status));
	if (!status)
		return 0;
	jobs = check_json(loadshare_jobs(cluster(), id, NULL, true, &json), &json);
	json_array_foreach(jobs, i, job)
		code = max(code, (int)count_at(job, "exit_status"));
	return code ?: EXIT_FAILURE;
}

static int run(struct options *options, char **operands)
{
	const char *wrapped = option(options, "wrap"), *path = operands[0], *script, *id, *warning;
	struct request request;

	if (wrapped && path)
		die("--wrap takes the place of a script, and of its arguments");
	script = wrapped ? format_text("#!/bin/sh\n%s\n", wrapped) : read_script(options, path);
	request = request_new(options, "sbatch",
			      wrapped ? "wrap" :
			      path    ? basename(path) :
					"sbatch");
	if (path)
		json_object_set_new(request.json, "command",
				    json_text(realpath(path, NULL) ?: path));
	set_script(&request, script);
	set_own_options(&request, options);
	request_finish(&request);
	check(loadshare_job_submit(request.job, operands + !!path));

	id = loadshare_job_fact(request.job, LOADSHARE_FACT_ID);
	warning = loadshare_job_fact(request.job, LOADSHARE_FACT_WARNING);
	if (*warning)
		say("warning: %s", warning);
	if (!option(options, "quiet"))
		printf("%s%s\n", option(options, "parsable") ? "" : "Submitted batch job ", id);
	fflush(stdout);
	return option(options, "wait") ? wait_for(id) : 0;
}

const struct command command_sbatch = { .name = "sbatch",
					.operands = "[SCRIPT [ARGUMENT...]]",
					.syntax = &sbatch_syntax,
					.prefix = "SBATCH_",
					.run = run };
