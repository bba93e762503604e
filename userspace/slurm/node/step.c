// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/step.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "slurm/common/allocation.h"
#include "slurm/node/children.h"
#include "slurm/node/files.h"
#include "slurm/node/steps.h"
#include "slurm/node/tasks.h"

static void set_step_variables(const json_t *step, const json_t *answer)
{
	const json_t *layout = json_object_get(answer, "layout");

	set_variable("SLURM_STEP_ID", "%u", count_at(answer, "id"));
	set_variable("SLURM_STEPID", "%u", count_at(answer, "id"));
	set_names_variable("SLURM_STEP_NODELIST", layout);
	set_variable("SLURM_STEP_NUM_NODES", "%zu", json_array_size(layout));
	set_variable("SLURM_STEP_NUM_TASKS", "%u", count_at(step, "tasks"));
	set_counts_variable("SLURM_STEP_TASKS_PER_NODE", layout, "tasks");
	if (count_at(step, "cpus_per_task"))
		set_variable("SLURM_CPUS_PER_TASK", "%u", count_at(step, "cpus_per_task"));
	if (flag_at(step, "preserves_variables"))
		return;
	set_variable("SLURM_NNODES", "%zu", json_array_size(layout));
	set_variable("SLURM_NTASKS", "%u", count_at(step, "tasks"));
	set_variable("SLURM_NPROCS", "%u", count_at(step, "tasks"));
	set_counts_variable("SLURM_TASKS_PER_NODE", layout, "tasks");
}

static void get_layout(json_t *step, int leader)
{
	int patience_ms = json_object_get(step, "patience") ?
				  1000 * (int)count_at(step, "patience") :
				  -1;
	json_t *answer;

	message_send(leader, json_pack("{sO}", "step", step));
	if (!poll(&(struct pollfd){ leader, POLLIN }, 1, patience_ms))
		die("cannot start the step at once, since others hold the job's CPUs or GPUs");
	answer = message_receive(leader);
	if (!json_object_get(answer, "layout"))
		die("cannot start the step: %s",
		    answer ? text_at(answer, "error") : "the job has ended");
	json_object_set(step, "layout", json_object_get(answer, "layout"));
	set_step_variables(step, answer);
}

static bool is_here(const json_t *part)
{
	return !strcmp(text_at(part, "holder"), variable("LOADSHARE_JOB"));
}

static int run_elsewhere(const json_t *step, size_t node, const json_t *part, char **argv)
{
	static const int forwarded[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,  SIGUSR2,
					 SIGTERM, SIGCONT, SIGURG,  SIGXCPU, SIGWINCH, 0 };
	int description = tasks_describe(step, node), status;
	struct loadshare_job *job = inner_job_new("inside", text_at(part, "holder"));

	if (flag_at(step, "pty") && !node)
		check(loadshare_job_set(job, "terminal", NULL));
	check(loadshare_job_pass(job, description, STEP_FD));
	check(loadshare_job_start(job, own_command("--tasks", argv), (int[]){ 0, 1, 2 }));
	check(loadshare_job_wait(job, forwarded, &status));
	return exit_code(status);
}

static bool reads_input(const json_t *step, size_t node, const json_t *part)
{
	for (u32 task = 0; task < count_at(part, "tasks"); task++)
		if (task_number(step, node, task) == number_at(step, "input_task"))
			return true;
	return false;
}

static int run_on_each_node(const json_t *step, int leader, char **argv)
{
	const json_t *layout = json_object_get(step, "layout"), *part;
	bool all_read = number_at(step, "input_task") < 0;
	struct children children;
	int *inputs;
	size_t node;

	children_init(&children, leader);
	children.end_together = flag_at(step, "end_together");
	inputs = copy_input(all_read ? json_array_size(layout) : 1);
	json_array_foreach(layout, node, part) {
		if (!children_start(&children)) {
			if (all_read)
				dup2(inputs[node], STDIN_FILENO);
			else if (!reads_input(step, node, part))
				dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
			for (size_t later = node; all_read && later < json_array_size(layout);
			     later++)
				if (inputs[later])
					close(inputs[later]);
			exit(is_here(part) ? tasks_run(step, node, -1, argv) :
					     run_elsewhere(step, node, part, argv));
		}
		if (all_read && inputs[node])
			close(inputs[node]);
	}
	free(inputs);
	return children_wait(&children);
}

int step_run(json_t *step, int leader, char **argv)
{
	int fds[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	struct file_name_values values;
	const json_t *layout;

	get_layout(step, leader);
	values = files_own_values();
	files_open(step, &values, FILES_SHARED, fds);
	files_use(fds);
	layout = json_object_get(step, "layout");
	if (json_array_size(layout) == 1 && is_here(json_array_get(layout, 0)))
		return tasks_run(step, 0, leader, argv);
	return run_on_each_node(step, leader, argv);
}
