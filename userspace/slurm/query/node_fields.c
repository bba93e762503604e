// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/query/node_fields.h"

#include <ctype.h>

#include "base/words.h"
#include "slurm/parse/hostlist.h"

#define GROUP ((const struct node_group *)row)
#define NODE json_array_get(GROUP->nodes, 0)

/* No node here is ever in one of these. */
#define OTHER_STATES                                                                                       \
	"cloud comp completing fail failing future futr maint no_respond npc perfctrs planned power_down " \
	"powered_down powering_down powering_up reboot_issued reboot_requested reserved resv unk unknown"

static const struct {
	/* For sinfo's %t and %T, for scontrol, and one more for --states. */
	const char *code, *name, *flags, *alias;
} states[] = {
	[NODE_DOWN] = { "down*", "down*", "DOWN+NOT_RESPONDING", "down" },
	[NODE_DRAINING] = { "drng", "draining", "MIXED+DRAIN", "drain" },
	[NODE_DRAINED] = { "drain", "drained", "IDLE+DRAIN", "drain" },
	[NODE_MIXED] = { "mix", "mixed", "MIXED", "all" },
	[NODE_ALLOCATED] = { "alloc", "allocated", "ALLOCATED", "all" },
	[NODE_IDLE] = { "idle", "idle", "IDLE", "all" },
};

enum node_state node_state(const json_t *node)
{
	const char *health = text_at(node, "health");

	if (!strcmp(health, "down"))
		return NODE_DOWN;
	if (!strcmp(health, "draining"))
		return count_at(node, "running") ? NODE_DRAINING : NODE_DRAINED;
	if (!count_at(node, "running"))
		return NODE_IDLE;
	return node_allocated(node, "cpus") < node_capacity(node, "cpus") ? NODE_MIXED :
									    NODE_ALLOCATED;
}

u32 node_states_parse(const char *list)
{
	char word[PATH_MAX];
	u32 all = 0;

	while (next_word(&list, word)) {
		u32 bits = 0;

		for (char *byte = word; *byte; byte++)
			*byte = (char)tolower((u8)*byte);
		for (size_t i = 0; i < ARRAY_SIZE(states); i++)
			if (has_word(brief_text("all %s %s %s", states[i].code, states[i].name,
						states[i].alias),
				     word))
				bits |= BIT(i);
		if (!bits && !has_word(OTHER_STATES, word))
			die("there is no state %s", word);
		all |= bits;
	}
	return all;
}

SHOW(state)
{
	enum node_state which = node_state(NODE);

	return !argument	? states[which].name :
	       *argument == 'c' ? states[which].code :
				  states[which].flags;
}

static bool is_default(const void *row)
{
	return !strcmp(GROUP->partition, DEFAULT_PARTITION);
}

/* The argument marks the default one. */
SHOW(partition)
{
	return brief_text("%s%s", GROUP->partition, is_default(row) ? argument : "");
}

SHOW(default_flag)
{
	return is_default(row) ? "YES" : "NO";
}

SHOW(name)
{
	return text_at(NODE, argument);
}

SHOW(capacity)
{
	return brief_text("%llu", node_capacity(NODE, argument));
}

SHOW(allocated)
{
	return brief_text("%llu", node_allocated(NODE, argument));
}

SHOW(layout)
{
	return brief_text("%llu:1:1", node_capacity(NODE, "cpus"));
}

SHOW(gres)
{
	u64 gpus = argument ? node_allocated(NODE, "gpus") : node_capacity(NODE, "gpus");

	return node_capacity(NODE, "gpus") ? brief_text("gpu:%llu", gpus) : NULL;
}

SHOW(tres)
{
	u64 (*amount)(const json_t *, const char *) = argument ? node_allocated : node_capacity;

	if (!amount(NODE, "cpus"))
		return "";
	return brief_text("cpu=%llu,mem=%lluM%s%s", amount(NODE, "cpus"), amount(NODE, "memory"),
			  argument ? "" : brief_text(",billing=%llu", amount(NODE, "cpus")),
			  amount(NODE, "gpus") ?
				  brief_text(",gres/gpu=%llu", amount(NODE, "gpus")) :
				  "");
}

/* The argument is to go first. */
SHOW(labels)
{
	char text[TEXT_SIZE];
	const json_t *label;
	size_t i;

	copy_text(text, argument);
	json_array_foreach(json_object_get(NODE, "labels"), i, label)
		append_into(text, "%s%s", *text ? "," : "", json_string_value(label));
	return *text ? brief_text("%s", text) : NULL;
}

SHOW(load)
{
	const json_t *value = json_object_get(json_object_get(NODE, "load"), argument);

	return json_is_number(value) ? brief_text("%.*f", strcmp(argument, "loadavg") ? 0 : 2,
						  json_number_value(value)) :
				       "N/A";
}

SHOW(reason)
{
	if (node_state(NODE) == NODE_DOWN)
		return "Not responding";
	return *text_at(NODE, "drain_reason") ? text_at(NODE, "drain_reason") : "none";
}

SHOW(node_list)
{
	json_t *names = json_array(), *node;
	size_t i;

	json_array_foreach(GROUP->nodes, i, node)
		json_array_append(names, json_object_get(node, "name"));
	hostlist_sort(names);
	return hostlist_compress(names);
}

/* The argument has "c" to count CPUs, and a letter for each of: allocated, idle, other and total.
 */
SHOW(totals)
{
	u64 busy = 0, idle = 0, total = 0;
	char text[TEXT_SIZE] = "";
	const json_t *node;
	size_t i;

	json_array_foreach(GROUP->nodes, i, node) {
		u64 size = strchr(argument, 'c') ? node_capacity(node, "cpus") : 1;
		u64 used = strchr(argument, 'c') ? node_allocated(node, "cpus") :
						   count_at(node, "running") != 0;

		busy += used;
		idle += node_state(node) >= NODE_MIXED ? size - used : 0;
		total += size;
	}
	for (const char *what = argument + (*argument == 'c'); *what; what++)
		append_into(text, "%s%llu", *text ? "/" : "",
			    *what == 'a' ? busy :
			    *what == 'i' ? idle :
			    *what == 'o' ? total - busy - idle :
					   total);
	return brief_text("%s", text);
}

bool node_field_is_total(const struct field *field)
{
	return field->show == totals || field->show == node_list;
}

const struct field node_fields[] = {
	{ 'a', "Available", "AVAIL", NULL, "up" },
	{ 'A', "NodeAI", "NODES(A/I)", totals, "ai" },
	{ 'b', "features_act", "ACTIVE_FEATURES", labels, "" },
	{ 'c', "CPUs", "CPUS", capacity, "cpus" },
	{ 'C', "CPUsState", "CPUS(A/I/O/T)", totals, "caiot" },
	{ 'd', "Disk", "TMP_DISK", NULL, "0" },
	{ 'D', "Nodes", "NODES", totals, "t" },
	{ 'e', "FreeMem", "FREE_MEM", load, "free_memory" },
	{ 'E', "Reason", "REASON", reason },
	{ 'f', "Features", "AVAIL_FEATURES", labels, "" },
	{ 'F', "NodeAIOT", "NODES(A/I/O/T)", totals, "aiot" },
	{ 'g', "Groups", "GROUPS", NULL, "all" },
	{ 'G', "Gres", "GRES", gres },
	{ 'h', "OverSubscribe", "OVERSUBSCRIBE", NULL, "NO" },
	{ 'H', "TimeStamp", "TIMESTAMP", NULL, "Unknown" },
	{ 'l', "Time", "TIMELIMIT", NULL, "infinite" },
	{ 'L', "DefaultTime", "DEFAULTTIME", NULL, "n/a" },
	{ 'm', "Memory", "MEMORY", capacity, "memory" },
	{ 'n', "NodeHost", "HOSTNAMES", name, "name" },
	{ 'N', "NodeList", "NODELIST", node_list },
	{ 'o', "NodeAddr", "NODE_ADDR", name, "name" },
	{ 'O', "CPUsLoad", "CPU_LOAD", load, "loadavg" },
	{ 'p', "PriorityTier", "PRIO_TIER", NULL, "1" },
	{ 'P', "Partition", "PARTITION", partition, "*" },
	{ 'r', "Root", "ROOT", NULL, "no" },
	{ 'R', "PartitionName", "PARTITION", partition, "" },
	{ 's', "Size", "JOB_SIZE", NULL, "1-infinite" },
	{ 't', "StateCompact", "STATE", state, "code" },
	{ 'T', "StateLong", "STATE", state },
	{ 'u', "User", "USER", NULL, "Unknown" },
	{ 'v', "Version", "VERSION", NULL, SLURM_VERSION },
	{ 'V', "Cluster", "CLUSTER", NULL, CLUSTER_NAME },
	{ 'w', "Weight", "WEIGHT", NULL, "1" },
	{ 'X', "Sockets", "SOCKETS", capacity, "cpus" },
	{ 'Y', "Cores", "CORES", NULL, "1" },
	{ 'z', "SocketCoreThread", "S:C:T", layout },
	{ 'Z', "Threads", "THREADS", NULL, "1" },
	{ 0, "AllocMem", "ALLOCMEM", allocated, "memory" },
	{ 0, "GresUsed", "GRES_USED", gres, "used" },
	{ 0, "AllocatedCPUs", NULL, allocated, "cpus" },
	{ 0, "AllocatedTRES", NULL, tres, "used" },
	{ 0, "Arch", NULL, name, "arch" },
	{ 0, "Default", NULL, default_flag },
	{ 0, "Partitions", NULL, labels, DEFAULT_PARTITION },
	{ 0, "StateFlags", NULL, state, "flags" },
	{ 0, "TotalCPUs", NULL, totals, "ct" },
	{ 0, "TRES", NULL, tres },
	{},
};
