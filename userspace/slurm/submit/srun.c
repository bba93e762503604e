// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "slurm/common/allocation.h"
#include "slurm/node/step.h"
#include "slurm/parse/job_syntax.h"
#include "slurm/submit/environment.h"
#include "slurm/submit/request.h"

static bool is_number(const char *text)
{
	return text && *text && !text[strspn(text, "0123456789")];
}

static bool is_on(const struct options *options, const char *name)
{
	return option(options, name) && strcmp(option(options, name), "0") != 0;
}

static json_t *describe_step(const struct options *options, u32 job_nodes)
{
	static const char *const streams[] = { "input", "output", "error" };
	bool has_pty = option(options, "pty"), has_reader = is_number(option(options, "input"));
	json_t *step = size_of_step(options, job_nodes);

	request_add_files(step, options);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		if (i && is_number(option(options, streams[i])))
			die("--%s with a task's number is not supported by loadshare", streams[i]);
		if (!strcasecmp(text_at(step, streams[i]), "all") || (!i && has_reader))
			json_object_del(step, streams[i]);
	}
	json_object_update_new(
		step, json_pack("{sb si sb sb sb sb sb sb sb}", "unbuffered",
				has_pty || option(options, "unbuffered"), "input_task",
				has_reader ? (int)read_count(options, "input", 0) :
				has_pty	   ? 0 :
					     -1,
				"pty", has_pty && isatty(STDIN_FILENO), "label",
				is_on(options, "label") && !has_pty, "cyclic",
				!strncmp(option(options, "distribution") ?: "", "cyclic",
					 strlen("cyclic")),
				"end_together", is_on(options, "kill-on-bad-exit"), "overlap",
				is_on(options, "overlap"), "exact",
				is_on(options, "exact") || option(options, "cpus-per-task"),
				"preserves_variables", is_on(options, "preserve-env")));
	return step;
}

static int run_in_job(struct options *options, char **argv)
{
	const char *id = option(options, "jobid");
	bool is_nested = getenv("SLURM_STEP_ID");
	struct error why;
	json_t *step;
	int leader;

	if (job_number(id) != job_number(variable("SLURM_JOB_ID")))
		environment_leave_job();
	leader = allocation_connect(job_number(id), 0, &why);
	if (leader < 0)
		die("cannot run a step in the job %s: %s", id, why.text);
	if (options_take_variables(options, command_srun.prefix, &why))
		die("%s", why.text);
	request_check_values(options);
	step = describe_step(options, job_number(variable("SLURM_JOB_NUM_NODES")));
	set_count(step, "minutes", read_minutes(options));
	if (option(options, "immediate"))
		set_count(step, "patience", request_patience(options));
	/* It would otherwise wait for the step that it is in. */
	if (is_nested)
		json_object_set_new(step, "overlap", json_true());
	environment_export(options);
	request_enter_directory(options);
	return step_run(step, leader, argv);
}

/* The step has the whole job, so it need not name nodes. */
static json_t *describe_only_step(const struct options *options, const struct request *request)
{
	json_t *step = describe_step(options, request->shape.nodes);

	set_count(step, "nodes", request->shape.nodes);
	set_count(step, "tasks", request->shape.tasks);
	return step;
}

static int run_in_new_allocation(const struct options *options, const struct request *request,
				 char **argv)
{
	json_t *step = describe_only_step(options, request);
	int leader = request_allocate(request, options), code;

	message_send(leader, json_pack("{sb}", "owns", true));
	code = step_run(step, leader, argv);
	message_send(leader, json_pack("{si}", "exit", code));
	return code;
}

/* An attached job, whose leader runs the step. It is not journaled, so it starts sooner. */
static int run_attached(const struct options *options, const struct request *request, char **argv)
{
	static const int forwarded[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1,  SIGUSR2,
					 SIGTERM, SIGCONT, SIGTSTP, SIGWINCH, 0 };
	json_t *step = describe_only_step(options, request);
	struct loadshare_job *job = request->job;
	int status;

	if (flag_at(step, "pty"))
		check(loadshare_job_set(job, "terminal", NULL));
	json_object_set_new(request->json, "step", step);
	request_finish(request);
	loadshare_set_timeout(cluster(), 1000 * request_patience(options));
	check(loadshare_job_start(job, own_command("--leader", argv), (int[]){ 0, 1, 2 }));
	loadshare_set_timeout(cluster(), LOADSHARE_FOREVER);
	if (*loadshare_job_fact(job, LOADSHARE_FACT_WARNING) && !option(options, "quiet"))
		say("warning: %s", loadshare_job_fact(job, LOADSHARE_FACT_WARNING));
	check(loadshare_job_wait(job, forwarded, &status));
	if (*loadshare_job_fact(job, LOADSHARE_FACT_ENDING))
		say("error: the job has ended: %s", loadshare_job_fact(job, LOADSHARE_FACT_ENDING));
	return exit_code(status);
}

static int run(struct options *options, char **operands)
{
	struct request request;

	if (!operands[0])
		die("give a command to run");
	if (*(option(options, "jobid") ?: ""))
		return run_in_job(options, operands);
	request = request_new(options, "srun", basename(operands[0]));
	json_object_set_new(request.json, "command", json_text(operands[0]));
	request_enter_directory(options);
	return (request.must_be_submitted ? run_in_new_allocation : run_attached)(options, &request,
										  operands);
}

const struct command command_srun = { .name = "srun",
				      .operands = "COMMAND...",
				      .syntax = &srun_syntax,
				      .prefix = "SLURM_",
				      .run = run };
