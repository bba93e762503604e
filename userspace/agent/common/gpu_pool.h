/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The GPUs that this node gives to jobs: those of jobs.gpus, or else those that were found. They
 * are all one vendor's, since a program is built for one. In a mask, bit N is the pool's Nth GPU.
 */
#ifndef LOADSHARE_AGENT_COMMON_GPU_POOL_H
#define LOADSHARE_AGENT_COMMON_GPU_POOL_H

#include "agent/common/config.h"
#include "launcher/devices.h"

#define GPU_VARIABLES_MAX 6

struct gpu {
	/* A word of jobs.gpus, or the card's UUID, or else its index. */
	char *name;
	/* For people: the card's index if that is known, or else the GPU's place in the pool. */
	u32 number;
	/* NULL if the name is not known to be any one card's. */
	const struct gpu_card *card;
};

struct gpu_pool {
	const struct devices *devices;
	struct gpu gpu[GPUS_MAX];
	u32 count, vendor;
	/* The first GPU that has no card, or NULL. */
	const struct gpu *unmatched;
	/* A job that asks for no GPU is shown none. */
	bool hides;
	/* A job cannot open any card but its own. */
	bool confines;
};

/* @devices is NULL if none were looked for, and otherwise must outlast the pool. */
void gpu_pool_init(struct gpu_pool *pool, const struct config *config,
		   const struct devices *devices, bool has_cgroups);
void gpu_pool_exit(struct gpu_pool *pool);

/* What is true of whichever GPU a job gets. */
struct gpu_kind gpu_pool_kind(const struct gpu_pool *pool);

/* Separated by commas. The caller frees them. */
char *gpu_pool_names(const struct gpu_pool *pool, u64 mask);
/* The GPUs that @names may stand for, although they are from a pool of an earlier agent. */
u64 gpu_pool_mask(const struct gpu_pool *pool, const char *names);

/* Writes a Grant's gpu_variables, which the caller frees, and returns how many there are. */
size_t gpu_pool_variables(const struct gpu_pool *pool, u64 mask,
			  char *variables[GPU_VARIABLES_MAX]);
/* For a job that has @mask, the denied_cards of its struct launch. */
u64 gpu_pool_denied_cards(const struct gpu_pool *pool, u64 mask);

#endif
