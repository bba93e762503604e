// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/idle_tasks.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "node/cpus.h"

#define PAUSE_PER_SEARCH_TIME 1000
#define LONGEST_PAUSE_NS (15 * NSEC_PER_SEC)
/* How the paths of both of the launcher's parents begin, with and without systemd. */
#define JOB_CGROUPS "0::/loadshare"

static bool read_task_file(pid_t tid, const char *name, char *text, size_t size)
{
	char path[64];
	FILE *file;

	format_into(path, "/proc/%d/task/%d/%s", tid, tid, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	text[fread(text, 1, size - 1, file)] = '\0';
	fclose(file);
	return true;
}

static bool is_idle_work(pid_t tid)
{
	char text[2048], *name_end;

	if ((sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK) != SCHED_IDLE ||
	    !read_task_file(tid, "stat", text, sizeof(text)))
		return false;
	name_end = strrchr(text, ')');
	return name_end && !strncmp(name_end, ") R", strlen(") R")) &&
	       !(read_task_file(tid, "cgroup", text, sizeof(text)) && strstr(text, JOB_CGROUPS));
}

/* Returns zero at the end, or if there is no @directory. */
static pid_t next_id(DIR *directory)
{
	struct dirent *entry;
	pid_t id = 0;

	while (directory && !id && (entry = readdir(directory)))
		id = (pid_t)strtol(entry->d_name, NULL, 10);
	return id;
}

static void search_process(struct idle_tasks *idle, pid_t pid)
{
	char path[32];
	DIR *threads;

	format_into(path, "/proc/%d/task", pid);
	threads = opendir(path);
	for (pid_t tid; idle->count < IDLE_TASKS_MAX && (tid = next_id(threads));)
		if (is_idle_work(tid))
			idle->tids[idle->count++] = tid;
	if (threads)
		closedir(threads);
}

static void search(struct idle_tasks *idle)
{
	u64 start_ns = thread_cpu_ns(), pause_ns;
	DIR *processes = opendir("/proc");

	idle->count = 0;
	for (pid_t pid; (pid = next_id(processes));)
		search_process(idle, pid);
	if (processes)
		closedir(processes);
	pause_ns = PAUSE_PER_SEARCH_TIME * (thread_cpu_ns() - start_ns);
	idle->next_search_ns = clock_ns() + min(pause_ns, LONGEST_PAUSE_NS);
}

void idle_tasks_update(struct idle_tasks *idle, u32 runnable)
{
	u32 kept = 0;

	for (u32 i = 0; i < idle->count; i++)
		if (is_idle_work(idle->tids[i]))
			idle->tids[kept++] = idle->tids[i];
	idle->count = kept;
	if (runnable > kept && clock_ns() >= idle->next_search_ns)
		search(idle);
}
