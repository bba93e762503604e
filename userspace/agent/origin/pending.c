// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/pending.h"

#include "agent/common/demand.h"
#include "policy/policy.h"
#include "policy/queue/reservations.h"

#define REVIEW_NS (250 * NSEC_PER_MSEC)
#define REPEAT_NS (PENDING_LIFE_NS / 2)

static void send_list(struct member *node, const struct pending_list *list)
{
	Wire__PendingJob jobs[PENDING_MAX], *pointers[PENDING_MAX];
	Wire__Resources resources[PENDING_MAX];
	Wire__Queued queued[PENDING_MAX];

	for (size_t i = 0; i < list->count; i++) {
		const struct demand *demand = &list->jobs[i].demand;

		queued[i] = demand_to_wire(demand);
		resources[i] = resources_to_wire(demand->resources);
		jobs[i] = (Wire__PendingJob)WIRE(pending_job, .user = (char *)demand->user,
						 .resources = &resources[i],
						 .submitted_ms = demand->submitted_ms,
						 .queued = &queued[i],
						 .gathers_elsewhere = !list->jobs[i].gathers);
		resources[i].time_ms = demand->limit_ns / NSEC_PER_MSEC;
		pointers[i] = &jobs[i];
	}
	cluster_tell(node, .pending = &(Wire__PendingList)WIRE(pending_list, .jobs = pointers,
							       .n_jobs = list->count));
}

void pending_send_to(struct pending_lists *lists, struct member *node)
{
	struct pending_list list;

	if (reservations_list(lists->queue, node->index, &list, REPEAT_NS, clock_ns()))
		send_list(node, &list);
}

void pending_send(struct pending_lists *lists)
{
	for_each_available(node, lists->queue->placer)
		pending_send_to(lists, lists->cluster->members[node]);
	if (lists->queue->classes)
		watch_within(&lists->review, REVIEW_NS);
}

/* Ranks, forecasts and which nodes suit a job all change without any event. */
static void review(void *context)
{
	struct pending_lists *lists = context;

	lists->queue->is_plan_stale = true;
	pending_send(lists);
}

void pending_init(struct pending_lists *lists, struct cluster *cluster, struct queue *queue)
{
	*lists = (struct pending_lists){ .cluster = cluster, .queue = queue };
	watch_timer(&lists->review, cluster->loop, review, lists);
}

void pending_exit(struct pending_lists *lists)
{
	watch_stop(&lists->review);
}
