// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/submit/size.h"

#include "base/units.h"
#include "slurm/common/nodes.h"
#include "slurm/parse/hostlist.h"

#define divide_up(a, b) (((a) + (b)-1) / (b))

void check_value(int err, const struct options *options, const char *name, const struct error *why)
{
	if (err)
		die_with(EXIT_BAD_OPTION, "--%s %.100s: %s", name, option(options, name),
			 why->text);
}

u32 read_count(const struct options *options, const char *name, u32 least)
{
	const char *value = option(options, name);
	struct error why;
	u32 count = 0;

	if (value && parse_number(value, least, COUNT_MAX, &count, &why))
		die("--%s %.100s: %s", name, value, why.text);
	return count;
}

u32 read_minutes(const struct options *options)
{
	struct error why;
	u32 minutes;

	check_value(slurm_parse_time(option(options, "time") ?: "0", &minutes, &why), options,
		    "time", &why);
	return minutes;
}

static u64 read_memory(const struct options *options, const char *name)
{
	struct error why;
	u64 mib;

	check_value(slurm_parse_memory(option(options, name) ?: "0", &mib, &why), options, name,
		    &why);
	return mib;
}

static u32 read_gpus(const struct options *options, const char *name, struct size *size)
{
	const char *value = option(options, name);
	struct gpu_request gpus = {};
	struct error why;

	if (value &&
	    (strcmp(name, "gres") ? slurm_parse_gpus : slurm_parse_gres)(value, &gpus, &why))
		die("--%s %.100s: %s", name, value, why.text);
	if (*gpus.type)
		copy_text(size->gpu_type, gpus.type);
	return gpus.count;
}

struct size size_read(const struct options *options)
{
	struct size size = { .tasks = read_count(options, "ntasks", 1),
			     .tasks_per_node = read_count(options, "ntasks-per-node", 1),
			     .tasks_per_gpu = read_count(options, "ntasks-per-gpu", 1),
			     .cpus_per_task = read_count(options, "cpus-per-task", 1),
			     .cpus_per_gpu = read_count(options, "cpus-per-gpu", 1),
			     .least_cpus = read_count(options, "mincpus", 1),
			     .memory = read_memory(options, "mem"),
			     .memory_per_cpu = read_memory(options, "mem-per-cpu"),
			     .memory_per_gpu = read_memory(options, "mem-per-gpu"),
			     .overcommits = option(options, "overcommit"),
			     .nodelist = nodes_named(options, "nodelist"),
			     .exclude = nodes_named(options, "exclude") };
	struct error why;

	size.gpus = read_gpus(options, "gpus", &size);
	size.gpus_per_task = read_gpus(options, "gpus-per-task", &size);
	size.gpus_per_node = read_gpus(options, "gres", &size);
	size.gpus_per_node = read_gpus(options, "gpus-per-node", &size) ?: size.gpus_per_node;
	if (option(options, "nodes"))
		check_value(slurm_parse_range(option(options, "nodes"), &size.least_nodes,
					      &size.most_nodes, &why),
			    options, "nodes", &why);
	return size;
}

static u64 count_tasks(const struct size *size, u64 nodes)
{
	u64 gpus = size->gpus ?: size->gpus_per_node * nodes;

	if (size->tasks || size->tasks_per_node)
		return size->tasks ?: size->tasks_per_node * nodes;
	if (size->gpus_per_task)
		return max(gpus / size->gpus_per_task, nodes);
	return max(gpus * size->tasks_per_gpu, nodes);
}

/* The most that one node has. */
static u64 share_of(u64 total, u32 nodes)
{
	return divide_up(total, nodes ?: 1);
}

static struct shape shape_on(const struct size *size, u32 nodes)
{
	u64 tasks = min(count_tasks(size, nodes), (u64)COUNT_MAX), each = share_of(tasks, nodes);
	struct shape shape = { .nodes = nodes, .tasks = tasks };

	shape.gpus = max(each * size->gpus_per_task, (u64)size->gpus_per_node);
	shape.gpus = max(shape.gpus, share_of(size->gpus, nodes));
	shape.cpus = (size->overcommits ? 1 : each) * (size->cpus_per_task ?: 1);
	shape.cpus = max(shape.cpus, shape.gpus * size->cpus_per_gpu);
	shape.cpus = max(shape.cpus, (u64)size->least_cpus);
	shape.memory = size->memory + size->memory_per_cpu * shape.cpus +
		       size->memory_per_gpu * shape.gpus;
	return shape;
}

static bool fits(const struct size *size, struct shape shape, const json_t *nodes)
{
	size_t count = 0, named = 0, i;
	const json_t *node;

	json_array_foreach(nodes, i, node) {
		if (!nodes_find(text_at(node, "name")) ||
		    node_capacity(node, "cpus") < shape.cpus ||
		    node_capacity(node, "gpus") < shape.gpus ||
		    node_capacity(node, "memory") < shape.memory)
			continue;
		count++;
		named += hostlist_has(size->nodelist, text_at(node, "name"));
	}
	return count >= shape.nodes && named == json_array_size(size->nodelist);
}

struct shape size_fit(const struct size *size, const json_t *nodes)
{
	u32 least = max(size->least_nodes ?: 1, (u32)json_array_size(size->nodelist));
	u32 most = size->most_nodes ?: max(least, size->tasks ?: size->gpus);
	struct shape shape;

	if (size->tasks && size->tasks_per_node)
		least = max(least, divide_up(size->tasks, size->tasks_per_node));
	if (least > most)
		die("--nodes is too small for --nodelist, or for --ntasks and --ntasks-per-node");
	if (size->tasks && size->tasks < least) {
		say("warning: each node needs a task, so the number of nodes is %u and not %u",
		    size->tasks, least);
		least = size->tasks;
	}
	most = min(most, size->tasks ?: most);
	for (u32 count = least; count <= min(most, (u32)json_array_size(nodes)); count++)
		if (fits(size, shape_on(size, count), nodes))
			return shape_on(size, count);
	shape = shape_on(size, least);
	die("too few of the nodes that the job may use are large enough: it needs %u with CPUs=%llu, GPUs=%llu and memory=%lluM; see 'sinfo -Nl'",
	    shape.nodes, shape.cpus, shape.gpus, shape.memory);
}

static bool is_typed(const struct options *options, const char *name)
{
	return option_source(options, name) == FROM_COMMAND_LINE;
}

/* The job's own variables give the defaults. But a step that names no GPUs sees them all. */
json_t *size_of_step(const struct options *options, u32 job_nodes)
{
	struct size size = size_read(options);
	u32 named = json_array_size(size.nodelist);
	u32 nodes = named && !is_typed(options, "nodes") ?
			    named :
			    min(size.most_nodes ?: job_nodes, job_nodes);
	u32 gpus;

	nodes = max(nodes, is_typed(options, "nodes") ? size.least_nodes : 0);
	nodes = min(nodes, size.tasks ?: nodes);
	if (size.tasks > (u64)size.tasks_per_node * nodes && size.tasks_per_node) {
		if (is_typed(options, "ntasks-per-node"))
			say("warning: ignoring --ntasks-per-node, which is too small for %u tasks on %u nodes",
			    size.tasks, nodes);
		size.tasks_per_node = 0;
	}
	gpus = is_typed(options, "gres") || is_typed(options, "gpus-per-node") ?
		       size.gpus_per_node :
	       is_typed(options, "gpus") ? share_of(size.gpus, nodes) :
					   0;
	return json_pack("{si sI si si si si si so so sb}", "nodes", nodes, "tasks",
			 (json_int_t)min(count_tasks(&size, nodes), (u64)COUNT_MAX),
			 "tasks_per_node", size.tasks_per_node, "cpus_per_task", size.cpus_per_task,
			 "gpus", gpus, "gpus_per_task", size.gpus_per_task, "relative",
			 read_count(options, "relative", 0), "nodelist", size.nodelist, "exclude",
			 size.exclude, "overcommit", size.overcommits);
}
