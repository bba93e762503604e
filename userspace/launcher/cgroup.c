// SPDX-License-Identifier: GPL-2.0-or-later
#include "launcher/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "wire/wire.h"

#define ROOT "/sys/fs/cgroup"
#define SLICE(class) ROOT "/loadshare_" class ".slice"
#define DELEGATED(class) SLICE(class) "/loadshare-cgroup@" class ".service"
#define PERIOD_US 100000ULL
#define TASKS_MAX 16384

/* Jobs are in @path, which we make in @top. */
struct parent {
	const char *top, *path;
};

/* Both arrays are indexed by whether the job is a guest. */
static const struct parent own_parents[] = {
	{ .top = ROOT, .path = ROOT "/loadshare" },
	{ .top = ROOT, .path = ROOT "/loadshare-guests" },
};

/* One level down, since the limits of a unit's own cgroup are systemd's to write. */
static const struct parent delegated_parents[] = {
	{ .top = DELEGATED("jobs"), .path = DELEGATED("jobs") "/jobs" },
	{ .top = DELEGATED("guests"), .path = DELEGATED("guests") "/jobs" },
};

/* The choice is made once, so that a job is looked for where it was put. */
static const struct parent *parent_of(bool guest)
{
	static const struct parent *parents;

	if (!parents)
		parents = access(DELEGATED("jobs"), F_OK) || access(DELEGATED("guests"), F_OK) ?
				  own_parents :
				  delegated_parents;
	return &parents[guest];
}

const char *cgroups_parent(bool guest)
{
	return parent_of(guest)->path;
}

/* A controller that the kernel or a container withholds has no files, and its limit is not kept. */
static __printf(3, 4) void put(const char *directory, const char *name, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	int fd;

	format_into(path, "%s/%s", directory, name);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	va_start(arguments, format);
	vdprintf(fd, format, arguments);
	va_end(arguments);
	close(fd);
}

static void delegate(const char *directory)
{
	put(directory, "cgroup.subtree_control", "+cpu");
	put(directory, "cgroup.subtree_control", "+memory");
	put(directory, "cgroup.subtree_control", "+pids");
}

/* Whatever our umask is, the supervisor must be able to read its job's usage. */
static int make(const char *path)
{
	return (mkdir(path, 0755) && errno != EEXIST) || chmod(path, 0755) ? -errno : 0;
}

/* Linux before 5.15 has no idle cgroups, and the lowest weight is the nearest thing. */
static void make_idle(const char *directory)
{
	put(directory, "cpu.weight", "1");
	put(directory, "cpu.idle", "1");
}

int cgroups_prepare(u64 guest_memory, struct error *error)
{
	struct statfs filesystem;

	if (statfs(ROOT, &filesystem) || filesystem.f_type != CGROUP2_SUPER_MAGIC)
		return error_set(error, ENOENT, ROOT " is not cgroup v2");
	for (int guest = false; guest <= true; guest++) {
		const struct parent *parent = parent_of(guest);

		if (make(parent->path))
			return error_set(error, errno, "cannot create %s: %m", parent->path);
		delegate(parent->top);
		delegate(parent->path);
	}
	make_idle(parent_of(true)->path);
	/* systemd does this itself only from 252 on, and only if Linux has idle cgroups. */
	make_idle(SLICE("guests"));
	put(parent_of(true)->path, "memory.max", "%llu", guest_memory);
	return 0;
}

/* The name has the user, so that no one can have another's job killed by claiming its id. */
bool cgroup_path(const char *node, const struct launch *launch, char path[PATH_MAX])
{
	if (launch->gang)
		snprintf(path, PATH_MAX, "%s/%s:%s" CGROUP_GANG_MARK HEX_ID_FORMAT,
			 parent_of(true)->path, node, launch->user, launch->gang);
	else
		snprintf(path, PATH_MAX, "%s/%s:%s:" HEX_ID_FORMAT ".%u",
			 parent_of(launch->guest)->path, node, launch->user, launch->job,
			 launch->attempt);
	return !strpbrk(launch->user, "/\n");
}

static int make_with_limits(const char *path, const struct launch *launch)
{
	int err = make(path);

	if (err)
		return err;
	put(path, "pids.max", "%d", TASKS_MAX);
	if (launch->cpus) {
		put(path, "cpu.max", "%llu %llu", launch->cpus * PERIOD_US, PERIOD_US);
		put(path, "cpu.weight", "%u", 100 * min(launch->cpus, 100U));
	}
	if (launch->memory) {
		put(path, "memory.max", "%llu", launch->memory);
		put(path, "memory.swap.max", "0");
	}
	return 0;
}

int cgroup_create(const char *node, const struct launch *launch, char path[PATH_MAX])
{
	int err, fd;

	if (!cgroup_path(node, launch, path))
		return -EINVAL;
	err = launch->joins ? 0 : make_with_limits(path, launch);
	if (err)
		return err;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* For Linux before 5.14, which has no cgroup.kill. */
static void kill_each_process(const char *directory)
{
	char path[PATH_MAX], line[32];
	FILE *processes;

	/* None can then fork. */
	put(directory, "pids.max", "0");
	format_into(path, "%s/cgroup.procs", directory);
	processes = fopen(path, "re");
	while (processes && fgets(line, sizeof(line), processes)) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);

		/* One in another pid namespace is listed as 0. */
		if (pid > 0)
			kill(pid, SIGKILL);
	}
	if (processes)
		fclose(processes);
}

void cgroup_kill(const char *node, const struct launch *launch)
{
	char directory[PATH_MAX], path[PATH_MAX];

	if (!cgroup_path(node, launch, directory))
		return;
	format_into(path, "%s/cgroup.kill", directory);
	if (access(path, F_OK))
		kill_each_process(directory);
	else
		put(directory, "cgroup.kill", "1");
}

char *cgroup_after_node(char *name, const char *node)
{
	size_t length = strlen(node);

	return !strncmp(name, node, length) && name[length] == ':' ? name + length + 1 : NULL;
}

bool cgroups_sweep(const char *node)
{
	bool left = false;

	for (int guest = false; guest <= true; guest++) {
		DIR *parent = opendir(parent_of(guest)->path);
		struct dirent *entry;

		if (!parent)
			continue;
		while ((entry = readdir(parent)))
			if (cgroup_after_node(entry->d_name, node))
				left |= unlinkat(dirfd(parent), entry->d_name, AT_REMOVEDIR) != 0;
		closedir(parent);
	}
	return left;
}
