/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The origin: the jobs that were submitted on this node. submit.c takes them in, queue.c holds them
 * until a node has room, schedule.c has their policies choose the node, receive.c handles that
 * node's messages, and recovery.c takes them up after a restart. All drive job.c's state machine.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_ORIGIN_H
#define LOADSHARE_AGENT_ORIGIN_ORIGIN_H

#include "agent/common/request.h"
#include "agent/origin/allocator.h"
#include "agent/origin/cluster_view.h"
#include "agent/origin/learning.h"
#include "agent/origin/numbers.h"
#include "agent/origin/pending.h"
#include "agent/origin/queue.h"
#include "store/journal.h"

/* Each bucket holds waits ten times as long as the one before, and the last has no limit. */
#define WAIT_BUCKETS 8
#define WAIT_FIRST_BUCKET_NS (10 * NSEC_PER_MSEC)

/* How many times it remembers that a node lacked a directory that is on a network mount here. */
#define LACKS_MAX 256

struct origin_job;

/* What agent/workflow/ is told of detached jobs, and of parallel jobs' parts. Only the first may
 * change the job's state. */
struct origin_ops {
	/* A waiting job is in the journal, and still ORIGIN_NEW. This is to enqueue it. */
	void (*accepted)(void *context, struct origin_job *job);
	/* It has a new state that the journal has too, or may no longer be blocked or be wanted. */
	void (*changed)(void *context, struct origin_job *job);
	void (*freeing)(void *context, struct origin_job *job);
};

struct origin {
	struct cluster *cluster;
	const struct config *config;
	struct journal *journal;
	u64 since_ns, sequence;
	const struct origin_ops *ops;
	void *context;

	struct origin_job *jobs;
	struct queue queue;
	/* By user. */
	struct blocked_jobs *blocked;
	struct placer placer;
	struct cluster_view view;
	struct pending_lists pending;
	struct peer_scan peer_scan;
	struct learning learning;
	struct numbers numbers;
	/* Those in force, and cluster.changes when they were found. */
	struct limits limits;
	u64 limits_changes;
	struct allowances allowances;
	struct allocator allocator;
	/* For origin_note_lack(): hashes of a node and a list of directories. */
	u64 lacks[LACKS_MAX];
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
/* Whether this node would be the origin of a job. It gives @spec, from spec_copy(), the defaults.
 */
int origin_check_spec(const struct origin *origin, const char *user, Wire__JobSpec *spec,
		      struct error *error);

/* recovery.c */
request_fn handle_resume;
/* Takes up the detached jobs in the journal. */
int origin_recover(struct origin *origin, struct error *error);
/* Takes up one of them, or a job that has just been added to it with @request. */
void origin_take_entry(struct origin *origin, const struct journal_entry *entry,
		       const Wire__JobSpec *request);

/* kill.c */
/* Kills all of @user's jobs. The queued ones cost one write to the journal together. */
void origin_kill_user(struct origin *origin, const char *user, const char *why);
watch_fn origin_apply_kills;

/* schedule.c */
watch_fn origin_schedule;
/* Refuses a new job that no node can take. A scheduler's suggestion is given up first. */
int origin_check_placeable(struct origin_job *job, struct error *error);
/* Offers a queued step to its parent's node. It needs no turn, and the node may be draining. */
void origin_offer_step(struct origin_job *step);

/* receive.c: handles the parts of @msg that are for an origin. */
void origin_receive(struct origin *origin, struct member *from, const Wire__JobMsg *msg);

#endif
