/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the placer's view of each member up to date. It also does what the policy needs of the
 * cluster: watching the members of our group, and announcing our load between heartbeats.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_CLUSTER_VIEW_H
#define LOADSHARE_AGENT_ORIGIN_CLUSTER_VIEW_H

#include "agent/common/config.h"
#include "cluster/cluster.h"
#include "policy/policy.h"

struct cluster_view {
	struct cluster *cluster;
	const struct config *config;
	struct placer *placer;

	/* What the ranks and groups were last worked out from. */
	const struct policy *policy;
	u64 changes;
	u32 group_size;
	/* The members that we watch because they are in our group. */
	struct member **group_members;
	unsigned int group_count;

	/* By member, the last that it gave; their median; and whether one has changed since. */
	u32 *calibrations;
	float typical;
	unsigned int calibration_count;
	bool has_new_calibration;

	/* Our own state as last published. The placer changes its copy when we refuse a job. */
	struct node_view self;
	struct watch announce;
	u64 announced_ns;
};

void cluster_view_init(struct cluster_view *view, struct cluster *cluster,
		       const struct config *config, struct placer *placer);
void cluster_view_exit(struct cluster_view *view);

void cluster_view_member_changed(struct cluster_view *view, const struct member *member);

/* Whether the members' profiles or calibrations have changed since the last update. */
static inline bool cluster_view_is_stale(const struct cluster_view *view)
{
	return view->changes != view->cluster->changes || view->has_new_calibration;
}

/* Follows the members' profiles and the settings. It is quick if neither has changed. */
void cluster_view_update(struct cluster_view *view);

#endif
