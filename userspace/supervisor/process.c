// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/program.h"
#include "base/traits.h"
#include "job/program.h"
#include "supervisor/descendants.h"
#include "supervisor/executable.h"

/* No limit can be raised above this node's own, and no priority either. */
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
}

/* A guest job's cgroup yields the CPU as a whole. SCHED_IDLE is for a node without cgroups. */
static void inherit_scheduling(const Wire__Command *command, bool guest)
{
	u32 policy = guest ? SCHED_IDLE : command->scheduling_policy;
	u32 priority = guest ? IO_PRIORITY_IDLE : command->io_priority;

	setpriority(PRIO_PROCESS, 0, command->nice);
	if (policy == SCHED_BATCH || policy == SCHED_IDLE)
		sched_setscheduler(0, (int)policy, &(struct sched_param){});
	if (priority)
		set_io_priority(priority);
	if (command->personality)
		personality(command->personality);
	if (command->no_new_privileges)
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static bool is_target(const struct process_options *options, int fd)
{
	for (u32 i = 0; i < options->count; i++)
		if (options->mappings[i].number == (u32)fd)
			return true;
	return false;
}

/* Copies all to spare numbers first, since one's target may be another's present number. */
static int map_descriptors(const struct process_options *options)
{
	int moved[DESCRIPTORS_MAX];
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	for (u32 i = 0; i < options->count; i++) {
		do {
			moved[i] = fcntl(options->mappings[i].fd, F_DUPFD_CLOEXEC, 3);
			if (moved[i] < 0)
				return -1;
		} while (is_target(options, moved[i]));
	}
	close_range(0, 2, 0);
	for (u32 i = 0; i < options->count; i++)
		if (dup2(moved[i], (int)options->mappings[i].number) < 0)
			return -1;
	return 0;
}

static void inherit_signals(const Wire__Command *command)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	for (int number = 1; number < NSIG; number++) {
		u64 bit = 1ULL << (number - 1);
		/* The kernel's struct sigaction. libc refuses the two signals that it uses. */
		sighandler_t action[4] = { command->ignored_signals & bit ? SIG_IGN : SIG_DFL };

		syscall(SYS_rt_sigaction, number, action, NULL, sizeof(u64));
		if (command->blocked_signals & bit)
			sigaddset(&blocked, number);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static char **null_terminated(char **strings, size_t count)
{
	char **vector = allocate_array(char *, count + 1);

	for (size_t i = 0; i < count; i++)
		vector[i] = strings[i];
	return vector;
}

/* The child of vfork(). It runs in the supervisor's memory, and changes only @failure there. */
static _Noreturn void execute(const Wire__Command *command, const struct process_options *options,
			      char **arguments, pid_t supervisor, struct error *failure)
{
	int status;

	if (setpgid(0, 0) || prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != supervisor) {
		error_set(failure, errno, "cannot set up its process: %m");
		_exit(125);
	}
	/* A background process that calls tcsetpgrp() is stopped, unless it ignores this. */
	signal(SIGTTOU, SIG_IGN);
	if (options->terminal >= 0)
		tcsetpgrp(options->terminal, getpid());
	if (map_descriptors(options)) {
		error_set(failure, errno, "cannot give it its descriptors: %m");
		_exit(125);
	}
	if (*options->warning)
		say("%s: %s", getenv("LOADSHARE_NODE"), options->warning);
	umask(command->umask);
	inherit_limits(command);
	inherit_scheduling(command, options->guest);
	inherit_signals(command);
	execvp(arguments[0], arguments);

	status = program_explain(arguments[0], errno, failure);
	error_prefix(failure, 0, "cannot run '%s' on %s: ", arguments[0], getenv("LOADSHARE_NODE"));
	say("%s", failure->text);
	_exit(status);
}

pid_t process_spawn(const Wire__Command *command, const struct process_options *options,
		    struct error *failure)
{
	char **arguments = null_terminated(command->arguments, command->n_arguments);
	char **environment = null_terminated(command->environment, command->n_environment);
	char **own_environment = environ;
	pid_t supervisor = getpid(), pid;
	char path[PATH_MAX];

	arguments[0] = executable_name(arguments[0], path);
	program_invocation_short_name = "lsctl";
	environ = environment;
	for (char *const *variable = options->variables; *variable; variable++) {
		if (strchr(*variable, '='))
			putenv(*variable);
		else
			unsetenv(*variable);
	}
	/* fork() would copy this process only to replace it: much of a short job's time. */
	pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (pid == 0)
		execute(command, options, arguments, supervisor, failure); /* NOLINT(*.Vfork) */
	environ = own_environment;
	free(environment);
	free(arguments);
	return pid;
}

void process_terminate_others(pid_t group, int number)
{
	size_t count;
	struct descendant *list = descendants_list(&count);

	for (size_t i = 0; i < count; i++) {
		/* A shell's background commands ignore SIGINT and SIGQUIT. */
		if (list[i].group == group && !(list[i].ignored_signals >> (number - 1) & 1))
			continue;
		kill(list[i].pid, SIGTERM);
		kill(list[i].pid, SIGCONT);
	}
	free(list);
}

bool process_has_children(void)
{
	return !waitid(P_ALL, 0, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT);
}

/* A child keeps its pid until it is reaped, so this cannot kill an unrelated process. */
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
	/* When a child dies, its own children become this subreaper's. */
	while (kill_children() && wait(NULL) > 0)
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
}
