// SPDX-License-Identifier: GPL-2.0-or-later
/* The descriptors that come from /proc have the right units, and follow the load. */
#include "fixture.h"

#include <math.h>
#include <sys/sysinfo.h>

#define MIB (1UL << 20)
#define ALLOCATED_MIB 256

static bool is_near(double expected, double margin, double seen)
{
	printf("# expected %g within %g, saw %g\n", expected, margin, seen);
	return fabs(seen - expected) <= margin;
}

TEST_F(meter, free_memory)
{
	double before = reading(self, LOADSHARE_D_FREE_MEMORY);
	struct sysinfo machine;

	ASSERT_EQ(0, sysinfo(&machine));
	/* Caches that could be dropped are free too, and reserves are not. */
	EXPECT_TRUE(before > 0.8 * machine.freeram / MIB && before < 1.0 * machine.totalram / MIB);
	ASSERT_NE(MAP_FAILED, mmap(NULL, ALLOCATED_MIB * MIB, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
	next_second(self);
	EXPECT_TRUE(is_near(before - ALLOCATED_MIB, ALLOCATED_MIB / 4.0,
			    reading(self, LOADSHARE_D_FREE_MEMORY)));
}

TEST_F(meter, idle)
{
	for (int busy = 0; busy <= CPUS; busy++) {
		double expected = 100 - 100.0 * busy / CPUS;

		if (busy)
			start_worker(spin, busy - 1);
		next_second(self);
		EXPECT_TRUE(is_near(expected, 20, reading(self, LOADSHARE_D_IDLE)));
	}
}

TEST_F(meter, cpu_pressure_rises_and_falls_within_seconds)
{
	while (worker_count < 3 * CPUS)
		start_worker(spin, (int)worker_count % CPUS);
	for (int second = 0; second < 4; second++)
		next_second(self);
	EXPECT_TRUE(is_near(90, 10, reading(self, LOADSHARE_D_CPU_PRESSURE)));
	EXPECT_TRUE(is_near(0, 0.9, reading(self, LOADSHARE_D_MEMORY_PRESSURE)));
	stop_workers();
	for (int second = 0; second < 4; second++)
		next_second(self);
	EXPECT_TRUE(is_near(10, 10, reading(self, LOADSHARE_D_CPU_PRESSURE)));
}

static double loadavg_per_cpu(void)
{
	double minute;

	require(getloadavg(&minute, 1) == 1, "get the load average");
	return minute / CPUS;
}

TEST_F(meter, loadavg)
{
	double before, after;

	while (worker_count < 8)
		start_worker(spin, ANY_CPU);
	/* The kernel may update it on either side of the meter's reading. */
	do {
		before = loadavg_per_cpu();
		next_second(self);
		after = loadavg_per_cpu();
	} while (before != after || after < 0.1);
	EXPECT_TRUE(is_near(after, 0.01, reading(self, LOADSHARE_D_LOADAVG)));
}

TEST_HARNESS_MAIN
