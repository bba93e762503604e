// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/origin.h"

#include "agent/origin/job.h"
#include "base/program.h"

void origin_member_changed(struct origin *origin, const struct member *member)
{
	/* A job's direct connection to a revoked node must not last until the lease ends. */
	for (struct origin_job *job = member_is_revoked(member) ? origin->jobs : NULL; job;
	     job = job->hh.next)
		if (job->node == member && job->state == ORIGIN_RUNNING && !job->spec->detached)
			watch_after(&job->lease, 0);
	cluster_view_member_changed(&origin->view, member);
	origin_queue_member_changed(origin, member);
	if (origin->queue.classes || cluster_view_is_stale(&origin->view))
		watch_soon(&origin->schedule);
}

void origin_init(struct origin *origin, struct cluster *cluster, const struct config *config,
		 struct journal *journal, struct shares *shares)
{
	*origin = (struct origin){
		.cluster = cluster,
		.config = config,
		.journal = journal,
		.since_ns = clock_ns(),
		.peer_scan.cursor = random_u64(),
		.allowances = { .cluster = cluster,
				.limits = &origin->limits,
				.queue = &origin->queue,
				.schedule = &origin->schedule,
				.serial = wall_clock_ms() * 1000 },
		.allocator = { .cluster = cluster, .limits = &origin->limits },
	};
	placer_init(&origin->placer, random_u64(), &config->tuning);
	cluster_view_init(&origin->view, cluster, config, &origin->placer);
	queue_init(&origin->queue, &origin->placer, shares);
	pending_init(&origin->pending, cluster, &origin->queue);
	origin->queue.is_allowed = allowances_allow;
	origin->queue.context = &origin->allowances;
	learning_init(&origin->learning, cluster, journal, &origin->placer);
	watch_timer(&origin->schedule, cluster->loop, origin_schedule, origin);
	watch_timer(&origin->apply_kills, cluster->loop, origin_apply_kills, origin);
	watch_after(&origin->apply_kills, 0);
}

void origin_exit(struct origin *origin)
{
	struct origin_job *job, *next;

	HASH_ITER(hh, origin->jobs, job, next)
		origin_job_free(job);
	watch_stop(&origin->apply_kills);
	watch_stop(&origin->schedule);
	allocator_exit(&origin->allocator);
	allowances_exit(&origin->allowances);
	learning_exit(&origin->learning);
	pending_exit(&origin->pending);
	queue_exit(&origin->queue);
	cluster_view_exit(&origin->view);
	placer_exit(&origin->placer);
}
