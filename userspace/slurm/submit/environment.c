// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/submit/environment.h"

#include <fnmatch.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#define ALWAYS_EXPORTED "@(SLURM|LOADSHARE)*|*_VISIBLE_DEVICES"
#define ABOUT_A_JOB                                                                             \
	"SLURM_@(JOB_*|JOBID|ARRAY_*|STEP*|NTASKS*|NPROCS|NNODES|NODE*|TASK*|MEM_PER_*|CPUS_*|" \
	"GPUS*|PROCID|LOCALID|GTIDS|RESTART_COUNT|EXPORT_ENV)"
#define LOGIN_PATH "/usr/local/bin:/usr/bin:/bin"

/* Removes each variable that matches @pattern, or with @keeps each that does not. */
static void filter(const char *pattern, bool keeps)
{
	char **kept = environ;

	for (char **entry = environ; entry && *entry; entry++)
		if (!fnmatch(pattern, brief_text("%.*s", (int)strcspn(*entry, "="), *entry),
			     FNM_EXTMATCH) == keeps)
			*kept++ = *entry;
	if (kept)
		*kept = NULL;
}

static void start_afresh(void)
{
	const struct passwd *account = getpwuid(getuid());

	filter("@(" ALWAYS_EXPORTED ")", true);
	setenv("PATH", LOGIN_PATH, true);
	if (!account)
		return;
	setenv("USER", account->pw_name, true);
	setenv("LOGNAME", account->pw_name, true);
	setenv("HOME", account->pw_dir, true);
	setenv("SHELL", account->pw_shell, true);
}

/* A comma inside quotes does not end it. The quotes stay. */
static size_t item_length(const char *list)
{
	const char *end = list;

	while (*end && *end != ',')
		end = 1 + (strchr("\"'", *end) ? strchr(end + 1, *end) ?: end : end);
	return end - list;
}

void environment_export(const struct options *options)
{
	const char *list = option(options, "export");
	char **settings = NULL;
	bool keeps_all = false;
	size_t count = 0;

	if (!list || !strcasecmp(list, "ALL"))
		return;
	for (const char *next = list; *next; next += item_length(next), next += !!*next) {
		char *item = format_text("%.*s", (int)item_length(next), next);

		keeps_all |= !strcasecmp(item, "ALL");
		if (!strchr(item, '=') && !getenv(item))
			continue;
		settings = grow_array(settings, count, sizeof(char *));
		settings[count++] = strchr(item, '=') ? item :
							format_text("%s=%s", item, variable(item));
	}
	if (!keeps_all)
		start_afresh();
	for (size_t i = 0; i < count; i++)
		putenv(settings[i]);
	if (!keeps_all)
		set_variable("SLURM_EXPORT_ENV", "%s", list);
	free(settings);
}

void environment_leave_job(void)
{
	filter(ABOUT_A_JOB, false);
}

void environment_describe(const struct options *options, const struct size *size,
			  struct shape shape)
{
	static const struct {
		const char *variable, *option;
	} as_given[] = {
		{ "SLURM_JOB_ACCOUNT", "account" },
		{ "SLURM_JOB_QOS", "qos" },
		{ "SLURM_JOB_CONSTRAINTS", "constraint" },
		{ "SLURM_JOB_DEPENDENCY", "dependency" },
		{ "SLURM_CPUS_PER_TASK", "cpus-per-task" },
		{ "SLURM_CPUS_PER_GPU", "cpus-per-gpu" },
		{ "SLURM_NTASKS_PER_NODE", "ntasks-per-node" },
		{ "SLURM_NTASKS_PER_GPU", "ntasks-per-gpu" },
		{ "SLURM_GPUS", "gpus" },
		{ "SLURM_GPUS_PER_NODE", "gpus-per-node" },
		{ "SLURM_GPUS_PER_TASK", "gpus-per-task" },
		{ "SLURM_OVERCOMMIT", "overcommit" },
	};
	char host[HOST_NAME_MAX + 1] = "";

	for (size_t i = 0; i < ARRAY_SIZE(as_given); i++) {
		const char *value = option(options, as_given[i].option);

		if (value)
			set_variable(as_given[i].variable, "%s", *value ? value : "1");
	}
	if (size->memory)
		set_variable("SLURM_MEM_PER_NODE", "%llu", size->memory);
	if (size->memory_per_cpu)
		set_variable("SLURM_MEM_PER_CPU", "%llu", size->memory_per_cpu);
	if (size->memory_per_gpu)
		set_variable("SLURM_MEM_PER_GPU", "%llu", size->memory_per_gpu);
	if (size->tasks || size->tasks_per_node || shape.tasks > shape.nodes) {
		set_variable("SLURM_NTASKS", "%u", shape.tasks);
		set_variable("SLURM_NPROCS", "%u", shape.tasks);
	}
	gethostname(host, sizeof(host));
	set_variable("SLURM_SUBMIT_HOST", "%s", host);
	set_variable("SLURM_SUBMIT_DIR", "%s", getcwd((char[PATH_MAX]){}, PATH_MAX) ?: "/");
	set_variable("SLURM_CLUSTER_NAME", CLUSTER_NAME);
	set_variable("SLURM_JOB_USER", "%s", own_user());
	set_variable("SLURM_JOB_PARTITION", "%s",
		     option(options, "partition") ?: DEFAULT_PARTITION);
}
