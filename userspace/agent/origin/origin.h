/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The origin: the jobs that were submitted on this node. submit.c takes them in, queue.c holds them
 * until a node has room, schedule.c has their policies choose the node, receive.c handles that
 * node's messages, and recovery.c takes them up after a restart. All drive job.c's state machine.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_ORIGIN_H
#define LOADSHARE_AGENT_ORIGIN_ORIGIN_H

#include "agent/common/request.h"
#include "agent/origin/cluster_view.h"
#include "agent/origin/learning.h"
#include "agent/origin/numbers.h"
#include "agent/origin/pending.h"
#include "agent/origin/queue.h"
#include "store/journal.h"

/* Each bucket holds waits ten times as long as the one before, and the last has no limit. */
#define WAIT_BUCKETS 8
#define WAIT_FIRST_BUCKET_NS (10 * NSEC_PER_MSEC)

struct origin {
	struct cluster *cluster;
	const struct config *config;
	struct journal *journal;
	u64 since_ns, sequence;

	struct origin_job *jobs;
	struct queue queue;
	struct placer placer;
	struct cluster_view view;
	struct pending_lists pending;
	struct peer_scan peer_scan;
	struct learning learning;
	struct numbers numbers;
	/* Runs origin_schedule(). Whatever may let a job move on sets it off. */
	struct watch schedule;
	/* No job is placed while this is set. */
	bool is_paused;
	/* Runs origin_apply_kills(). */
	struct watch apply_kills;

	/* Since the agent started, for the metrics. */
	struct origin_counters {
		u64 submitted, placed_here, placed_elsewhere, unplaced, unanswered, lost;
		u64 waits[WAIT_BUCKETS], waited_us;
	} counters;
};

void origin_init(struct origin *origin, struct cluster *cluster, const struct config *config,
		 struct journal *journal, struct shares *shares);
/* The jobs run on, for the next agent to take up. */
void origin_exit(struct origin *origin);
void origin_member_changed(struct origin *origin, const struct member *member);

/* submit.c */
request_fn handle_submit;

/* recovery.c */
request_fn handle_resume;
/* Takes up the detached jobs in the journal. */
int origin_recover(struct origin *origin, struct error *error);

/* kill.c */
/* Kills all of @user's jobs. The queued ones cost one write to the journal together. */
void origin_kill_user(struct origin *origin, const char *user, const char *why);
watch_fn origin_apply_kills;

/* schedule.c */
watch_fn origin_schedule;
/* Refuses a new job that no node can take. A scheduler's suggestion is given up first. */
int origin_check_placeable(struct origin_job *job, struct error *error);

/* receive.c: handles the parts of @msg that are for an origin. */
void origin_receive(struct origin *origin, struct member *from, const Wire__JobMsg *msg);

#endif
