// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/files.h"

#include <fcntl.h>
#include <unistd.h>

#include "slurm/common/common.h"

struct file_name_values files_own_values(void)
{
	return (struct file_name_values){ .job = job_number(variable("SLURM_JOB_ID")),
					  .array = job_number(variable("SLURM_ARRAY_JOB_ID")),
					  .index = job_number(variable("SLURM_ARRAY_TASK_ID")),
					  .step = getenv("SLURM_STEP_ID"),
					  .name = getenv("SLURM_JOB_NAME") ?: "sbatch",
					  .user = variable("SLURM_JOB_USER"),
					  .node = variable("SLURMD_NODENAME") };
}

void files_open(const json_t *request, const struct file_name_values *values, enum file_kinds kinds,
		int fds[3])
{
	static const char *const keys[] = { "input", "output", "error" };
	int writing = O_WRONLY | O_CREAT | O_APPEND | (flag_at(request, "append") ? 0 : O_TRUNC);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *pattern = text_at(request, keys[i]);
		char *path;

		if (!*pattern ||
		    !(kinds & (file_name_is_per_task(pattern) ? FILES_PER_TASK : FILES_SHARED)))
			continue;
		path = file_name_expand(pattern, values);
		fds[i] = open(path, O_CLOEXEC | O_NOCTTY | (i ? writing : O_RDONLY), 0666);
		if (fds[i] < 0)
			die("cannot open the %s file %s: %m", keys[i], path);
		if (i == STDOUT_FILENO && !*text_at(request, "error"))
			fds[STDERR_FILENO] = fds[i];
		free(path);
	}
}

void files_use(const int fds[3])
{
	for (int i = 0; i < 3; i++)
		dup2(fds[i], i);
}
