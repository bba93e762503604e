/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The launcher has the machine's GPUs found once, and keeps jobs from them with a cgroup device
 * program. The agent chooses only among those cards, so it cannot have any other device denied.
 */
#ifndef LOADSHARE_LAUNCHER_DEVICES_H
#define LOADSHARE_LAUNCHER_DEVICES_H

#include <sys/types.h>

#include "base/error.h"
#include "node/gpu_cards.h"

#define DEVICES_TIMEOUT_S 16

struct devices {
	struct gpu_cards cards;
	/* Some cards, or some facts about them, may then be missing. */
	bool timed_out;
	/* Empty unless devices_check() has failed. */
	struct error why_no_denial;
};

/* A child does the work, as @uid and @gid if we are root, and gets DEVICES_TIMEOUT_S for it. */
void devices_find(struct devices *devices, uid_t uid, gid_t gid);

/* Finds out whether the kernel takes a device program from us. */
void devices_check(struct devices *devices);

/* No process in @cgroup can then open the cards that have a bit in @mask. */
int devices_deny(const struct devices *devices, int cgroup, u64 mask, struct error *error);

#endif
