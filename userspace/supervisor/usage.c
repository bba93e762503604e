// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/usage.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/program.h"
#include "supervisor/descendants.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define KIB 1024ULL

/* The sum of the numbers after each of @keys at the start of a line. Negative if there is none. */
static long long read_sum(const char *directory, const char *name, const char *const *keys)
{
	char path[PATH_MAX], line[128];
	bool is_found = false;
	long long sum = 0;
	FILE *file;

	format_into(path, "%s/%s", directory, name);
	file = *directory ? fopen(path, "re") : NULL;
	while (file && fgets(line, sizeof(line), file)) {
		for (const char *const *key = keys; *key; key++) {
			char *number = line + strlen(*key), *end = number;

			if (!strncmp(line, *key, strlen(*key)))
				sum += strtoll(number, &end, 10);
			is_found |= end != number;
		}
	}
	if (file)
		fclose(file);
	return is_found ? sum : -1;
}

static long long read_kib(pid_t pid, const char *name, const char *const *keys)
{
	char directory[32];

	format_into(directory, "/proc/%d", pid);
	return read_sum(directory, name, keys);
}

/* With @shares, a page that several processes have counts once. The kernel takes long to tell. */
static u64 sum_memory(const struct descendant *list, size_t count, bool shares)
{
	u64 sum = 0;

	for (size_t i = 0; i < count; i++) {
		long long kib = -1;

		if (shares)
			kib = read_kib(list[i].pid, "smaps_rollup",
				       KEYS("Pss_Anon:", "Pss_Shmem:"));
		if (kib < 0)
			kib = read_kib(list[i].pid, "status", KEYS("RssAnon:", "RssShmem:"));
		sum += max(kib, 0) * KIB;
	}
	return sum;
}

static void measure_memory(struct usage *usage, const char *cgroup, const struct descendant *list,
			   size_t count, u64 reaped_peak)
{
	long long in_cgroup = read_sum(cgroup, "memory.stat", KEYS("anon ", "shmem "));
	u64 now = in_cgroup < 0 ? sum_memory(list, count, false) : (u64)in_cgroup;

	if (in_cgroup < 0 && count > 1 && now > usage->peak_memory)
		now = sum_memory(list, count, true);
	for (size_t i = 0; i < count; i++) {
		u64 mapped = max(read_kib(list[i].pid, "status", KEYS("RssFile:")), 0) * KIB;

		usage->most_mapped = max(usage->most_mapped, mapped);
	}
	/* The kernel's record catches a peak between two samples, but counts mapped files too. */
	if (reaped_peak > usage->most_mapped)
		now = max(now, reaped_peak - usage->most_mapped);
	usage->peak_memory = max(usage->peak_memory, now);
}

static u64 cpu_us_of(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000ULL +
	       usage->ru_utime.tv_usec + usage->ru_stime.tv_usec;
}

u64 usage_reaped_cpu_us(void)
{
	struct rusage reaped;

	getrusage(RUSAGE_CHILDREN, &reaped);
	return cpu_us_of(&reaped);
}

void usage_measure(struct usage *usage, const char *cgroup)
{
	long long in_cgroup = read_sum(cgroup, "cpu.stat", KEYS("usage_usec "));
	size_t count;
	struct descendant *list = descendants_list(&count);
	struct rusage reaped;
	u64 cpu_us;

	getrusage(RUSAGE_CHILDREN, &reaped);
	cpu_us = cpu_us_of(&reaped);
	for (size_t i = 0; i < count; i++)
		cpu_us += list[i].ticks * 1000000 / sysconf(_SC_CLK_TCK);
	usage->cpu_us = max(usage->cpu_us, in_cgroup < 0 ? cpu_us : (u64)in_cgroup);
	measure_memory(usage, cgroup, list, count, reaped.ru_maxrss * KIB);
	free(list);
}

u64 usage_oom_kills(const char *cgroup)
{
	return max(read_sum(cgroup, "memory.events", KEYS("oom_kill ")), 0);
}

/* A limit's file is missing if its controller is, and reads "max" if it could not be written. */
static bool has_limit(const char *cgroup, const char *name)
{
	return read_sum(cgroup, name, KEYS("")) >= 0;
}

static bool has_swap(void)
{
	struct sysinfo system;

	return !sysinfo(&system) && system.totalswap;
}

const char *usage_unenforced(const char *cgroup, const Wire__Resources *resources)
{
	bool lacks_cpus = resources->cpus && !has_limit(cgroup, "cpu.max");
	bool lacks_memory = resources->memory &&
			    (!has_limit(cgroup, "memory.max") ||
			     (!has_limit(cgroup, "memory.swap.max") && has_swap()));

	if (lacks_cpus && lacks_memory)
		return "--cpus and --mem were";
	return lacks_cpus ? "--cpus was" : lacks_memory ? "--mem was" : NULL;
}
