// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/tasks.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "slurm/node/children.h"
#include "slurm/node/files.h"

/* The variables that describe a node. A task has its own node's, and not srun's. */
#define NODE_VARIABLES "@(LOADSHARE_*|*_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|HOSTNAME)=*"

static const json_t *part_of(const json_t *step, size_t node)
{
	return json_array_get(json_object_get(step, "layout"), node);
}

unsigned int task_number(const json_t *step, size_t node, unsigned int task)
{
	u32 before = flag_at(step, "cyclic") ? 0 : task;

	for (size_t i = 0; part_of(step, i); i++) {
		u32 tasks = count_at(part_of(step, i), "tasks");

		if (flag_at(step, "cyclic"))
			before += min(tasks, task + (i < node));
		else if (i < node)
			before += tasks;
	}
	return before;
}

/* AMD's variables each select from the one before, so only the last is narrowed. */
static void narrow_gpus(const json_t *gpus, size_t first, size_t count)
{
	char text[4 * TEXT_SIZE] = "";

	for (size_t i = first; i < first + count; i++) {
		const char *name = variable("CUDA_VISIBLE_DEVICES");

		for (json_int_t index = json_integer_value(json_array_get(gpus, i)); index--;)
			name += strcspn(name, ",") + !!strchr(name, ',');
		append_into(text, "%s%.*s", i > first ? "," : "", (int)strcspn(name, ","), name);
	}
	set_variable("CUDA_VISIBLE_DEVICES", "%s", text);
	if (getenv("HIP_VISIBLE_DEVICES"))
		set_variable("HIP_VISIBLE_DEVICES", "%s", text);
}

static _Noreturn void execute_task(const json_t *step, size_t node, u32 task, char **argv)
{
	const json_t *gpus = json_object_get(part_of(step, node), "gpus");
	size_t per_task = count_at(step, "gpus_per_task");

	set_variable("SLURM_PROCID", "%u", task_number(step, node, task));
	set_variable("SLURM_LOCALID", "%u", task);
	set_variable("SLURM_TASK_PID", "%d", getpid());
	if (json_array_size(gpus))
		narrow_gpus(gpus, task * per_task, per_task ?: json_array_size(gpus));
	execvp(argv[0], argv);
	die_with(errno, "cannot run '%s': %m", argv[0]);
}

static void set_node_variables(const json_t *step, size_t node)
{
	const json_t *part = part_of(step, node);
	char *numbers = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&numbers, &size));

	for (u32 task = 0; task < count_at(part, "tasks"); task++)
		fprintf(stream, "%s%u", task ? "," : "", task_number(step, node, task));
	fclose(stream);
	set_variable("SLURM_GTIDS", "%s", numbers);
	set_variable("SLURM_NODEID", "%zu", node);
	set_variable("SLURMD_NODENAME", "%s", text_at(part, "name"));
	set_variable("SLURM_CPUS_ON_NODE", "%u", count_at(part, "visible_cpus"));
	free(numbers);
}

/* Three descriptors for each task. No task starts before all are open, since opening empties a
 * file. */
static int *open_streams(const json_t *step, size_t node, u32 count, struct children *children)
{
	int reader = (int)number_at(step, "input_task"),
	    nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int width = snprintf(NULL, 0, "%u", count_at(step, "tasks") - 1);
	int *inputs = copy_input(reader < 0 ? count : 1), *all = allocate_array(int, 3UL * count);
	struct file_name_values values = files_own_values();

	values.node_index = node;
	for (size_t task = 0; task < count; task++) {
		int *fds = all + 3 * task;

		values.task = task_number(step, node, task);
		fds[0] = reader < 0		    ? inputs[task] :
			 (u32)reader == values.task ? STDIN_FILENO :
						      nothing;
		fds[1] = STDOUT_FILENO;
		fds[2] = STDERR_FILENO;
		files_open(step, &values, FILES_PER_TASK, fds);
		for (int i = 1; i < 3; i++)
			if (flag_at(step, "label"))
				fds[i] = children_label(children, fds[i],
							brief_text("%*u: ", width, values.task));
			else if (fds[i] == i && count_at(step, "tasks") > 1 &&
				 !flag_at(step, "unbuffered"))
				fds[i] = children_label(children, fds[i], "");
	}
	free(inputs);
	return all;
}

static void report_failures(const json_t *step, size_t node, const struct children *children)
{
	for (u32 task = 0; task < children->count; task++) {
		int status = children->child[task].status;

		if (status)
			say("error: %s: task %u: %s", variable("SLURMD_NODENAME"),
			    task_number(step, node, task),
			    WIFSIGNALED(status) ?
				    strsignal(WTERMSIG(status)) :
				    brief_text("Exited with exit code %d", WEXITSTATUS(status)));
	}
}

/* The tasks inherit it, so it is raised only for a step that needs that. */
static void raise_file_limit(u32 tasks)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur < 16 + 8UL * tasks)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

int tasks_run(const json_t *step, size_t node, int leader, char **argv)
{
	u32 count = count_at(part_of(step, node), "tasks");
	struct children children;
	int *fds, code;

	set_node_variables(step, node);
	raise_file_limit(count);
	children_init(&children, leader);
	/* Only the foreground process group can read a terminal. */
	children.have_groups = !isatty(STDIN_FILENO);
	children.end_together = flag_at(step, "end_together");
	fds = open_streams(step, node, count, &children);
	for (size_t task = 0; task < count; task++) {
		if (!children_start(&children)) {
			files_use(fds + 3 * task);
			execute_task(step, node, task, argv);
		}
		if (number_at(step, "input_task") < 0 && fds[3 * task] != STDIN_FILENO)
			close(fds[3 * task]);
	}
	free(fds);
	alarm(60 * count_at(step, "minutes"));
	code = children_wait(&children);
	report_failures(step, node, &children);
	return code;
}

/* Strings that each end in a NUL: the node, the step, the directory, and then the variables. */
int tasks_describe(const json_t *step, size_t node)
{
	int fd = memfd_create("step", MFD_CLOEXEC);
	FILE *file = fdopen(fd, "w");

	if (!file)
		die("cannot describe the step: %m");
	fprintf(file, "%zu%c%s%c%s%c", node, 0, (char *)must(json_dumps(step, JSON_COMPACT)), 0,
		get_current_dir_name() ?: "/", 0);
	for (char **entry = environ; *entry; entry++)
		fprintf(file, "%s%c", *entry, 0);
	fflush(file);
	fd = open(brief_text("/proc/self/fd/%d", fd), O_RDONLY | O_CLOEXEC);
	fclose(file);
	return fd;
}

static char *next_string(char *text)
{
	return strchr(text, '\0') + 1;
}

int tasks_main(char **argv)
{
	char **own = environ, *text, *step, *directory;
	size_t size;

	text = read_all(STEP_FD, SIZE_MAX, &size);
	if (!text || !size || !argv[0])
		die("--tasks is only for srun to use");
	close(STEP_FD);
	step = next_string(text);
	directory = next_string(step);
	if (chdir(directory))
		die("cannot enter %s on %s: %m", directory, variable("LOADSHARE_NODE"));
	environ = NULL;
	for (char *entry = next_string(directory); entry < text + size; entry = next_string(entry))
		if (fnmatch(NODE_VARIABLES, entry, FNM_EXTMATCH))
			putenv(entry);
	for (; *own; own++)
		if (!fnmatch(NODE_VARIABLES, *own, FNM_EXTMATCH) ||
		    (!fnmatch("TMPDIR=*", *own, 0) && access(variable("TMPDIR"), W_OK)))
			putenv(*own);
	return tasks_run(must(json_loads(step, 0, NULL)), strtoul(text, NULL, 10), -1, argv);
}
