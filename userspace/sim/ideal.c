// SPDX-License-Identifier: GPL-2.0-or-later
/* The two baselines. Each starts a task where it runs fastest, "pooled" only on an idle CPU. */
#include <math.h>

#include "base/program.h"
#include "sim/world.h"

const struct policy policy_pooled = { .name = "pooled" }, policy_exact = { .name = "exact" };

/* Among equal nodes, takes the first from the origin on. Returns false if none can take @task. */
static bool choose_node(struct world *world, struct task *task)
{
	u32 node = task->origin - world->nodes, best = node;

	for (u32 left = world->node_count; --left;) {
		node = node + 1 < world->node_count ? node + 1 : 0;
		if (world->slowness[node] < world->slowness[best])
			best = node;
	}
	task->exec = &world->nodes[best];
	return isfinite(world->slowness[best]);
}

static void serve(struct world *world, const struct event *event)
{
	while (world->waiting.count && choose_node(world, world->waiting.entries[0].item))
		world_start(world, heap_take(&world->waiting));
}

static void submit(struct world *world, struct task *task)
{
	heap_add(&world->waiting, task->job->at_ns, task);
	serve(world, NULL);
}

static void node_changed(struct world *world, struct node *node)
{
	const struct processor *processor = &node->processor;
	double sharing = fmax(1, ((double)processor->jobs.count + 1) / processor->cpus);
	bool is_closed = node->down || (sharing > 1 && world->policy == &policy_pooled);

	world->slowness[node - world->nodes] = is_closed ? INFINITY : sharing / processor->speed;
	if (!is_closed && world->waiting.count)
		world_after(world, 0, serve);
}

static void task_left(struct world *world, struct task *task, enum task_end end)
{
	if (end == TASK_DONE)
		world_end(world, task);
}

static void ideal_init(struct world *world)
{
	world->slowness = allocate_array(double, world->node_count);
	for (u32 i = 0; i < world->node_count; i++)
		node_changed(world, &world->nodes[i]);
}

static void ideal_exit(struct world *world)
{
	heap_exit(&world->waiting);
	free(world->slowness);
}

const struct placement_ops ideal_ops = {
	.init = ideal_init,
	.submit = submit,
	.node_changed = node_changed,
	.task_left = task_left,
	.exit = ideal_exit,
};
