// SPDX-License-Identifier: GPL-2.0-or-later
/* What is shown of nodes, jobs and gangs. */
#include "lsctl/common/job_text.h"
#include "top/top.h"

/* The rule's descriptor, if it is one that counts tasks, so that the bars explain the states. */
const char *gauge_name(const struct top *top)
{
	const char *rule = text_at(top->status, "rule");

	return !strcmp(rule, "jobs") || !strcmp(rule, "loadavg") ? rule : "runqueue";
}

static json_t *extend_history(struct top *top, const char *node, const json_t *load)
{
	int level = load_level(json_number_value(load));
	const char *past = text_at(top->histories, node);
	json_t *history = json_sprintf("%s%c", past + (strlen(past) == HISTORY_MAX),
				       json_is_number(load) ? '0' + level : ' ');

	json_object_set(top->histories, node, history);
	return history;
}

/* Joins with blanks the strings of @array, or with @key that member of its objects. */
static json_t *join(const json_t *array, const char *key)
{
	json_t *joined = json_string(""), *each, *longer;
	size_t i;

	json_array_foreach(array, i, each) {
		longer = json_sprintf("%s%s%s", json_string_value(joined), i ? " " : "",
				      key ? text_at(each, key) : json_string_value(each));
		json_decref(joined);
		joined = longer;
	}
	return joined;
}

/* "2/4 0:ada 3:bob", or empty for a node that has no GPUs. */
static json_t *describe_gpus(const json_t *node)
{
	double all = number_at(node, "gpus");
	char text[TEXT_SIZE] = "";
	json_t *holder;
	size_t i;

	if (all && strcmp(text_at(node, "state"), "unknown") != 0)
		format_into(text, "%.0f/", all - number_at(json_object_get(node, "spare"), "gpus"));
	if (all)
		append_into(text, "%.0f", all);
	json_array_foreach(json_object_get(node, "gpu_holders"), i, holder)
		append_into(text, " %.0f:%s", number_at(holder, "gpu"), text_at(holder, "user"));
	return json_text(text);
}

static json_t *derive_node(struct top *top, const json_t *node)
{
	const char *health = text_at(node, "health");
	const json_t *load = json_object_get(node, "load");
	json_t *gauge = json_object_get(load, gauge_name(top));
	bool is_suspect = *text_at(node, "suspect");
	const char *reason = text_at(node,
				     *text_at(node, "drain_reason") ? "drain_reason" : "suspect");
	const char *state = strcmp(health, "up") ? health :
			    is_suspect		 ? "suspect" :
						   text_at(node, "state");
	const json_t *labels = json_object_get(node, "labels");
	json_t *note = *reason ? json_string(reason) : join(labels, NULL);
	json_t *derived = json_pack("{ss sO? so so so}", "state", state, "gauge", gauge, "history",
				    extend_history(top, text_at(node, "name"), gauge), "note", note,
				    "gpus", describe_gpus(node));

	if (json_is_number(json_object_get(load, "idle")))
		json_object_set_new(derived, "busy", json_real(100 - number_at(load, "idle")));
	if (json_is_number(json_object_get(load, "free_memory")))
		json_object_set_new(derived, "free",
				    json_real(number_at(load, "free_memory") * (1 << 20)));
	if (!strcmp(health, "down"))
		json_object_set_new(derived, "running", json_null());
	return derived;
}

static const struct column node_columns[] = {
	{ "NODE", "name", CELL_TEXT, 24, 64 },
	{ "STATE", "state", CELL_STATE, 11, 11, 1 },
	{ "CPUS", "cpus", CELL_COUNT, 4, 4, 7 },
	{ "JOBS", "running", CELL_COUNT, 5, 5, 3 },
	{ "ROLE", "role", CELL_TEXT, 6, 11, 6 },
	{ "GPUS", "gpus", CELL_TEXT, 10, 80, 4, .is_optional = true },
	{ "CPU%", "busy", CELL_COUNT, 5, 5, 10 },
	{ "FREE", "free", CELL_BYTES, 5, 5, 9 },
	{ " LOAD", "gauge", CELL_LOAD, 16, 36, 2 },
	{ "HISTORY", "history", CELL_HISTORY, 10, HISTORY_MAX, 5 },
	{ "NOTE", "note", CELL_TEXT, 8, 80, 8 },
	{},
};

static int ask_for_jobs(struct loadshare *handle, char **json)
{
	return loadshare_jobs(handle, NULL, NULL, false, json);
}

static json_t *derive_job(struct top *top, const json_t *job)
{
	double since = number_at(job, "started") ?: number_at(job, "submitted");
	const char *reason = text_at(job, "reason");
	char asks[TEXT_SIZE], tasks[TEXT_SIZE];
	json_t *derived;

	describe_resources(job, asks);
	describe_tasks(job, tasks);
	derived = json_pack("{sf ss ss so}", "age", fmax((double)wall_clock_ms() / 1000 - since, 0),
			    "name", has_own_name(job) ? text_at(job, "name") : "", "asks",
			    strcmp(asks, "1 CPU") ? asks : "", "note",
			    json_sprintf("%s%s%s", reason, *reason && *tasks ? "; " : "", tasks));
	/* The job has not started, or has not reported its memory yet. */
	if (!number_at(job, "peak_memory"))
		json_object_set_new(derived, "peak_memory", json_null());
	return derived;
}

static const struct column job_columns[] = {
	{ "ID", "id", CELL_TEXT, 16, 16 },
	{ "USER", "user", CELL_TEXT, 8, 32, 6 },
	{ "STATE", "state", CELL_STATE, 7, 7, 2 },
	{ "NODE", "node", CELL_TEXT, 12, 64, 3 },
	{ "FROM", "origin", CELL_TEXT, 12, 64, 11 },
	{ "TIME", "age", CELL_SECONDS, 6, 6, 7 },
	{ "CPU", "cpu_seconds", CELL_SECONDS, 6, 6, 9 },
	{ "MEM", "peak_memory", CELL_BYTES, 5, 5, 10 },
	{ "NAME", "name", CELL_TEXT, 8, 40, 4, .is_optional = true },
	{ "ASKS", "asks", CELL_TEXT, 12, 30, 8, .is_optional = true },
	{ "NOTE", "note", CELL_TEXT, 16, 80, 5, .is_optional = true },
	{ "COMMAND", "command", CELL_TEXT, 20, 300, 1 },
	{},
};

static json_t *derive_gang(struct top *top, const json_t *gang)
{
	json_t *nodes = json_object_get(gang, "nodes"), *node;
	double tasks = 0, share = 100;
	size_t i;

	json_array_foreach(nodes, i, node) {
		tasks += number_at(node, "tasks");
		/* The ranks wait for each other, so the smallest share is what counts. */
		share = fmin(share, number_at(node, "share"));
	}
	return json_pack("{sf sf so ss}", "tasks", tasks, "share",
			 flag_at(gang, "exclusive") ? 100 : share, "nodes", join(nodes, "node"),
			 "command", text_at(gang, *text_at(gang, "name") ? "name" : "command"));
}

static const struct column gang_columns[] = {
	{ "ID", "id", CELL_TEXT, 16, 16 },
	{ "USER", "user", CELL_TEXT, 8, 32, 3 },
	{ "RANKS", "ranks", CELL_COUNT, 5, 5, 2 },
	{ "TASKS", "tasks", CELL_COUNT, 6, 6, 7 },
	{ "SHARE", "share", CELL_COUNT, 6, 6, 5 },
	{ "PRIO", "priority", CELL_COUNT, 5, 5, 8 },
	{ "CYCLE", "cycle_ms", CELL_COUNT, 6, 6, 9 },
	{ "NODES", "nodes", CELL_TEXT, 12, 60, 4 },
	{ "COMMAND", "command", CELL_TEXT, 16, 300, 1 },
	{},
};

const struct view views[VIEW_COUNT] = {
	[VIEW_NODES] = { "nodes", "No nodes", node_columns, 0, loadshare_nodes, derive_node },
	[VIEW_JOBS] = { "jobs", "No jobs that you may see", job_columns, 2, ask_for_jobs,
			derive_job },
	[VIEW_GANGS] = { "gangs", "No gangs that you may see", gang_columns, 0, loadshare_gangs,
			 derive_gang },
};
