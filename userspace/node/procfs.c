// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/procfs.h"

#include <stdlib.h>
#include <string.h>

/* Finds the line that starts with @label and reads @count numbers behind it. */
static bool read_line(const char *path, const char *label, u64 *numbers, unsigned int count)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	bool found = false;
	size_t size;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0) {
		char *rest = line + strlen(label);

		found = !strncmp(line, label, strlen(label));
		for (unsigned int i = 0; found && i < count; i++)
			numbers[i] = strtoull(rest, &rest, 10);
	}
	free(line);
	fclose(file);
	return found;
}

bool procfs_cpu_time(struct counters *counters)
{
	/* user, nice, system, idle, iowait, irq, softirq, steal */
	u64 ticks[8], *idle = &ticks[3], *iowait = &ticks[4];

	if (!read_line("/proc/stat", "cpu ", ticks, ARRAY_SIZE(ticks)))
		return false;
	counters->idle_time = *idle + *iowait;
	counters->all_time = 0;
	for (unsigned int i = 0; i < ARRAY_SIZE(ticks); i++)
		counters->all_time += ticks[i];
	return true;
}

bool procfs_events(struct counters *counters)
{
	return read_line("/proc/stat", "ctxt ", &counters->context_switches, 1) &&
	       read_line("/proc/vmstat", "pgfault ", &counters->page_faults, 1) &&
	       read_line("/proc/vmstat", "pgmajfault ", &counters->major_faults, 1);
}

static u64 count_packets(void)
{
	FILE *file = fopen("/proc/net/dev", "re");
	u64 total = 0, received, sent;
	char line[512], name[32];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, " %31[^:]: %*u %llu %*u %*u %*u %*u %*u %*u %*u %llu", name,
			   &received, &sent) == 3 &&
		    strcmp(name, "lo") != 0)
			total += received + sent;
	fclose(file);
	return total;
}

struct traffic procfs_traffic(void)
{
	u64 read_kib = 0, written_kib = 0;

	read_line("/proc/vmstat", "pgpgin ", &read_kib, 1);
	read_line("/proc/vmstat", "pgpgout ", &written_kib, 1);
	return (struct traffic){ .disk_kib = read_kib + written_kib, .packets = count_packets() };
}

/* Field @index of /proc/loadavg, which begins "0.52 0.58 0.59 2/345", or -1. */
static double read_loadavg(unsigned int index)
{
	FILE *file = fopen("/proc/loadavg", "re");
	double field[4];
	int count;

	if (!file)
		return -1;
	count = fscanf(file, "%lf %lf %lf %lf", &field[0], &field[1], &field[2], &field[3]);
	fclose(file);
	return count == 4 ? field[index] : -1;
}

double procfs_loadavg(void)
{
	return read_loadavg(0);
}

long procfs_runnable(void)
{
	return max((long)read_loadavg(3) - 1, 0L);
}

long procfs_available_kib(void)
{
	u64 kib;

	return read_line("/proc/meminfo", "MemAvailable:", &kib, 1) ? (long)kib : -1;
}

long long procfs_stalled_us(const char *resource)
{
	long long total;
	char path[32];
	FILE *file;

	format_into(path, "/proc/pressure/%s", resource);
	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fscanf(file, "some %*s %*s %*s total=%lld", &total) != 1)
		total = -1;
	fclose(file);
	return total;
}

long long procfs_kswapd_pages(void)
{
	u64 pages;

	return read_line("/proc/vmstat", "pgscan_kswapd ", &pages, 1) ? (long long)pages : -1;
}
