/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Divides a user's limits among the origins that ask, as allowance.h describes. Of those that want
 * more, the one that has gone longest without starting a job is served first, and the others are
 * told to give back what they do not use.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_ALLOCATOR_H
#define LOADSHARE_AGENT_ORIGIN_ALLOCATOR_H

#include "agent/origin/allowance.h"

struct allocator {
	struct cluster *cluster;
	const struct limits *limits;
	struct divided_limit *users;
	/* A hash of the limits and of the nodes that can allocate, and when that last changed. */
	u64 digest, changed_ns;
};

/* Call it when a member's health or profile, or a limit, may have changed. */
void allocator_review(struct allocator *allocator);
void allocator_receive(struct allocator *allocator, struct member *from, const Wire__JobMsg *msg);
void allocator_exit(struct allocator *allocator);

#endif
