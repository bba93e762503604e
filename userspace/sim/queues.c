// SPDX-License-Identifier: GPL-2.0-or-later
/* For --submit: gives each node the agent's queue and ledger, and carries their messages. */
#include "base/program.h"
#include "policy/queue/reservations.h"
#include "sim/world.h"

struct node_queue {
	struct shares shares;
	struct queue queue;
	struct ledger ledger;
	/* What its status says. */
	struct node_room room;
	struct share_report report;
	u64 review_ns;
};

void queues_init(struct world *world)
{
	for (struct node *node = world->nodes; node < world->nodes + world->node_count; node++) {
		struct node_queue *own = node->queue = allocate(struct node_queue);

		queue_init(&own->queue, &node->placer, &own->shares);
		own->ledger = (struct ledger){ .shares = &own->shares,
					       .capacity.cpus = node->machine->cpus };
		own->room.spare = own->ledger.capacity;
	}
}

void queues_exit(struct world *world)
{
	for (struct node *node = world->nodes; node < world->nodes + world->node_count; node++) {
		queue_exit(&node->queue->queue);
		ledger_exit(&node->queue->ledger);
		shares_exit(&node->queue->shares);
		free(node->queue);
	}
}

void queues_hear(struct world *world, struct node *node, unsigned int number)
{
	const struct node_queue *peer = node->links[number].peer->queue;

	queue_update(&node->queue->queue, number, &peer->room, &peer->report, world->now_ns);
}

static void publish(struct world *world, struct node *node)
{
	struct node_queue *own = node->queue;

	own->room.spare = ledger_spare(&own->ledger);
	own->room.epoch = own->ledger.epoch;
	ledger_forecast(&own->ledger, &own->room.forecast, world->now_ns);
	queues_hear(world, node, PLACER_SELF);
	if (world->node_count > 1)
		shares_report(&own->shares, &own->report, world->now_ns);
	views_announce(world, node);
}

static bool allows(void *context, unsigned int number)
{
	const struct task *task = context;

	return task->origin->links[number].peer->machine->cpus >= task->job->cpus;
}

static bool has_room(void *context, unsigned int number)
{
	const struct task *task = context;

	return queue_has_room_at(&task->origin->queue->queue, &task->queued, number);
}

void queues_submit(struct world *world, struct task *task)
{
	const struct arrival *job = task->job;

	task->placement.suits = has_room;
	task->placement.allows = allows;
	task->placement.has_queue = task->placement.is_presumed_long = true;
	task->queued = (struct queued_job){
		.placement = &task->placement,
		.demand = { .user = task->user,
			    .resources.cpus = job->cpus,
			    .submitted_ms = job->at_ns / NSEC_PER_MSEC,
			    .since_ns = (long long)job->at_ns,
			    .limit_ns = job->limit_s * NSEC_PER_SEC },
		.sequence = job - world->trace->jobs,
		.is_detached = true,
	};
	queues_return(task, false);
}

void queues_return(struct task *task, bool was_full)
{
	struct queue *queue = &task->origin->queue->queue;

	if (was_full)
		queue_note_full(&task->queued, task->placement.decision.node, task->refused_at);
	placer_withdraw(queue->placer, &task->placement);
	queue_add(queue, &task->queued);
}

void queues_remove(struct task *task)
{
	queue_remove(&task->origin->queue->queue, &task->queued);
}

bool queues_have_jobs(const struct node *node)
{
	return node->queue->queue.classes;
}

struct task *queues_next(struct world *world, struct node *node)
{
	struct queue *queue = &node->queue->queue;
	struct queued_job *job = node->down ? NULL : queue_next(queue, world->now_ns);

	/* The users of a node that is down take their jobs to another. */
	for (struct job_class *class = queue->classes; node->down && class; class = class->hh.next)
		job = job ?: class->jobs;
	if (!job)
		return NULL;
	queue_take(queue, job);
	return container_of(job, struct task, queued);
}

/* A list with its own copies of the users' names, since the jobs may end before it arrives. */
struct pending_message {
	struct pending_list list;
	char users[PENDING_MAX][TASK_USER_SIZE];
};

static void receive_pending(struct world *world, const struct event *event)
{
	const struct pending_message *message = event->data;
	struct ledger *ledger = &event->node->queue->ledger;
	u32 epoch = ledger->epoch;

	ledger_set_pending(ledger, event->number, message->list.jobs, message->list.count,
			   NEVER_NS);
	if (ledger->epoch == epoch)
		return;
	publish(world, event->node);
	world->ops->decide(world, event->node);
}

void queues_tell(struct world *world, struct node *node, unsigned int number)
{
	const struct peer_link *link = &node->links[number];
	struct pending_message *message;
	struct pending_list list;

	if (!reservations_list(&node->queue->queue, number, &list, NEVER_NS, world->now_ns))
		return;
	message = must(malloc(sizeof(*message)));
	message->list = list;
	for (size_t i = 0; i < list.count; i++)
		message->list.jobs[i].demand.user =
			memcpy(message->users[i], list.jobs[i].demand.user, TASK_USER_SIZE);
	/* A list that is lost would be sent again. */
	world_send(world, node, link->peer);
	world_after(world, number == PLACER_SELF ? 0 : world->delay_ns, receive_pending,
		    .node = link->peer, .number = link->ours, .data = message);
}

/* An agent does this each second after a refusal, and most of those times change nothing. */
static void review(struct world *world, const struct event *event)
{
	ledger_advance_epoch(&event->node->queue->ledger);
	publish(world, event->node);
	world->ops->decide(world, event->node);
}

void queues_prepare_offer(struct world *world, struct task *task)
{
	unsigned int number = task->placement.decision.node;

	task->offered = queue_demand_at(&task->origin->queue->queue, &task->queued, number);
	queues_tell(world, task->origin, number);
}

bool queues_admit(struct world *world, struct task *task)
{
	unsigned int origin = task->origin->links[task->placement.decision.node].ours;
	struct node_queue *own = task->exec->queue;

	if (ledger_admits(&own->ledger, &task->offered, origin, world->now_ns))
		return true;
	task->refused_at = own->ledger.epoch;
	if (own->ledger.review_ns)
		world_within(world, &own->review_ns,
			     max(own->ledger.review_ns, world->now_ns + NSEC_PER_SEC), review,
			     task->exec);
	return false;
}

void queues_claim(struct world *world, struct task *task)
{
	ledger_take(&task->exec->queue->ledger, &task->claim, &task->offered, 0, world->now_ns);
	publish(world, task->exec);
}

void queues_release(struct world *world, struct task *task)
{
	ledger_release(&task->exec->queue->ledger, &task->claim, world->now_ns);
	publish(world, task->exec);
}
