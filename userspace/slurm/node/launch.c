// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/launch.h"

#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "job/id.h"
#include "job/script.h"
#include "slurm/common/common.h"

static void copy_variable(const char *name, const char *from)
{
	if (getenv(from))
		set_variable(name, "%s", variable(from));
}

void launch_set_identity(void)
{
	u64 number = job_id_parse(variable("LOADSHARE_JOB"));

	set_variable("SLURM_JOB_ID", "%llu", number);
	set_variable("SLURM_JOBID", "%llu", number);
	set_variable("SLURM_JOB_UID", "%u", getuid());
	set_variable("SLURM_JOB_GID", "%u", getgid());
	copy_variable("SLURMD_NODENAME", "LOADSHARE_NODE");
	copy_variable("SLURM_RESTART_COUNT", "LOADSHARE_RESTARTS");
	if (!getenv("SLURM_ARRAY_TASK_COUNT"))
		return;
	copy_variable("SLURM_ARRAY_JOB_ID", "LOADSHARE_ARRAY_JOB");
	copy_variable("SLURM_ARRAY_TASK_ID", "LOADSHARE_ARRAY_INDEX");
}

void launch_set_nodes(const struct job_nodes *nodes, const json_t *request)
{
	u32 tasks = count_at(request, "tasks");
	json_t *list = json_array();

	for (size_t i = 0; i < nodes->count; i++) {
		u32 share = tasks / nodes->count + (i < tasks % nodes->count);

		/* mpirun starts as many ranks as this says. */
		if (!getenv("SLURM_NTASKS"))
			share = max(nodes->node[i].cpus / nodes->cpus_per_task, 1U);
		json_array_append_new(list, json_pack("{ss si si}", "name", nodes->node[i].name,
						      "cpus", nodes->node[i].cpus, "tasks", share));
	}
	set_names_variable("SLURM_JOB_NODELIST", list);
	set_names_variable("SLURM_NODELIST", list);
	set_variable("SLURM_JOB_NUM_NODES", "%zu", nodes->count);
	set_variable("SLURM_NNODES", "%zu", nodes->count);
	set_counts_variable("SLURM_JOB_CPUS_PER_NODE", list, "cpus");
	set_counts_variable("SLURM_TASKS_PER_NODE", list, "tasks");
	if (!count_at(request, "gpus"))
		return;
	set_variable("SLURM_GPUS_ON_NODE", "%u", count_at(request, "gpus"));
	copy_variable("SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES");
}

json_t *launch_list_variables(void)
{
	json_t *variables = json_object();

	for (char **entry = environ; *entry; entry++) {
		const char *value = strchr(*entry, '=');

		if (value && !strncmp(*entry, "SLURM_", strlen("SLURM_")))
			json_object_setn_new(variables, *entry, value - *entry,
					     json_text(value + 1));
	}
	return variables;
}

/* Writes the script beside the file that has it, and returns its path. */
static char *extract_script(char *file, struct interpreter *interpreter)
{
	size_t size;
	const char *text = read_all(open(file, O_RDONLY | O_CLOEXEC), SCRIPT_SIZE_MAX, &size);
	char *path = format_text("%s/slurm_script", dirname(file));
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
	struct error why;

	text = text ? strchr(text, '\n') : NULL;
	if (!text++ || dprintf(fd, "%s", text) < 0 || close(fd))
		die("cannot write the script to %s: %m", path);
	if (script_interpreter(text, interpreter, &why))
		die("%s", why.text);
	return path;
}

/* The interpreter is run by name, since the script's directory may not allow programs. */
void launch_script(char **argv)
{
	struct interpreter interpreter;
	char **command;

	argv[0] = extract_script(argv[0], &interpreter);
	command = own_command(interpreter.argument, argv) + !*interpreter.argument;
	command[0] = interpreter.path;
	set_variable("ENVIRONMENT", "BATCH");
	set_variable("SLURM_PROCID", "0");
	set_variable("SLURM_LOCALID", "0");
	set_variable("SLURM_NODEID", "0");
	set_variable("SLURM_GTIDS", "0");
	set_variable("SLURM_TASK_PID", "%d", getpid());
	copy_variable("SLURM_CPUS_ON_NODE", "LOADSHARE_CPUS");
	setenv("TMPDIR", "/tmp", false);
	execv(command[0], command);
	die_with(errno, "cannot run '%s': %m", command[0]);
}
