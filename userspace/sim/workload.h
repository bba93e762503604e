/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Draws the jobs of a scenario. They depend on its seed, and on nothing that a policy does. */
#ifndef LOADSHARE_SIM_WORKLOAD_H
#define LOADSHARE_SIM_WORKLOAD_H

#include "sim/scenario.h"
#include "sim/trace.h"

int workload_generate(const struct scenario *scenario, struct trace *trace, struct error *why);

/* For erand48(). Each @purpose gets its own numbers from one @seed. */
static inline void seed_random(unsigned short state[3], u32 seed, const char *purpose)
{
	u64 bits = hash_text(purpose, hash_mix(seed));

	for (int i = 0; i < 3; i++)
		state[i] = bits >> 16 * i;
}

#endif
