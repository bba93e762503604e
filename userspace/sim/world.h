/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the parts of a running simulation share. simulation.c runs the clock, and world.c the nodes'
 * CPUs. Tasks are placed by ideal.c or easy.c; or by offers.c, with the status that views.c spreads
 * and the queues of queues.c.
 */
#ifndef LOADSHARE_SIM_WORLD_H
#define LOADSHARE_SIM_WORLD_H

#include <math.h>
#include <stdlib.h>

#include "policy/queue/queue.h"
#include "sim/processor.h"
#include "sim/simulation.h"

#define TASK_USER_SIZE 12
#define TOO_MANY_JOBS "so many jobs would take over a century to arrive; ask for fewer"

enum task_end {
	TASK_DONE,
	TASK_FAILED,
	TASK_LOST,
};

struct task {
	const struct arrival *job;
	struct node *origin, *exec;
	u64 started_ns, ended_ns;
	bool fails;
	char user[TASK_USER_SIZE];
	struct placement placement;
	/* The origin's number for the last node to leave an offer unanswered, or PLACER_NOWHERE. */
	unsigned int silent;
	/* In world.tasks, until the task ends. */
	struct task *prev, *next;

	/* The rest is for --submit. */
	struct queued_job queued;
	struct demand offered;
	/* The epoch of the ledger that last had no room. */
	u32 refused_at;
	struct claim claim;
	/* In world.first_come. */
	struct task *earlier, *later;
};

/* Indexed by our placer's number for the peer. Both ends hear each other, or neither does. */
struct peer_link {
	struct node *peer;
	/* The peer's number for us. */
	unsigned int ours;
	/* To a neighbour or within our group. Other links last while held, and LINGER_NS more. */
	bool permanent;
	u32 holds;
	u64 until_ns;
	bool is_expiring;
};

struct node {
	struct world *world;
	struct placer placer;
	struct peer_link *links;
	struct peer_scan peer_scan;
	/* The node's true status. */
	struct node_view view;

	const struct machine *machine;
	struct processor processor;
	/* Of the tasks that it has admitted; and of those that have started. */
	u32 cpus_taken;
	u64 mib_taken;
	/* NULL without --submit. */
	struct node_queue *queue;
	/* @was_down is as of the last views_publish(). */
	bool down, was_down;
	/* Four timers for world_within(), and when the node last sent a status update. */
	u64 finish_ns, decide_ns, update_ns, heartbeat_ns, updated_ns;
};

struct event;
typedef void event_fn(struct world *world, const struct event *event);

struct event {
	event_fn *fire;
	struct node *node;
	struct task *task;
	/* What a message says. */
	struct node_view view;
	unsigned int number;
	/* Freed with the event. */
	void *data;
	/* See world_within(). */
	u64 *timer;
};

/* How tasks are placed on nodes. A baseline may leave out all but .submit and .task_left. */
struct placement_ops {
	void (*init)(struct world *world);
	void (*submit)(struct world *world, struct task *task);
	/* @node's tasks have changed, or it has gone down or come up. */
	void (*node_changed)(struct world *world, struct node *node);
	/* The task has left its node. If it is done, this must lead to world_end(). */
	void (*task_left)(struct world *world, struct task *task, enum task_end end);
	/* For views.c: @node's placer has had an event, and may have decisions to carry out. */
	void (*decide)(struct world *world, struct node *node);
	/* For views.c, if there are queues: @node has had the status of its peer @number. */
	void (*heard)(struct world *world, struct node *node, unsigned int number);
	void (*exit)(struct world *world);
};

extern const struct placement_ops ideal_ops, easy_ops, offer_ops;

struct world {
	const struct scenario *scenario;
	const struct trace *trace;
	const struct policy *policy;
	const struct placement_ops *ops;
	struct sim_result *result;

	u64 now_ns, delay_ns;
	/* Events. Most are messages, which need little sorting in a heap of their own. */
	struct heap soon, later;
	unsigned short random[3];
	struct node *nodes;
	u32 node_count;
	bool is_lossy;
	struct task *tasks;

	/* For views.c: the number that each node has for each other, or zero for none yet. */
	unsigned short *numbers;
	/* For ideal.c: how long a unit of work would take on each node, and the tasks that wait. */
	double *slowness;
	struct heap waiting;
	/* For easy.c: the tasks that wait. */
	struct task *first_come;
};

/* For erand48(). Each @purpose gets its own numbers from one @seed. */
static inline void seed_random(unsigned short state[3], u32 seed, const char *purpose)
{
	u64 bits = hash_text(purpose, hash_mix(seed));

	for (int i = 0; i < 3; i++)
		state[i] = bits >> 16 * i;
}

static inline double draw_exponential(unsigned short *random)
{
	return -log(1 - erand48(random));
}

/* By Box and Muller's method. */
static inline double draw_normal(unsigned short *random)
{
	double radius = sqrt(2 * draw_exponential(random));

	return radius * cos(2 * M_PI * erand48(random));
}

/* lab.c */
int lab_generate(const struct scenario *scenario, struct trace *trace, struct error *why);

/* world.c */
void world_schedule(struct world *world, u64 delay_ns, struct event event);
/* world_after(world, 0, world_resubmit, .task = task) */
#define world_after(world, delay_ns, ...) \
	world_schedule(world, delay_ns, (struct event){ .fire = __VA_ARGS__ })
/*
 * Calls @fire at @due_ns, unless @timer is already set for that time or sooner. A timer is zero
 * while unset, and when it fires. @fire must check whether there is anything to do yet.
 */
void world_within(struct world *world, u64 *timer, u64 due_ns, event_fn *fire, struct node *node);

/* Counts and pays for a message, unless it is to oneself. Returns whether it arrives. */
bool world_send(struct world *world, struct node *from, struct node *to);
bool world_loses(struct world *world, const struct node *from, const struct node *to);

/* Submits @task at its origin, or at the next node that is up. */
void world_submit(struct world *world, struct task *task);
event_fn world_resubmit;
/* Takes the node down, which loses its tasks, or brings it back up. */
event_fn world_toggle_node;
/* On task->exec. */
void world_start(struct world *world, struct task *task);
void world_end(struct world *world, struct task *task);

/* views.c */
void views_init(struct world *world);
void views_exit(struct world *world);
void views_publish(struct world *world, struct node *node);
/* Schedules @node's next heartbeat, because some peer's view of @node may be wrong. */
void views_correct(struct world *world, struct node *node);
/* Sends @node's status at once, whatever its policy. */
void views_announce(struct world *world, struct node *node);
/* The number that @node has for @peer, or PLACER_NOWHERE if it does not hear from it. */
unsigned int views_number(const struct world *world, const struct node *node,
			  const struct node *peer);
void views_receive(struct world *world, struct node *node, unsigned int number,
		   struct node_view view);
void views_release(struct world *world, struct node *node, unsigned int number);
void views_scan(struct world *world, struct node *node);

/* queues.c. These are for the origin. */
void queues_init(struct world *world);
void queues_exit(struct world *world);
/* @node has had the status of the node that it numbers @number. */
void queues_hear(struct world *world, struct node *node, unsigned int number);
void queues_submit(struct world *world, struct task *task);
/* Takes the next task to place out of the queue. It then either returns, or is removed. */
struct task *queues_next(struct world *world, struct node *node);
void queues_return(struct task *task, bool was_full);
void queues_remove(struct task *task);
bool queues_have_jobs(const struct node *node);
/* Sends a node its pending jobs, if they have changed. The second does so too. */
void queues_tell(struct world *world, struct node *node, unsigned int number);
void queues_prepare_offer(struct world *world, struct task *task);
/* These are for task->exec. */
bool queues_admit(struct world *world, struct task *task);
void queues_claim(struct world *world, struct task *task);
void queues_release(struct world *world, struct task *task);

#endif
