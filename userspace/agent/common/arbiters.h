/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides what becomes of a job with retries when its origin and its node lose touch. Neither can
 * tell whether the other has died. So each attempt has an odd number of other servers as arbiters,
 * and the side that still hears most of them goes on: the node lets the job run, or the origin runs
 * it again. Nodes that hear the same third node reach each other through it, so only one side does.
 *
 * An attempt with no arbiters stops, and is run again. The arbiters themselves know of none of
 * this.
 */
#ifndef LOADSHARE_AGENT_COMMON_ARBITERS_H
#define LOADSHARE_AGENT_COMMON_ARBITERS_H

#include "cluster/cluster.h"

#define ARBITERS_MAX 3
#define ARBITERS_SIZE ((size_t)ARBITERS_MAX * NODE_NAME_SIZE)
#define ARBITERS_UNHEARD (~0ULL)

/* For an attempt on @node. The names are separated by blanks. */
void arbiters_choose(const struct member *node, char arbiters[ARBITERS_SIZE]);

/* How long ago we had heard from most of them, or ARBITERS_UNHEARD. It starts watching them. */
u64 arbiters_silence_ns(struct cluster *cluster, const char *arbiters);

#endif
