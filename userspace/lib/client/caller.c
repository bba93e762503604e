// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/caller.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/traits.h"
#include "lib/client/parent.h"

/* From /proc, since umask() cannot just read, and sigaction() hides the signals that libc uses. */
static void read_status(Wire__Command *command)
{
	FILE *status = fopen("/proc/thread-self/status", "re");
	char line[256];

	command->umask = 077;
	while (status && fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "Umask:", 6))
			command->umask = strtoul(line + 6, NULL, 8);
		else if (!strncmp(line, "SigBlk:", 7))
			command->blocked_signals = strtoull(line + 7, NULL, 16);
		else if (!strncmp(line, "SigIgn:", 7))
			command->ignored_signals = strtoull(line + 7, NULL, 16);
	}
	if (status)
		fclose(status);
}

static bool is_among(const char *variable, char *const *variables, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strncmp(variable, variables[i], strcspn(variables[i], "=") + 1))
			return true;
	return false;
}

/* An attached job is a part of the task that runs it, but a detached job is not. */
static bool describes_caller(const char *variable, bool is_detached)
{
	static char *const names[] = { "LOADSHARE_CPUS=", "LOADSHARE_ARRAY_JOB=",
				       "LOADSHARE_ARRAY_INDEX=" };

	return is_among(variable, names, is_detached ? ARRAY_SIZE(names) : 1);
}

/* Returns the array, to be freed. @extra is one more variable, or empty. */
static char **add_environment(Wire__Command *command, char *extra)
{
	size_t own = command->n_environment, count = 0;
	char **variables;

	while (environ && environ[count])
		count++;
	variables = calloc(own + count + 2, sizeof(*variables));
	for (size_t i = 0; variables && i < own; i++)
		variables[i] = command->environment[i];
	if (variables && *extra)
		variables[own++] = extra;
	command->n_environment = own;
	for (size_t i = 0; variables && i < count; i++)
		if (!is_among(environ[i], variables, own) &&
		    !describes_caller(environ[i], command->options))
			variables[command->n_environment++] = environ[i];
	return command->environment = variables;
}

ProtobufCBinaryData caller_pack_command(Wire__Command command, struct caller_directory *directory)
{
	Wire__Limit limits[RLIM_NLIMITS], *pointers[RLIM_NLIMITS];
	ProtobufCBinaryData packed = {};
	struct rlimit limit;
	char depth[32] = "";
	Wire__Parent parent;

	if (parent_from_environment(&parent))
		format_into(depth, DEPTH_VARIABLE "=%u", parent.depth + 1);
	if (!add_environment(&command, depth))
		return packed;
	command.directory = directory->path;
	command.logical_directory = directory->logical_path;
	command.mount = directory->on_network ? &directory->mount.wire : NULL;
	command.directory_inode = directory->inode;
	command.nice = getpriority(PRIO_PROCESS, 0);
	command.personality = personality(0xffffffff);
	command.scheduling_policy = sched_getscheduler(0);
	command.io_priority = io_priority();
	command.no_new_privileges = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
	read_status(&command);

	command.limits = pointers;
	for (u32 resource = 0; resource < RLIM_NLIMITS; resource++) {
		if (getrlimit(resource, &limit))
			continue;
		limits[resource] = (Wire__Limit)WIRE(limit, .resource = resource,
						     .soft = limit.rlim_cur,
						     .hard = limit.rlim_max);
		pointers[command.n_limits++] = &limits[resource];
	}
	packed = wire_pack(&command.base);
	free(command.environment);
	return packed;
}
