// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <math.h>
#include <utlist.h>

#include "base/program.h"
#include "sim/workload.h"
#include "sim/world.h"

/* A task lost with its node runs again after this, as with --retries and the default lease. */
#define LEASE_NS (30 * NSEC_PER_SEC)

const struct policy *simulated_policy(size_t index)
{
	static const struct policy *const yardsticks[] = { &policy_exact, &policy_pooled };
	size_t count = 0;

	while (policies[count])
		count++;
	if (index < count)
		return policies[index];
	return index - count < ARRAY_SIZE(yardsticks) ? yardsticks[index - count] : NULL;
}

void world_after(struct world *world, u64 delay_ns, struct event event)
{
	struct event *copy = must(malloc(sizeof(event)));

	*copy = event;
	heap_add(delay_ns <= world->delay_ns ? &world->soon : &world->later,
		 world->now_ns + delay_ns, copy);
}

void world_within(struct world *world, u64 *timer, u64 due_ns, struct event event)
{
	if (*timer && *timer <= due_ns)
		return;
	event.timer = timer;
	*timer = max(due_ns, world->now_ns);
	world_after(world, *timer - world->now_ns, event);
}

bool world_loses(struct world *world, const struct node *from, const struct node *to)
{
	double loss = world->is_lossy ? fmax(from->machine->loss, to->machine->loss) : 0;

	return from != to && loss > 0 && erand48(world->random) < loss;
}

bool world_send(struct world *world, struct node *from, struct node *to)
{
	double cost_ns = world->scenario->cost * NSEC_PER_SEC;

	world->outcome->messages += from != to;
	if (from != to && cost_ns > 0) {
		processor_charge(&from->processor, cost_ns, world->now_ns);
		processor_charge(&to->processor, cost_ns, world->now_ns);
	}
	return !world_loses(world, from, to);
}

void world_submit(struct world *world, struct task *task)
{
	u32 origin = task->job->origin;

	while (world->nodes[origin].down)
		origin = (origin + 1) % world->node_count;
	task->origin = &world->nodes[origin];
	world->placing->submit(world, task);
}

static void rerun(struct world *world, const struct event *event)
{
	world_submit(world, event->task);
}

static void lose(struct world *world, struct task *task)
{
	world->outcome->reruns++;
	world->placing->task_left(world, task, true);
	world_after(world, LEASE_NS, (struct event){ rerun, .task = task });
}

static event_fn finish;

static void settle(struct world *world, struct node *node)
{
	if (node->processor.jobs.count)
		world_within(world, &node->finish_ns, node->processor.due_ns,
			     (struct event){ finish, node });
	world->placing->node_changed(world, node);
}

static void finish(struct world *world, const struct event *event)
{
	struct processor *processor = &event->node->processor;

	while (processor->jobs.count && processor->due_ns <= world->now_ns)
		world->placing->task_left(world, processor_take(processor, world->now_ns), false);
	settle(world, event->node);
}

void world_start(struct world *world, struct task *task)
{
	world->outcome->transfers += task->host != task->origin;
	task->started_ns = world->now_ns;
	if (task->host->down)
		lose(world, task);
	else
		processor_add(&task->host->processor, task, task->job->work_ns, world->now_ns);
	settle(world, task->host);
}

void world_end(struct world *world, struct task *task)
{
	world->outcome->responses[task->job - world->trace->jobs] =
		to_seconds(world->now_ns - 1 - task->job->at_ns);
	DL_DELETE(world->tasks, task);
	free(task);
}

static void go_down_or_up(struct world *world, const struct event *event)
{
	struct node *node = event->node;

	node->down = !node->down;
	while (node->processor.jobs.count)
		lose(world, processor_take(&node->processor, world->now_ns));
	settle(world, node);
}

static void arrive(struct world *world, const struct arrival *job)
{
	for (u32 i = 0; i < job->tasks; i++) {
		struct task *task = allocate(struct task);

		task->job = job;
		DL_APPEND(world->tasks, task);
		world_submit(world, task);
	}
}

static u64 first_due_ns(const struct heap *events)
{
	return events->count ? events->entries[0].key : ~0ULL;
}

static void fire_next(struct world *world, struct heap *events)
{
	u64 due_ns = first_due_ns(events);
	struct event *event = heap_take(events);

	world->now_ns = due_ns;
	/* Its timer may have been brought forward since. */
	if (!event->timer || *event->timer == due_ns) {
		if (event->timer)
			*event->timer = 0;
		event->fire(world, event);
	}
	free(event);
}

/* The clock is one ahead of the trace's, so that no timer is ever due at zero. */
static void run(struct world *world)
{
	const struct arrival *job = world->trace->jobs, *end = job + world->trace->count;

	while ((job < end || world->tasks) && world->now_ns < NEVER_NS) {
		struct heap *events = first_due_ns(&world->soon) < first_due_ns(&world->later) ?
					      &world->soon :
					      &world->later;

		if (job == end || first_due_ns(events) <= job->at_ns + 1) {
			fire_next(world, events);
		} else {
			world->now_ns = job->at_ns + 1;
			arrive(world, job++);
		}
	}
}

static void add_nodes(struct world *world)
{
	world->nodes = allocate_array(struct node, world->node_count);
	for (u32 i = 0; i < world->node_count; i++) {
		const struct machine *machine = &world->scenario->machines[i];
		struct node *node = &world->nodes[i];

		node->machine = machine;
		world->is_lossy |= machine->loss > 0;
		node->processor = (struct processor){ machine->cpus, machine->speed };
		if (machine->up > 0)
			world_after(world, to_ns(machine->down),
				    (struct event){ go_down_or_up, node });
		if (machine->up > 0 && isfinite(machine->up))
			world_after(world, to_ns(machine->up),
				    (struct event){ go_down_or_up, node });
	}
}

static void drop_events(struct heap *events)
{
	while (events->count)
		free(heap_take(events));
	heap_exit(events);
}

static void world_exit(struct world *world)
{
	struct task *task, *next;

	world->placing->exit(world);
	DL_FOREACH_SAFE(world->tasks, task, next)
		free(task);
	drop_events(&world->soon);
	drop_events(&world->later);
	for (u32 i = 0; i < world->node_count; i++)
		heap_exit(&world->nodes[i].processor.jobs);
	free(world->nodes);
}

int simulate(const struct scenario *scenario, const struct trace *trace,
	     const struct policy *policy, struct outcome *outcome, struct error *why)
{
	struct world world = { scenario,
			       trace,
			       policy,
			       policy->choose ? &placing_by_dealing : &placing_ideal,
			       outcome,
			       .now_ns = 1,
			       .delay_ns = to_ns(scenario->delay),
			       .node_count = scenario->nodes };

	*outcome = (struct outcome){ allocate_array(double, trace->count) };
	seed_random(world.random, scenario->seed, "world");
	add_nodes(&world);
	world.placing->init(&world);
	run(&world);
	world_exit(&world);
	if (world.now_ns < NEVER_NS)
		return 0;
	return error_set(why, ERANGE,
			 "under %s the jobs would take over a century; give them more nodes",
			 policy->name);
}
