// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/cluster_view.h"

#include "base/median.h"
#include "base/program.h"

/* A calibration that is within this ratio of the typical one may differ only by chance. */
#define CALIBRATION_NOISE 1.2

static void announce_load(void *context)
{
	struct cluster_view *view = context;
	struct cluster *cluster = view->cluster;

	view->announced_ns = clock_ns();
	for (unsigned int i = 1; i < view->placer->node_count; i++)
		if (member_gets_our_status(cluster->members[i]) &&
		    policy_updates(view->policy, view->placer, i))
			cluster_tell(cluster->members[i]);
}

static void note_calibration(struct cluster_view *view, const struct member *member)
{
	while (view->calibration_count <= member->index) {
		view->calibrations = grow_array(view->calibrations, view->calibration_count,
						sizeof(*view->calibrations));
		view->calibrations[view->calibration_count++] = 0;
	}
	view->has_new_calibration |= view->calibrations[member->index] !=
				     member->status.calibration;
	view->calibrations[member->index] = member->status.calibration;
}

static float speed_of(const struct cluster_view *view, const struct member *member)
{
	const struct node_status *status = &member->status;
	float ratio = status->calibration && view->typical > 0 ?
			      (float)status->calibration / view->typical :
			      1;

	if (status->speed)
		return (float)status->speed / SPEED_DEFAULT;
	return ratio > CALIBRATION_NOISE || ratio < 1 / CALIBRATION_NOISE ? ratio : 1;
}

static void update_speeds(struct cluster_view *view)
{
	float *known = allocate_array(float, view->calibration_count);
	size_t count = 0;

	for (unsigned int i = 0; i < view->calibration_count; i++)
		if (view->calibrations[i])
			known[count++] = (float)view->calibrations[i];
	view->typical = median(known, count);
	view->has_new_calibration = false;
	free(known);
	for (unsigned int i = 0; i < view->calibration_count; i++) {
		struct node_view seen = view->placer->nodes[i].view;

		seen.speed = speed_of(view, view->cluster->members[i]);
		placer_update(view->placer, i, seen);
	}
}

void cluster_view_member_changed(struct cluster_view *view, const struct member *member)
{
	struct placer *placer = view->placer;
	struct node_view seen = { .rank = ~0U, .group = ~0U };
	u64 gap_ns;

	if (member->index < placer->node_count)
		seen = placer->nodes[member->index].view;
	if (seen.available && !(member->fresh && profile_takes_jobs(&member->profile)))
		placer_reconsider(placer);
	seen.available = member->fresh && profile_takes_jobs(&member->profile);
	seen.underloaded = member->status.state == LOADSHARE_UNDERLOADED;
	seen.cpus = member->profile.capacity.cpus;
	seen.backlog = member->status.backlog;
	seen.lacks_memory = member->status.lacks_memory;
	seen.free_mib = min(member->status.load.value[LOADSHARE_D_FREE_MEMORY] / LOADSHARE_UNIT,
			    0ULL + ~0U);
	seen.speed = speed_of(view, member);
	seen.is_speed_set = member->status.speed;
	note_calibration(view, member);
	placer_update(placer, member->index, seen);
	if (member != view->cluster->self)
		return;

	/* It is sent even if the state changes back, since an offer reply may have shown it. */
	gap_ns = policy_update_gap_ns(view->policy, view->self, seen);
	if (gap_ns)
		watch_within(&view->announce,
			     gap_ns - min(gap_ns, clock_ns() - view->announced_ns));
	view->self = seen;
}

static void form_groups(struct cluster_view *view)
{
	struct placer *placer = view->placer;
	unsigned int count;
	struct member **members = cluster_list(view->cluster, &count);

	for (unsigned int rank = 0; rank < count; rank++) {
		struct node_view seen = placer->nodes[members[rank]->index].view;

		/* The lowest rank is the coordinator, whom every user's jobs ask. */
		seen.rank = member_is_limited(members[rank]) ? ~0U : rank;
		seen.group = group_of(rank, count, view->group_size);
		placer_update(placer, members[rank]->index, seen);
	}

	while (view->group_count)
		member_release(view->group_members[--view->group_count]);
	free(view->group_members);
	view->group_members = members;
	for (unsigned int i = 0; i < count && policy_has_groups(view->policy); i++)
		if (node_is_in_group(placer, members[i]->index))
			member_hold(view->group_members[view->group_count++] = members[i]);
}

void cluster_view_update(struct cluster_view *view)
{
	const struct config *config = view->config;
	const struct policy *policy = policy_find(config->policy);

	if (view->has_new_calibration)
		update_speeds(view);
	if (!cluster_view_is_stale(view) && policy == view->policy &&
	    config->tuning.group_size == view->group_size)
		return;
	view->policy = policy;
	view->changes = view->cluster->changes;
	view->group_size = config->tuning.group_size;
	form_groups(view);
}

void cluster_view_init(struct cluster_view *view, struct cluster *cluster,
		       const struct config *config, struct placer *placer)
{
	*view = (struct cluster_view){ .cluster = cluster,
				       .config = config,
				       .placer = placer,
				       .policy = policy_find(config->policy) };
	watch_timer(&view->announce, cluster->loop, announce_load, view);
}

void cluster_view_exit(struct cluster_view *view)
{
	watch_stop(&view->announce);
	free(view->group_members);
	free(view->calibrations);
}
