// SPDX-License-Identifier: GPL-2.0-or-later
/* Sets a world up, and runs its events and arrivals in order of time. */
#include <errno.h>
#include <math.h>
#include <utlist.h>

#include "base/program.h"
#include "sim/world.h"

const struct policy *simulated_policy(size_t index)
{
	static const struct policy *const baselines[] = { &policy_exact, &policy_pooled,
							  &policy_easy };

	for (size_t i = 0; policies[i]; i++)
		if (!index--)
			return policies[i];
	return index < ARRAY_SIZE(baselines) ? baselines[index] : NULL;
}

bool policy_can_simulate(const struct policy *policy, bool submits)
{
	return policy->choose || submits == (policy == &policy_easy);
}

static void arrive(struct world *world, const struct arrival *job)
{
	for (u32 i = 0; i < job->tasks; i++) {
		struct task *task = allocate(struct task);

		task->job = job;
		format_into(task->user, "%u", job->user);
		DL_APPEND(world->tasks, task);
		world_submit(world, task);
	}
}

static u64 first_due_ns(const struct heap *events)
{
	return events->count ? events->entries[0].key : ~0ULL;
}

static void free_event(struct event *event)
{
	free(event->data);
	free(event);
}

static void fire_next(struct world *world, struct heap *events)
{
	u64 due_ns = first_due_ns(events);
	struct event *event = heap_take(events);

	world->now_ns = due_ns;
	/* Skip the event if its timer has since been brought forward. */
	if (!event->timer || *event->timer == due_ns) {
		if (event->timer)
			*event->timer = 0;
		event->fire(world, event);
	}
	free_event(event);
}

/* The clock is 1 ns ahead of the trace's, so that no timer is ever due at zero. */
static void run(struct world *world)
{
	const struct arrival *job = world->trace->jobs, *end = job + world->trace->count;

	while ((job < end || world->tasks) && world->now_ns < NEVER_NS) {
		bool is_soon = first_due_ns(&world->soon) < first_due_ns(&world->later);
		struct heap *events = is_soon ? &world->soon : &world->later;

		if (job == end && !events->count) {
			world->now_ns = NEVER_NS;
		} else if (job == end || first_due_ns(events) <= job->at_ns + 1) {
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
		node->processor.cpus = machine->cpus;
		node->processor.speed = machine->speed;
		if (machine->up > 0)
			world_after(world, to_ns(machine->down), world_toggle_node, .node = node);
		if (machine->up > 0 && isfinite(machine->up))
			world_after(world, to_ns(machine->up), world_toggle_node, .node = node);
	}
}

static void world_exit(struct world *world)
{
	struct task *task, *next;

	if (world->ops->exit)
		world->ops->exit(world);
	DL_FOREACH_SAFE(world->tasks, task, next)
		free(task);
	while (world->soon.count)
		free_event(heap_take(&world->soon));
	while (world->later.count)
		free_event(heap_take(&world->later));
	heap_exit(&world->soon);
	heap_exit(&world->later);
	for (u32 i = 0; i < world->node_count; i++)
		heap_exit(&world->nodes[i].processor.jobs);
	free(world->nodes);
}

static bool fits_some_node(const struct scenario *scenario, const struct arrival *job)
{
	for (u32 node = 0; node < scenario->nodes; node++) {
		const struct machine *machine = &scenario->machines[node];

		if (job->cpus <= machine->cpus && job->memory_mib <= (machine->memory_mib ?: ~0U))
			return true;
	}
	return false;
}

static int check(const struct scenario *scenario, const struct trace *trace,
		 const struct policy *policy, struct error *why)
{
	if (policy == &policy_easy && scenario->nodes > 1)
		return error_set(why, EINVAL, "easy is for one pool of CPUs; give --nodes 1");
	for (const struct arrival *job = trace->jobs; job < trace->jobs + trace->count; job++)
		if (!fits_some_node(scenario, job))
			return error_set(
				why, E2BIG,
				"the job that arrives at %.0f s needs %u CPUs and %u MiB, which no node has; see --cpus and --memory",
				to_seconds(job->at_ns), job->cpus, job->memory_mib);
	return 0;
}

int simulate(const struct scenario *scenario, const struct trace *trace,
	     const struct policy *policy, struct sim_result *result, struct error *why)
{
	struct world world = { .scenario = scenario,
			       .trace = trace,
			       .policy = policy,
			       .ops = policy->choose	? &offer_ops :
				      scenario->submits ? &easy_ops :
							  &ideal_ops,
			       .result = result,
			       .now_ns = 1,
			       .delay_ns = to_ns(scenario->delay),
			       .node_count = scenario->nodes };

	*result = (struct sim_result){ .responses = allocate_array(double, trace->count) };
	if (check(scenario, trace, policy, why))
		return -EINVAL;
	seed_random(world.random, scenario->seed, "world");
	add_nodes(&world);
	if (world.ops->init)
		world.ops->init(&world);
	run(&world);
	world_exit(&world);
	if (world.now_ns < NEVER_NS)
		return 0;
	return error_set(why, ERANGE,
			 "under %s the jobs would take over a century; give them more nodes",
			 policy->name);
}
