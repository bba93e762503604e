// SPDX-License-Identifier: GPL-2.0-or-later
#include "job/process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/program.h"

#define MOUNT_PATIENCE_S 10

int process_enter_directory(const Wire__Command *command, bool verify, struct error *error)
{
	struct stat directory;
	int err = 0;

	/* Only a fatal signal ends the wait for a hung mount. The agent then declines for us. */
	alarm(MOUNT_PATIENCE_S);
	if (chdir(command->directory) || stat(".", &directory))
		err = error_set(error, errno, "cannot enter %s: %m", command->directory);
	else if (verify && directory.st_ino != command->directory_inode)
		err = error_set(error, EXDEV,
				"%s is a different directory there; use --any-dir if that will do",
				command->directory);
	alarm(0);
	return err;
}

/* As far as this node allows: no limit can be raised above its own, nor any priority. */
static void inherit_limits(const Wire__Command *command)
{
	for (size_t i = 0; i < command->n_limits; i++) {
		const Wire__Limit *wanted = command->limits[i];
		struct rlimit limit;

		if (getrlimit(wanted->resource, &limit))
			continue;
		limit.rlim_max = min(limit.rlim_max, wanted->hard);
		limit.rlim_cur = min(limit.rlim_max, wanted->soft);
		setrlimit(wanted->resource, &limit);
	}
	setpriority(PRIO_PROCESS, 0, command->nice);
}

static void inherit_signals(const Wire__Command *command)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	for (int number = 1; number < NSIG; number++) {
		u64 bit = 1ULL << (number - 1);

		signal(number, command->ignored_signals & bit ? SIG_IGN : SIG_DFL);
		if (command->blocked_signals & bit)
			sigaddset(&blocked, number);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static char **terminated(char **strings, size_t count)
{
	char **vector = must(calloc(count + 1, sizeof(*vector)));

	for (size_t i = 0; i < count; i++)
		vector[i] = strings[i];
	return vector;
}

static _Noreturn void execute(const Wire__Command *command, const int stdio[3], char *const extra[])
{
	char **arguments = terminated(command->arguments, command->n_arguments);
	int err;

	environ = terminated(command->environment, command->n_environment);
	for (; *extra; extra++)
		putenv(*extra);
	for (int fd = 0; fd < 3; fd++)
		dup2(stdio[fd], fd);
	umask(command->umask);
	inherit_limits(command);
	inherit_signals(command);
	execvp(arguments[0], arguments);

	err = errno;
	program_invocation_short_name = "lsctl";
	say("cannot run '%s' on %s: %s", arguments[0], getenv("LOADSHARE_NODE"), strerror(err));
	_exit(err == ENOENT ? 127 : 126);
}

pid_t process_spawn(const Wire__Command *command, const int stdio[3], char *const extra[])
{
	pid_t supervisor = getpid(), pid = fork();

	/* Both do it, so that neither has to wait for the other. */
	if (pid >= 0)
		setpgid(pid, pid);
	if (pid != 0)
		return pid;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != supervisor)
		_exit(EXIT_FAILURE);
	execute(command, stdio, extra);
}

/* Our children keep their ids until we reap them, so this cannot hit a stranger. */
static bool kill_children(void)
{
	FILE *children = fopen("/proc/thread-self/children", "re");
	bool any = false;
	pid_t pid;

	while (children && fscanf(children, "%d", &pid) == 1) {
		kill(-pid, SIGKILL);
		any |= !kill(pid, SIGKILL);
	}
	if (children)
		fclose(children);
	return any;
}

void process_kill_descendants(void)
{
	/* Each generation that dies hands us the next. */
	while (kill_children() && wait(NULL) > 0)
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
}
