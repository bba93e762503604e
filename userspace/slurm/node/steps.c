// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/steps.h"

#include "slurm/common/common.h"
#include "slurm/parse/hostlist.h"

struct plan {
	const struct job_nodes *nodes;
	const json_t *request;
	u32 node_count, task_count, cpus_per_task;
	/* As if no other step ran. */
	bool is_alone;
	/* For each of the job's nodes. */
	u32 *tasks;
};

static u64 free_gpus(const struct plan *plan, const struct job_node *node)
{
	return plan->is_alone ? node->gpus : node->gpus & ~node->busy_gpus;
}

static u32 room_on(const struct plan *plan, size_t index)
{
	const struct job_node *node = &plan->nodes->node[index];
	const json_t *request = plan->request;
	u32 room = (node->cpus - (plan->is_alone ? 0 : node->busy_cpus)) /
		   (plan->cpus_per_task ?: 1);
	u32 gpus = __builtin_popcountll(free_gpus(plan, node));

	if (index < count_at(request, "relative") || gpus < count_at(request, "gpus") ||
	    hostlist_has(json_object_get(request, "exclude"), node->name))
		return 0;
	if (room && flag_at(request, "overcommit"))
		room = plan->task_count;
	if (count_at(request, "gpus_per_task"))
		room = min(room, gpus / count_at(request, "gpus_per_task"));
	return min(room, count_at(request, "tasks_per_node") ?: room);
}

/* The named nodes come first, and then those with room for an even share. */
static bool choose_nodes(struct plan *plan)
{
	const json_t *named = json_object_get(plan->request, "nodelist");
	u32 share = (plan->task_count + plan->node_count - 1) / plan->node_count, chosen = 0;

	for (int pass = 0; pass < 3; pass++) {
		for (size_t i = 0; i < plan->nodes->count && chosen < plan->node_count; i++) {
			if (plan->tasks[i] || room_on(plan, i) < (pass == 1 ? share : 1) ||
			    (!pass && !hostlist_has(named, plan->nodes->node[i].name)))
				continue;
			plan->tasks[i] = 1;
			chosen++;
		}
		if (chosen < min(json_array_size(named), (size_t)plan->node_count))
			return false;
	}
	return chosen == plan->node_count;
}

static bool place(struct plan *plan)
{
	u32 left = plan->task_count - plan->node_count, before = 0;

	memset(plan->tasks, 0, plan->nodes->count * sizeof(*plan->tasks));
	if (!choose_nodes(plan))
		return false;
	while (left && left != before) {
		before = left;
		for (size_t i = 0; left && i < plan->nodes->count; i++)
			if (plan->tasks[i] && plan->tasks[i] < room_on(plan, i)) {
				plan->tasks[i]++;
				left--;
			}
	}
	return !left;
}

static json_t *take_node(const struct plan *plan, size_t index)
{
	struct job_node *node = &plan->nodes->node[index];
	const json_t *request = plan->request;
	u32 tasks = plan->tasks[index],
	    cpus = (u32)min((u64)tasks * plan->cpus_per_task,
			    (u64)node->cpus - (plan->is_alone ? 0 : node->busy_cpus));
	u32 wanted = max(count_at(request, "gpus"), tasks * count_at(request, "gpus_per_task"));
	json_t *gpus = json_array();

	for (u64 mask = free_gpus(plan, node); json_array_size(gpus) < wanted; mask &= mask - 1) {
		json_array_append_new(gpus, json_integer(__builtin_ctzll(mask)));
		node->busy_gpus |= plan->is_alone ? 0 : mask & -mask;
	}
	node->busy_cpus += plan->is_alone ? 0 : cpus;
	return json_pack("{ss si ss si si si so}", "name", node->name, "index", (int)index,
			 "holder", node->holder, "tasks", tasks, "cpus", cpus, "visible_cpus",
			 flag_at(request, "exact") ? cpus : node->cpus, "gpus", gpus);
}

/* Tasks that name no number of CPUs get the job's, unless they are too many for that. */
static bool could_place(struct plan *plan)
{
	u32 given = count_at(plan->request, "cpus_per_task");

	plan->is_alone = true;
	plan->cpus_per_task = given ?: plan->nodes->cpus_per_task;
	if (place(plan))
		return true;
	plan->cpus_per_task = given ?: 1;
	return place(plan);
}

int step_allocate(struct job_nodes *nodes, const json_t *request, json_t **layout,
		  struct error *why)
{
	struct plan plan = { .nodes = nodes,
			     .request = request,
			     .node_count = count_at(request, "nodes"),
			     .task_count = count_at(request, "tasks"),
			     .tasks = allocate_array(u32, nodes->count) };
	int err = 0;

	if (!plan.node_count || plan.task_count < plan.node_count || !could_place(&plan))
		err = error_set(
			why, EINVAL,
			"the job does not have the nodes, CPUs or GPUs for %u tasks on %u nodes",
			plan.task_count, plan.node_count);
	plan.is_alone = flag_at(request, "overlap");
	err = err ?: place(&plan) ? 0 : -EAGAIN;
	*layout = err ? NULL : json_array();
	for (size_t i = 0; !err && i < nodes->count; i++)
		if (plan.tasks[i])
			json_array_append_new(*layout, take_node(&plan, i));
	free(plan.tasks);
	return err;
}

void step_release(struct job_nodes *nodes, const json_t *request, const json_t *layout)
{
	const json_t *part, *gpu;
	size_t i, j;

	json_array_foreach(flag_at(request, "overlap") ? NULL : layout, i, part) {
		struct job_node *node = &nodes->node[count_at(part, "index")];

		node->busy_cpus -= count_at(part, "cpus");
		json_array_foreach(json_object_get(part, "gpus"), j, gpu)
			node->busy_gpus &= ~(1ULL << json_integer_value(gpu));
	}
}

void set_counts_variable(const char *name, const json_t *objects, const char *key)
{
	char text[8 * TEXT_SIZE] = "";

	for (size_t i = 0, end; i < json_array_size(objects); i = end) {
		u32 count = count_at(json_array_get(objects, i), key);

		for (end = i + 1; end < json_array_size(objects) &&
				  count_at(json_array_get(objects, end), key) == count;)
			end++;
		append_into(text, "%s%u", i ? "," : "", count);
		if (end > i + 1)
			append_into(text, "(x%zu)", end - i);
	}
	set_variable(name, "%s", text);
}

void set_names_variable(const char *name, const json_t *objects)
{
	json_t *names = json_array(), *object;
	size_t i;

	json_array_foreach(objects, i, object)
		json_array_append(names, json_object_get(object, "name"));
	set_variable(name, "%s", hostlist_compress(names));
}
