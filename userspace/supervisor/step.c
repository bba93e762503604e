// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/step.h"

#include <limits.h>
#include <sched.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/program.h"
#include "supervisor/directory.h"
#include "supervisor/variables.h"

static void append(Wire__Command *command, char *variable)
{
	command->environment = grow_array(command->environment, command->n_environment,
					  sizeof(variable));
	command->environment[command->n_environment++] = variable;
}

static bool is_listed(const char *variable, char *const *list)
{
	size_t length = strcspn(variable, "=");

	for (; *list; list++)
		if (strcspn(*list, "=") == length && !strncmp(*list, variable, length))
			return true;
	return false;
}

ProtobufCBinaryData step_describe_parent(const struct command *command)
{
	const Wire__Command *description = command->description;
	char **variables = variables_list(command, description, NULL), directory[PATH_MAX];
	Wire__Command parent = WIRE(command, .directory = getcwd(directory, PATH_MAX) ?: "/");
	ProtobufCBinaryData packed;

	/* This process is not dumpable, so its own namespaces cannot be opened. */
	if (command->bring.is_mounted)
		parent.namespace_pid = command->pid ?: -1;
	for (size_t i = 0; i < description->n_environment; i++)
		if (!is_listed(description->environment[i], variables))
			append(&parent, description->environment[i]);
	for (char **variable = variables; *variable; variable++)
		if (strchr(*variable, '='))
			append(&parent, *variable);
	packed = wire_pack(&parent.base);
	free(parent.environment);
	variables_free(variables);
	return packed;
}

/* The terminal is the caller's, so its type is too. */
static void keep_terminal_type(Wire__Command *parent, const Wire__Command *description)
{
	char *const term[] = { "TERM", NULL };
	Wire__Command merged = WIRE(command);

	for (size_t i = 0; i < parent->n_environment; i++) {
		if (is_listed(parent->environment[i], term))
			free(parent->environment[i]);
		else
			append(&merged, parent->environment[i]);
	}
	for (size_t i = 0; i < description->n_environment; i++)
		if (is_listed(description->environment[i], term))
			append(&merged, must(strdup(description->environment[i])));
	free(parent->environment);
	parent->environment = merged.environment;
	parent->n_environment = merged.n_environment;
}

static int enter_namespaces(pid_t pid, struct error *error)
{
	int fd = pidfd_open(pid, 0), err = 0;

	if (fd < 0 || setns(fd, CLONE_NEWNS | (getuid() ? CLONE_NEWUSER : 0)))
		err = error_set(error, errno,
				"cannot reach the files that the job has brought: %m");
	if (fd >= 0)
		close(fd);
	return err;
}

int step_inherit(Wire__Command *description, ProtobufCBinaryData inherited, struct error *error)
{
	Wire__Command *parent = wire__command__unpack(NULL, inherited.len, inherited.data);
	Wire__Command own = *description;
	int err = 0;

	if (!parent)
		return error_set(error, EINVAL, "the job's environment is garbled");
	if (description->terminal)
		keep_terminal_type(parent, description);
	description->environment = parent->environment;
	description->n_environment = parent->n_environment;
	parent->environment = own.environment;
	parent->n_environment = own.n_environment;
	/* Only a fatal signal ends the wait for a hung mount. */
	alarm(MOUNT_TIMEOUT_S);
	if (parent->namespace_pid)
		err = enter_namespaces((pid_t)parent->namespace_pid, error);
	if (!err && chdir(parent->directory))
		err = error_set(error, errno, "cannot enter %s: %m", parent->directory);
	alarm(0);
	wire__command__free_unpacked(parent, NULL);
	return err;
}
