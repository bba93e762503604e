// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/common/nodes.h"

#include <fcntl.h>

#include "base/node_list.h"
#include "slurm/parse/hostlist.h"

#define HOST_FILE_MAX (1U << 20)

const json_t *nodes_all(void)
{
	static json_t *sorted;
	json_t *all, *node, *names, *by_name;
	char *json;
	size_t i;

	if (sorted)
		return sorted;
	all = check_json(loadshare_nodes(cluster(), &json), &json);
	names = json_array();
	by_name = json_object();
	json_array_foreach(all, i, node) {
		if (!node_takes_callers_jobs(node))
			continue;
		json_array_append(names, json_object_get(node, "name"));
		json_object_set(by_name, text_at(node, "name"), node);
	}
	hostlist_sort(names);
	sorted = json_array();
	json_array_foreach(names, i, node)
		json_array_append(sorted, json_object_get(by_name, json_string_value(node)));
	return sorted;
}

const json_t *nodes_find(const char *name)
{
	const json_t *node;
	size_t i;

	json_array_foreach(nodes_all(), i, node)
		if (!strcmp(text_at(node, "name"), name))
			return node;
	return NULL;
}

const json_t *nodes_partitions(void)
{
	static json_t *names;
	json_t *node, *label;
	size_t i, j;

	if (names)
		return names;
	names = json_array();
	json_array_foreach(nodes_all(), i, node)
		json_array_foreach(json_object_get(node, "labels"), j, label)
			if (!hostlist_has(names, json_string_value(label)) &&
			    strcmp(json_string_value(label), DEFAULT_PARTITION) != 0)
				json_array_append(names, label);
	hostlist_sort(names);
	json_array_insert_new(names, 0, json_string(DEFAULT_PARTITION));
	return names;
}

bool node_is_in(const json_t *node, const char *partition)
{
	return !strcmp(partition, DEFAULT_PARTITION) ||
	       hostlist_has(json_object_get(node, "labels"), partition);
}

static u64 amount(const json_t *resources, const char *what)
{
	return (u64)number_at(resources, what) >> (strcmp(what, "memory") ? 0 : 20);
}

u64 node_capacity(const json_t *node, const char *what)
{
	return amount(node, what);
}

u64 node_allocated(const json_t *node, const char *what)
{
	u64 capacity = node_capacity(node, what);

	return count_at(node, "running") ?
		       capacity - min(capacity, amount(json_object_get(node, "spare"), what)) :
		       0;
}

json_t *nodes_named(const struct options *options, const char *name)
{
	const char *given = option(options, name) ?: "", *list = given;
	json_t *names = json_array(), *distinct = json_array(), *node;
	struct error why;
	size_t i;

	if (strchr(given, '/') &&
	    !(list = read_all(open(given, O_RDONLY | O_CLOEXEC), HOST_FILE_MAX, &i)))
		die("--%s: cannot read %s", name, given);
	if (hostlist_expand(list, names, &why))
		die("--%s %s: %s", name, given, why.text);
	json_array_foreach(names, i, node) {
		if (!nodes_find(json_string_value(node)))
			die("--%s: there is no node '%s'; sinfo lists them", name,
			    json_string_value(node));
		if (!hostlist_has(distinct, json_string_value(node)))
			json_array_append(distinct, node);
	}
	return distinct;
}
