// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/cpus.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/program.h"
#include "base/words.h"
#include "kmod/uapi/loadshare.h"

#define MEMBERSHIP "/proc/self/cgroup"
#define ROOT "/sys/fs/cgroup"

/* Reads one number, or two. A missing file or the word "max" leaves both unchanged. */
static void read_numbers(const char *directory, const char *name, long long *first,
			 long long *second)
{
	char path[PATH_MAX];
	FILE *file;

	format_into(path, "%s/%s", directory, name);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fscanf(file, "%lld", first) == 1 && second && fscanf(file, "%lld", second) != 1)
		*first = 0;
	fclose(file);
}

static double apply_quotas(double cpus, const char *mount, const char *cgroup)
{
	char directory[PATH_MAX], *slash;

	format_into(directory, "%s%s/", mount, cgroup);
	while ((slash = strrchr(directory + strlen(mount), '/'))) {
		long long quota = 0, period = 0;

		*slash = '\0';
		read_numbers(directory, "cpu.max", &quota, &period);
		read_numbers(directory, "cpu.cfs_quota_us", &quota, NULL);
		read_numbers(directory, "cpu.cfs_period_us", &period, NULL);
		if (quota > 0 && period > 0)
			cpus = min(cpus, (double)quota / (double)period);
	}
	return cpus;
}

static double apply_own_quotas(double cpus, const char *membership, const char *root)
{
	FILE *file = fopen(membership, "re");
	char line[PATH_MAX], mount[PATH_MAX];

	/* Each line is id:controllers:path, and version 2 lists no controllers. */
	while (file && fgets(line, sizeof(line), file)) {
		char *rest = line, *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (!rest || (*controllers && !has_word(controllers, "cpu")))
			continue;
		format_into(mount, "%s/%s", root, controllers);
		cpus = apply_quotas(cpus, mount, strsep(&rest, "\n"));
	}
	if (file)
		fclose(file);
	return cpus;
}

u32 cpus_within_quota(u32 cpus, const char *membership, const char *root)
{
	return (u32)ceil(apply_own_quotas(cpus, membership, root));
}

double cpus_quota(u32 cpus, const char *directory)
{
	return directory ? apply_quotas(cpus, ROOT, directory + strlen(ROOT)) :
			   apply_own_quotas(cpus, MEMBERSHIP, ROOT);
}

u32 cpus_available(void)
{
	size_t size = CPU_ALLOC_SIZE(LOADSHARE_CPUS_MAX);
	cpu_set_t *affinity = must(CPU_ALLOC(LOADSHARE_CPUS_MAX));
	u32 cpus = sched_getaffinity(0, size, affinity) ? 1 : CPU_COUNT_S(size, affinity);

	CPU_FREE(affinity);
	return cpus_within_quota(cpus, MEMBERSHIP, ROOT);
}
