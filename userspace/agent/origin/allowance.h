/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a user's jobs, from all origins together, within limits.user_cpus and limits.user_gpus.
 *
 * Each user has an allocator: the server whose name hashes highest with the user's. An origin tells
 * it what the user's jobs hold and want, at each change and every second, and starts jobs only
 * within the allowance that comes back. The allocator stores nothing, so another can take over at
 * any time. With no limits set, nothing is sent. allocator.h is that side.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_ALLOWANCE_H
#define LOADSHARE_AGENT_ORIGIN_ALLOWANCE_H

#include "agent/common/limits.h"
#include "cluster/cluster.h"
#include "policy/queue/queue.h"

#define ALLOWANCE_REPEAT_NS NSEC_PER_SEC

/* Indices of what is limited. */
enum {
	LIMITED_CPUS,
	LIMITED_GPUS,
	LIMITED
};

struct allowances {
	struct cluster *cluster;
	const struct limits *limits;
	struct queue *queue;
	/* It is set off when an allowance has grown, and has to call allowances_update(). */
	struct watch *schedule;
	struct allowance *users;
	u64 serial;
};

static inline u32 limit_on(const struct limits *limits, int what)
{
	return what == LIMITED_CPUS ? limits->user_cpus : limits->user_gpus;
}

bool can_allocate(const struct member *node);

void allowances_exit(struct allowances *allowances);
/* A job of @user that is inside of @depth others now holds @charge, or with -1 no longer does. */
void allowances_count(struct allowances *allowances, const char *user, struct resources charge,
		      u32 depth, int sign);
/* Whether the limits let a job that is queued start now. It is the queue's .is_allowed. */
bool allowances_allow(void *allowances, const struct queued_job *job);
/* Whether it is the limit that keeps the job waiting, and not an answer that is on its way. */
bool allowances_are_spent(const struct allowances *allowances, const struct queued_job *job);
/* Tells the allocators what has changed. */
void allowances_update(struct allowances *allowances);
void allowances_receive(struct allowances *allowances, struct member *from,
			const Wire__JobMsg *msg);

#endif
