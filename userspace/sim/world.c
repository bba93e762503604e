// SPDX-License-Identifier: GPL-2.0-or-later
/* Events, messages, and a task's life on a node's CPUs. */
#include "sim/world.h"

#include <math.h>
#include <utlist.h>

#include "base/program.h"

/* A task that is lost or fails runs again after this, as with --retries and the default lease. */
#define LEASE_NS (30 * NSEC_PER_SEC)
#define FAILURE_NS (10 * NSEC_PER_MSEC)
/* In a bounded slowdown, no task counts as shorter than this many seconds. */
#define SLOWDOWN_BOUND 10

void world_schedule(struct world *world, u64 delay_ns, struct event event)
{
	struct event *copy = must(malloc(sizeof(event)));

	*copy = event;
	heap_add(delay_ns <= world->delay_ns ? &world->soon : &world->later,
		 world->now_ns + delay_ns, copy);
}

void world_within(struct world *world, u64 *timer, u64 due_ns, event_fn *fire, struct node *node)
{
	if (*timer && *timer <= due_ns)
		return;
	*timer = max(due_ns, world->now_ns);
	world_after(world, *timer - world->now_ns, fire, .node = node, .timer = timer);
}

bool world_loses(struct world *world, const struct node *from, const struct node *to)
{
	double loss = world->is_lossy ? fmax(from->machine->loss, to->machine->loss) : 0;

	return from != to && loss > 0 && erand48(world->random) < loss;
}

bool world_send(struct world *world, struct node *from, struct node *to)
{
	double cost_ns = world->scenario->cost * NSEC_PER_SEC;

	world->result->messages += from != to;
	if (from != to && cost_ns > 0) {
		processor_charge(&from->processor, cost_ns, world->now_ns);
		processor_charge(&to->processor, cost_ns, world->now_ns);
	}
	return !world_loses(world, from, to);
}

void world_submit(struct world *world, struct task *task)
{
	u32 origin = task->job->origin;

	/* Under some policies a task would fail on its origin for ever. */
	if (task->fails && task->exec == task->origin)
		origin = (task->origin - world->nodes + 1) % world->node_count;
	while (world->nodes[origin].down)
		origin = (origin + 1) % world->node_count;
	task->origin = &world->nodes[origin];
	world->ops->submit(world, task);
}

void world_resubmit(struct world *world, const struct event *event)
{
	world_submit(world, event->task);
}

static void leave(struct world *world, struct task *task, enum task_end end)
{
	task->exec->mib_taken -= task->fails ? 0 : task->job->memory_mib;
	task->ended_ns = world->now_ns;
	world->result->reruns += end == TASK_LOST;
	world->result->failures += end == TASK_FAILED;
	world->ops->task_left(world, task, end);
	if (end != TASK_DONE)
		world_after(world, LEASE_NS, world_resubmit, .task = task);
}

static event_fn finish;

static void update_node(struct world *world, struct node *node)
{
	if (node->processor.jobs.count)
		world_within(world, &node->finish_ns, node->processor.due_ns, finish, node);
	if (world->ops->node_changed)
		world->ops->node_changed(world, node);
}

static void finish(struct world *world, const struct event *event)
{
	struct processor *processor = &event->node->processor;

	while (processor->jobs.count && processor->due_ns <= world->now_ns) {
		struct task *task = processor_take(processor, world->now_ns);

		leave(world, task, task->fails ? TASK_FAILED : TASK_DONE);
	}
	update_node(world, event->node);
}

/* A task that finds too little memory is killed. Under a baseline no task fails. */
static bool will_fail(struct world *world, const struct task *task)
{
	const struct machine *machine = task->exec->machine;

	if (!world->policy->choose)
		return false;
	if (machine->memory_mib &&
	    task->exec->mib_taken + task->job->memory_mib > machine->memory_mib)
		return true;
	return machine->fails > 0 &&
	       (machine->mended == 0 || world->now_ns < to_ns(machine->mended)) &&
	       erand48(world->random) < machine->fails;
}

void world_start(struct world *world, struct task *task)
{
	world->result->transfers += task->exec != task->origin;
	task->started_ns = world->now_ns;
	task->fails = will_fail(world, task);
	task->exec->mib_taken += task->fails ? 0 : task->job->memory_mib;
	if (task->exec->down)
		leave(world, task, TASK_LOST);
	else
		processor_add(&task->exec->processor, task,
			      task->fails ? FAILURE_NS : task->job->work_ns, world->now_ns);
	update_node(world, task->exec);
}

void world_end(struct world *world, struct task *task)
{
	double wait = to_seconds(task->started_ns - 1 - task->job->at_ns);
	double run = to_seconds(task->ended_ns - task->started_ns);
	struct sim_result *result = world->result;

	result->waits += wait;
	result->max_wait = fmax(result->max_wait, wait);
	result->bounded_slowdowns += fmax(1, (wait + run) / fmax(run, SLOWDOWN_BOUND));
	result->responses[task->job - world->trace->jobs] =
		to_seconds(world->now_ns - 1 - task->job->at_ns);
	DL_DELETE(world->tasks, task);
	free(task);
}

void world_toggle_node(struct world *world, const struct event *event)
{
	struct node *node = event->node;

	node->down = !node->down;
	while (node->processor.jobs.count)
		leave(world, processor_take(&node->processor, world->now_ns), TASK_LOST);
	update_node(world, node);
}
