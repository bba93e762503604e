/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Applies the settings limits.* to one job. agent/origin/allowance.h is about all of a user's. */
#ifndef LOADSHARE_AGENT_COMMON_LIMITS_H
#define LOADSHARE_AGENT_COMMON_LIMITS_H

#include "agent/common/config.h"
#include "cluster/cluster.h"
#include "wire/wire.h"

/* Tells the other nodes of this one's settings, if they have changed. */
void limits_publish(struct cluster *cluster, const struct limits *limits);
/* The strictest of this node's settings and those of the servers that are up. */
struct limits limits_in_force(const struct cluster *cluster);

/* What a job counts for in limits.user_cpus and limits.user_gpus. */
struct resources limits_charge(const Wire__JobSpec *spec);

/* Gives @spec the defaults that it lacks, or refuses it for a limit that it can never meet. */
int limits_apply(const struct limits *limits, Wire__JobSpec *spec, struct error *error);

#endif
