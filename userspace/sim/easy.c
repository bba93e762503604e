// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The baseline for --submit: EASY backfill (Lifka, 1995) on one node. Jobs start in order of
 * arrival, and one may pass the first if its time limit shows that it will not delay that one. It
 * shares no code with the queue that it is compared with.
 */
#include <utlist.h>

#include "base/program.h"
#include "sim/world.h"

const struct policy policy_easy = { .name = "easy" };

static u64 limit_ns(const struct task *task)
{
	return task->job->limit_s ? task->job->limit_s * NSEC_PER_SEC : task->job->work_ns;
}

/* When @first can start at the latest, and how many CPUs it will leave then. */
static u64 reserve(const struct node *node, const struct task *first, u32 *extra)
{
	const struct heap *running = &node->processor.jobs;
	u32 spare = node->machine->cpus - node->cpus_taken;
	struct heap ends = {};
	u64 at_ns = 0;

	for (size_t i = 0; i < running->count; i++) {
		struct task *task = running->entries[i].item;

		heap_add(&ends, task->started_ns + limit_ns(task), task);
	}
	while (ends.count && spare < first->job->cpus) {
		at_ns = ends.entries[0].key;
		spare += ((struct task *)heap_take(&ends))->job->cpus;
	}
	heap_exit(&ends);
	*extra = spare - first->job->cpus;
	return at_ns;
}

static void serve(struct world *world, const struct event *event)
{
	struct node *node = world->nodes;
	struct task *task, *next;
	u64 reserved_ns = 0;
	u32 extra = 0;

	DL_FOREACH_SAFE2(world->first_come, task, next, later) {
		u32 cpus = task->job->cpus;
		bool fits = node->cpus_taken + cpus <= node->machine->cpus;
		bool ends_before = !reserved_ns || world->now_ns + limit_ns(task) <= reserved_ns;

		if (!fits && !reserved_ns)
			reserved_ns = reserve(node, task, &extra);
		if (!fits || (!ends_before && cpus > extra))
			continue;
		extra -= ends_before ? 0 : cpus;
		DL_DELETE2(world->first_come, task, earlier, later);
		task->exec = node;
		node->cpus_taken += cpus;
		world_start(world, task);
	}
}

static void submit(struct world *world, struct task *task)
{
	DL_APPEND2(world->first_come, task, earlier, later);
	serve(world, NULL);
}

static void task_left(struct world *world, struct task *task, enum task_end end)
{
	task->exec->cpus_taken -= task->job->cpus;
	world_end(world, task);
	world_after(world, 0, serve);
}

const struct placement_ops easy_ops = { .submit = submit, .task_left = task_left };
