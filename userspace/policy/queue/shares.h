/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What each user holds and has recently used, on this node and in the cluster. Each node reports
 * its own heaviest users with its status, and adds up the reports of the nodes that it watches.
 */
#ifndef LOADSHARE_POLICY_QUEUE_SHARES_H
#define LOADSHARE_POLICY_QUEUE_SHARES_H

#include <uthash.h>

#include "base/hash.h"
#include "base/resources.h"

#define SHARE_REPORT_USERS 16
/* A GPU counts as this many CPUs. */
#define GPU_WEIGHT 8
/* Past use fades by a factor of e in this many seconds. */
#define USE_FADES_S 3600.0

struct use {
	int cpus, gpus;
	/* CPU-seconds, faded. */
	double recent;
};

struct share {
	u64 user;
	/* Both are as of @as_of_ns. @cluster includes @here. */
	struct use here, cluster;
	u64 as_of_ns;
	/* The queue's count of turns when the user last had one. It outlasts the user's jobs. */
	u64 turn;
	UT_hash_handle hh;
};

/* All zeros is an empty one. */
struct shares {
	struct share *users;
};

struct share_report {
	u64 as_of_ns;
	unsigned int count;
	struct reported_use {
		u64 user;
		struct use use;
	} users[SHARE_REPORT_USERS];
};

static inline u64 user_key(const char *name)
{
	return hash_text(name, 0);
}

static inline double weigh(double cpus, double gpus)
{
	return cpus + GPU_WEIGHT * gpus;
}

/* What @use has become after @elapsed_ns in which nothing started or ended. */
struct use use_after(struct use use, u64 elapsed_ns);

/* Never NULL. A share lasts as long as @shares does. */
struct share *share_of(struct shares *shares, u64 user);
void shares_exit(struct shares *shares);

/* The user holds so many more CPUs and GPUs on this node, or fewer if they are negative. */
void share_add(struct share *share, int cpus, int gpus, u64 now_ns);
struct use share_in_cluster(struct share *share, u64 now_ns);

void shares_report(struct shares *shares, struct share_report *report, u64 now_ns);
/* Takes another node's @report in place of its last one, which the caller keeps in @kept. */
void shares_replace(struct shares *shares, struct share_report *kept,
		    const struct share_report *report, u64 now_ns);

#endif
