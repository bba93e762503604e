// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Carries out the placers' decisions with the agents' messages: an offer and its reply, or a
 * question and its advice; then the start, and at the end the result. Offers and questions time out
 * if no answer comes. Starts and results are resent.
 */
#include <stdlib.h>

#include "policy/suspects.h"
#include "sim/world.h"

#define REPEAT_NS NSEC_PER_SEC
/* A reply that the policy is not told of: the ledger has no room. */
#define OFFER_FULL (OFFER_UNANSWERED + 1)

static void decide(struct world *world, struct node *node);

static u64 transit_ns(const struct world *world, const struct task *task)
{
	return task->exec == task->origin ? 0 : world->delay_ns;
}

static void send_reliably(struct world *world, struct task *task, event_fn *arrive)
{
	u64 delay_ns = transit_ns(world, task);

	while (!world_send(world, task->origin, task->exec))
		delay_ns += REPEAT_NS;
	world_after(world, delay_ns, arrive, .task = task);
}

static void receive_result(struct world *world, const struct event *event)
{
	struct task *task = event->task;
	struct node *origin = task->origin;
	u64 length_ns = task->ended_ns - task->started_ns;

	placer_learn(&origin->placer, &task->placement,
		     (struct outcome){ .has_succeeded = !task->fails,
				       .length_ns = length_ns,
				       .memory = (u64)task->job->memory_mib << 20 },
		     world->now_ns);
	placer_withdraw(&origin->placer, &task->placement);
	suspects_review(&origin->placer, world->now_ns);
	if (!task->fails)
		world_end(world, task);
	if (origin->queue)
		decide(world, origin);
}

static void task_left(struct world *world, struct task *task, enum task_end end)
{
	task->exec->cpus_taken -= task->job->cpus;
	if (task->exec->queue)
		queues_release(world, task);
	views_release(world, task->origin, task->placement.decision.node);
	if (end == TASK_LOST)
		placer_withdraw(&task->origin->placer, &task->placement);
	else
		send_reliably(world, task, receive_result);
}

static void receive_start(struct world *world, const struct event *event)
{
	world_start(world, event->task);
}

static void receive_offer_reply(struct world *world, const struct event *event)
{
	struct task *task = event->task;
	struct node *origin = task->origin;
	unsigned int exec = task->placement.decision.node;

	if (event->number != OFFER_UNANSWERED && world->scenario->status_age == 0)
		views_receive(world, origin, exec, event->view);
	if (event->number == OFFER_ADMITTED && !origin->links[exec].permanent)
		peer_scan_refund(&origin->peer_scan);
	if (event->number != OFFER_FULL &&
	    placer_answer(&origin->placer, &task->placement, event->number, world->now_ns)) {
		if (origin->queue)
			queues_remove(task);
		send_reliably(world, task, receive_start);
	} else {
		/* The placer's view of the node may now differ from the node's status. */
		views_correct(world, task->exec);
		views_release(world, origin, exec);
	}
	if (event->number == OFFER_FULL)
		queues_return(task, true);
	decide(world, origin);
}

static void receive_advice(struct world *world, const struct event *event)
{
	struct task *task = event->task;
	struct node *origin = task->origin;

	views_receive(world, origin, task->placement.decision.node, event->view);
	placer_take_advice(&origin->placer, &task->placement,
			   event->node ? views_number(world, origin, event->node) : PLACER_NOWHERE);
	views_release(world, origin, task->placement.decision.node);
	decide(world, origin);
}

static void time_out(struct world *world, struct task *task, u64 waited_ns)
{
	world->result->timeouts++;
	if (task->placement.decision.kind == DECISION_OFFER && task->exec != task->origin)
		task->silent = task->placement.decision.node;
	world_after(world, DOWN_AFTER_NS - waited_ns, receive_offer_reply, .task = task,
		    .number = OFFER_UNANSWERED);
}

static unsigned int admit(struct world *world, struct task *task)
{
	struct node *exec = task->exec;
	bool is_free = exec->view.underloaded;

	if (exec->queue && !queues_admit(world, task))
		return OFFER_FULL;
	if (exec != task->origin && exec->machine->refusals > 0)
		is_free &= erand48(world->random) >= exec->machine->refusals;
	if (!is_free && !task->placement.decision.force) {
		world->result->refusals++;
		return OFFER_REFUSED;
	}
	exec->cpus_taken += task->job->cpus;
	if (exec->queue)
		queues_claim(world, task);
	views_publish(world, exec);
	return is_free ? OFFER_ADMITTED : OFFER_FORCED;
}

/* NULL for no node. */
static struct node *advise(struct world *world, struct node *node)
{
	unsigned int named = PLACER_NOWHERE;

	if (world->policy->audience == AUDIENCE_COORDINATOR)
		named = placer_advise(&node->placer);
	if (named == PLACER_NOWHERE)
		return NULL;
	views_correct(world, node->links[named].peer);
	return node->links[named].peer;
}

/* A reservation whose reply is lost would soon expire, so it is not simulated. */
static void answer(struct world *world, const struct event *event)
{
	struct task *task = event->task;
	struct event reply = { .task = task };

	if (task->exec->down || !world_send(world, task->exec, task->origin)) {
		time_out(world, task, transit_ns(world, task));
		return;
	}
	if (task->placement.decision.kind == DECISION_OFFER) {
		reply.fire = receive_offer_reply;
		reply.number = admit(world, task);
	} else {
		reply.fire = receive_advice;
		reply.node = advise(world, task->exec);
	}
	reply.view = task->exec->view;
	world_schedule(world, transit_ns(world, task), reply);
}

static void send_request(struct world *world, struct task *task)
{
	struct peer_link *link = &task->origin->links[task->placement.decision.node];

	link->holds++;
	task->exec = link->peer;
	if (task->origin->queue)
		queues_prepare_offer(world, task);
	if (world_send(world, task->origin, task->exec))
		world_after(world, transit_ns(world, task), answer, .task = task);
	else
		time_out(world, task, 0);
}

static void wake(struct world *world, const struct event *event)
{
	decide(world, event->node);
}

static void carry_out_decisions(struct world *world, struct node *node)
{
	struct placement *placement;

	while ((placement = placer_next(&node->placer, world->now_ns))) {
		struct task *task = placement->context;

		/* The users of a node that is down go to another. */
		if (node->down) {
			placer_withdraw(&node->placer, placement);
			if (node->queue)
				queues_remove(task);
			world_after(world, 0, world_resubmit, .task = task);
		} else if (placement->decision.kind == DECISION_FAIL) {
			queues_return(task, false);
		} else {
			send_request(world, task);
		}
	}
}

static void serve_queue(struct world *world, struct node *node)
{
	struct task *task;

	while ((task = queues_next(world, node))) {
		placer_submit(&node->placer, &task->placement, world->now_ns);
		carry_out_decisions(world, node);
	}
	for_each_available(number, &node->placer)
		queues_tell(world, node, number);
	if (queues_have_jobs(node))
		views_scan(world, node);
}

static void decide(struct world *world, struct node *node)
{
	carry_out_decisions(world, node);
	if (node->queue)
		serve_queue(world, node);
	if (!placer_deadline(&node->placer))
		return;
	world_within(world, &node->decide_ns, placer_deadline(&node->placer), wake, node);
	views_scan(world, node);
}

static bool suits(void *context, unsigned int node)
{
	const struct task *task = context;

	return node != task->silent && !task->origin->down;
}

/* As job_keys_from() gives them, if the jobs of a user and command differ only in some number. */
static struct job_keys keys_of(const struct arrival *job)
{
	struct job_keys keys = { .user = hash_mix(job->user + 1ULL) };

	keys.program = hash_mix(keys.user + job->command);
	keys.similar = hash_mix(keys.program + job->limit_s);
	keys.command = job->cpus > 1 ? hash_mix(keys.similar + job->cpus) : keys.similar;
	return keys;
}

static void submit(struct world *world, struct task *task)
{
	task->placement = (struct placement){ .policy = world->policy,
					      .suits = suits,
					      .context = task,
					      .user = task->user,
					      .keys = keys_of(task->job),
					      .is_unattended = true };
	task->silent = PLACER_NOWHERE;
	if (task->origin->queue)
		queues_submit(world, task);
	else
		placer_submit(&task->origin->placer, &task->placement, world->now_ns);
	decide(world, task->origin);
}

static void tell_suspicion(void *context, unsigned int number, const struct suspicion *suspicion)
{
	const struct node *node = context, *suspect = node->links[number].peer;
	struct world *world = node->world;

	for_each_available(other, &node->placer) {
		struct node *peer = node->links[other].peer;
		unsigned int theirs = views_number(world, peer, suspect);

		if (peer != node && theirs != PLACER_NOWHERE && world_send(world, context, peer))
			suspects_adopt(&peer->placer, theirs, suspicion, world->now_ns);
	}
}

static void offers_init(struct world *world)
{
	if (world->scenario->submits)
		queues_init(world);
	views_init(world);
	for (struct node *node = world->nodes; node < world->nodes + world->node_count; node++) {
		node->world = world;
		node->placer.tell = tell_suspicion;
		node->placer.context = node;
	}
}

static void offers_exit(struct world *world)
{
	if (world->scenario->submits)
		queues_exit(world);
	views_exit(world);
}

static void node_changed(struct world *world, struct node *node)
{
	if (node->down)
		placer_reconsider(&node->placer);
	views_publish(world, node);
}

const struct placement_ops offer_ops = {
	.init = offers_init,
	.submit = submit,
	.node_changed = node_changed,
	.task_left = task_left,
	.decide = decide,
	.heard = queues_hear,
	.exit = offers_exit,
};
