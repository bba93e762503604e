// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A step of the standard work multiplies and shifts, reads and writes a random place in a table of
 * 64 KiB, and takes a branch that goes the rare way one time in four. Floating point, vectors and
 * main memory play no part. Nodes of different releases compare their figures, so the work and the
 * unit must never change.
 *
 * A round runs slices of the work for about 2 ms, and takes the fastest. Slices are timed by the
 * thread's CPU time, so waiting for a CPU does not count. A CPU may still be clocked down, or share
 * its core, so the figure is the best of the last 16 rounds. The pause between rounds doubles from
 * a quarter of a second to a minute.
 *
 * If a quota gives jobs less time than their CPUs have, the figure is lowered in proportion.
 */
#include "node/calibration.h"

#include "node/cpus.h"

#define TABLE_WORDS 16384
#define SLICE_STEPS 50000
#define ROUND_NS (2 * NSEC_PER_MSEC)
/* The first slice also fills the caches. */
#define FEWEST_SLICES 2
#define MOST_SLICES 32
#define FIRST_PAUSE_NS (NSEC_PER_SEC / 4)
#define LONGEST_PAUSE_NS (60 * NSEC_PER_SEC)

/* Volatile, so that every compiler keeps the accesses, and with them the branch. */
static volatile u32 table[TABLE_WORDS];

/* The state carries over, or a branch predictor could learn a slice by heart. */
static u32 run_slice(u32 state)
{
	for (u32 step = 0; step < SLICE_STEPS; step++) {
		u32 index = (state >> 16) % TABLE_WORDS;

		state = (state ^ table[index]) * 2654435761U + step;
		state ^= state >> 15;
		if (!(state >> 30))
			table[index] = state;
	}
	return state;
}

static u32 measure(void)
{
	static u32 state = 1;
	u64 spent_ns = 0, best_ns = ~0ULL;

	for (u32 i = 0; i < FEWEST_SLICES || (spent_ns < ROUND_NS && i < MOST_SLICES); i++) {
		u64 start_ns = thread_cpu_ns(), slice_ns;

		state = run_slice(state);
		slice_ns = thread_cpu_ns() - start_ns;
		spent_ns += slice_ns;
		/* A clock that stood still has measured nothing. */
		if (slice_ns)
			best_ns = min(best_ns, slice_ns);
	}
	return SLICE_STEPS * NSEC_PER_MSEC / best_ns;
}

static void run_round(void *context)
{
	struct calibration *calibration = context;
	double share = cpus_quota(calibration->cpus, calibration->cgroup) / calibration->cpus;
	u32 best = 0;

	calibration->results[calibration->rounds++ % CALIBRATION_ROUNDS] = measure();
	for (unsigned int i = 0; i < CALIBRATION_ROUNDS; i++)
		best = max(best, calibration->results[i]);
	calibration->speed = (u32)(best * share);
	watch_after(&calibration->next_round, calibration->pause_ns);
	calibration->pause_ns = min(2 * calibration->pause_ns, LONGEST_PAUSE_NS);
}

void calibration_init(struct calibration *calibration, struct event_base *loop, u32 cpus,
		      const char *cgroup)
{
	*calibration =
		(struct calibration){ .cpus = cpus, .cgroup = cgroup, .pause_ns = FIRST_PAUSE_NS };
	watch_timer(&calibration->next_round, loop, run_round, calibration);
	run_round(calibration);
}
