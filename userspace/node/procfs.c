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
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		COLUMNS
	};
	u64 ticks[COLUMNS];

	if (!read_line("/proc/stat", "cpu ", ticks, COLUMNS))
		return false;
	counters->idle_time = ticks[IDLE] + ticks[IOWAIT];
	counters->all_time = 0;
	for (unsigned int i = 0; i < COLUMNS; i++)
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
	return (struct traffic){ read_kib + written_kib, count_packets() };
}

static bool read_loadavg(double *minute, long *runnable)
{
	FILE *file = fopen("/proc/loadavg", "re");
	bool read = file && fscanf(file, "%lf %*f %*f %ld", minute, runnable) == 2;

	if (file)
		fclose(file);
	return read;
}

double procfs_loadavg(void)
{
	double minute;
	long runnable;

	return read_loadavg(&minute, &runnable) ? minute : -1;
}

long procfs_runnable(void)
{
	double minute;
	long runnable;

	return read_loadavg(&minute, &runnable) ? max(runnable - 1, 0L) : -1;
}

long procfs_available_kib(void)
{
	u64 kib;

	return read_line("/proc/meminfo", "MemAvailable:", &kib, 1) ? (long)kib : -1;
}
