/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where an origin's jobs wait for room. No I/O, clock or globals.
 *
 * One user's jobs that ask for about the same things form a class, and only the oldest of each
 * class is examined. Memory and times count only roughly, so a long queue has
 * few classes and costs no more than a short one. A job stays a member of its class while it is
 * being placed, and leaves when it is admitted.
 *
 * The queue offers any job that fits. It is the node's ledger that refuses one which would delay a
 * reservation, since only the node knows of all origins' jobs.
 */
#ifndef LOADSHARE_POLICY_QUEUE_QUEUE_H
#define LOADSHARE_POLICY_QUEUE_QUEUE_H

#include "policy/placer.h"
#include "policy/queue/ledger.h"

/* The most pending jobs that one node is told of. */
#define PENDING_MAX 32

/* The caller owns it, and fills in the fields before .class. */
struct queued_job {
	/* Its .allows says which nodes suit the job. */
	struct placement *placement;
	/* The queue sets .length_ns, .guess_ns and .head_ns. */
	struct demand demand;
	/* A hash of all else that decides where the job can run. */
	u64 kind;
	/* A lower one is older. */
	u64 sequence;
	/* It waits for a node that is underloaded. */
	bool is_detached;
	/* For a pilot job: how much longer it lasts than one of its commands. */
	u64 slack_ns;
	/* For .is_allowed: what it counts for. */
	struct resources charge;
	/* For the caller's limits. The first is added up over a class, and the second is not. */
	size_t bytes, kind_bytes;

	struct job_class *class;
	struct queued_job *prev, *next;
};

struct job_class {
	struct class_key {
		u64 user, kind;
		u32 cpus, gpus, depth;
		u8 is_detached, limit_scale, length_scale, program_group;
		u64 memory_scale;
		int priority, priority_is_global;
	} key;
	struct queue_user *user;
	/* The members that are queued, oldest first. The two sums include those being placed. */
	struct queued_job *jobs;
	size_t members, bytes, kind_bytes;

	/* By node: one more than the epoch at which the node last had no room, or zero. */
	u32 *full_at;
	unsigned int full_count;

	/* When it was first examined since a member last left, or zero. */
	u64 moved_ns;
	/* The oldest member that has had to wait, even if it is being placed now; or NULL. */
	struct queued_job *head;
	/* The node that gathers for it, or PLACER_NOWHERE. */
	unsigned int gatherer;
	/* When it should start there, and since when it could have. Zero for not known. */
	u64 start_ns, has_fitted_ns;
	struct job_class *prev, *next;
	UT_hash_handle hh;
};

/* A user who has jobs here. */
struct queue_user {
	u64 key;
	struct share *share;
	struct job_class *classes;
	/* What the jobs that are being placed ask for, which no node has reported yet. */
	struct resources placing;
	UT_hash_handle hh;
};

/* What a node last said of its ledger. */
struct node_room {
	struct resources spare;
	u32 epoch, lendable_cpus;
	struct forecast forecast;
};

struct queue_node {
	struct node_room room;
	struct share_report shares;
	/* The class that it gathers for, or NULL. */
	struct job_class *gathers_for;
	/* A job waits for its answers to our offers, and later jobs must not go before that one. */
	bool is_awaited;
	/* Of the pending jobs that it was last told of: the plan, their digest, and when. */
	u64 told_plan, told_digest, told_ns;
};

struct queue {
	struct placer *placer;
	struct shares *shares;
	/* Optional. Whether the limits on its user let a job that is queued start. */
	bool (*is_allowed)(void *context, const struct queued_job *job);
	void *context;
	/* Numbered as the placer's are. */
	struct queue_node *nodes;
	unsigned int node_count;

	struct job_class *classes;
	struct queue_user *users;
	u64 turns;

	/* For reservations.c: the classes in order, and whether that must be worked out again. */
	struct ordered_class *order;
	size_t order_count;
	bool is_plan_stale;
	u64 plans;
};

#define for_each_class(class, queue) \
	for (struct job_class *class = (queue)->classes; class; class = class->hh.next)

/* Negative if @a goes first. They are of one user. */
static inline int queue_compare_own(const struct queued_job *a, const struct queued_job *b)
{
	return ORDER(b->demand.priority, a->demand.priority) ?: ORDER(a->sequence, b->sequence);
}

static inline bool queue_allows(const struct queue *queue, const struct queued_job *job)
{
	return !queue->is_allowed || queue->is_allowed(queue->context, job);
}

void queue_init(struct queue *queue, struct placer *placer, struct shares *shares);
/* The jobs stay the caller's. */
void queue_exit(struct queue *queue);

/* @node is one that the placer knows. This node's own @shares are ignored. */
void queue_update(struct queue *queue, unsigned int node, const struct node_room *room,
		  const struct share_report *shares, u64 now_ns);

/* Queues @job by its age, so a job that comes back has its old place. */
void queue_add(struct queue *queue, struct queued_job *job);
/* Makes a queued job no longer queued, though still a member of its class. */
void queue_take(struct queue *queue, struct queued_job *job);
/* Ends the membership of a job that is not queued. Harmless if it has none. */
void queue_remove(struct queue *queue, struct queued_job *job);

/* The job whose turn it is among those that some node has room for, or NULL. It uses that turn. */
struct queued_job *queue_next(struct queue *queue, u64 now_ns);
/* Brings the job's expected length up to date too. */
struct rank queue_rank(struct queue *queue, struct queued_job *job, u64 now_ns);
/* The job's demand, with the length that it is expected to have on @node. */
struct demand queue_demand_at(struct queue *queue, const struct queued_job *job, unsigned int node);

/* Whether any available node could take the job if it had room. */
bool queue_has_node_for(const struct queue *queue, const struct queued_job *job);
/* For a member of a class. It is what the job's placement needs as .suits. */
bool queue_has_room_at(const struct queue *queue, const struct queued_job *job, unsigned int node);
/* @node had no room at @epoch, which may be over by now. */
void queue_note_full(struct queued_job *job, unsigned int node, u32 epoch);
/* Whether @node has ever been full for the class of @job, which must have one. */
bool queue_was_refused_at(const struct queued_job *job, unsigned int node);

/* NULL if @user has no jobs here. */
struct queue_user *queue_find_user(const struct queue *queue, const char *user);

#endif
