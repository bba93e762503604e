// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "base/node_list.h"
#include "batch/planner.h"
#include "batch/tasks.h"
#include "plan/problem.h"

static u64 fit(const json_t *node, const char *key, u64 need)
{
	return need ? (u64)number_at(node, key) / need : ~0ULL;
}

static u32 count_slots(const struct batch *batch, const json_t *node)
{
	const Wire__Resources *resources = &batch->job->resources;
	const char *wanted = batch->job->constraints.node;
	u64 slots = min(fit(node, "cpus", resources->cpus), batch->waiting_count);

	if (strcmp(text_at(node, "health"), "up") != 0 || !node_takes_callers_jobs(node) ||
	    (wanted && strcmp(text_at(node, "name"), wanted) != 0))
		return 0;
	slots = min(slots, fit(node, "memory", resources->memory));
	return min(slots, fit(node, "gpus", resources->gpus));
}

static int find_nodes(struct estimates *estimates, struct batch *batch)
{
	const struct loadshare_job *job = batch->job;
	json_t *nodes, *node;
	size_t i, total = 0;
	char *json;
	int err = loadshare_select_nodes(job->handle, job->constraints.requirement,
					 job->constraints.order, &json);

	if (err)
		return error_set(&batch->error, -err, "%s", loadshare_error(job->handle));
	nodes = json_loads(json, 0, NULL);
	estimates->slots = allocate_array(u32, json_array_size(nodes));
	json_array_foreach(nodes, i, node) {
		u32 slots = count_slots(batch, node);

		if (slots)
			estimates->slots[names_add(&estimates->nodes, text_at(node, "name"))] =
				slots;
		total += slots;
	}
	json_decref(nodes);
	free(json);
	if (!total)
		return error_set(&batch->error, EHOSTUNREACH,
				 "no node that is up takes such jobs; see 'lsctl nodes'");
	return problem_check_size(batch->waiting_count, estimates->nodes.count, total, 0,
				  &batch->error);
}

static void init_problem(struct estimates *estimates, struct batch *batch)
{
	u32 *widths = allocate_array(u32, batch->waiting_count), count = 0;
	struct line *line;

	DL_FOREACH(batch->waiting, line)
		widths[line->task = count++] = line->width;
	problem_init(&estimates->problem, count, widths, estimates->nodes.count, estimates->slots);
	free(widths);
}

static int recall(struct estimates *estimates, struct batch *batch)
{
	u64 *hashes = allocate_array(u64, batch->waiting_count);
	struct problem *problem = &estimates->problem, past;
	struct line *line;
	int err;

	init_problem(estimates, batch);
	DL_FOREACH(batch->waiting, line)
		hashes[line->task] = line->hash;
	problem_init(&past, problem->task_count, NULL, problem->node_count + 1, NULL);
	err = learning_recall(&batch->learning, hashes, &estimates->nodes, &past);
	estimates->known = problem_guess_times(&past);
	for (u32 task = 0; task < problem->task_count; task++)
		memcpy(problem_time(problem, task, 0), problem_time(&past, task, 0),
		       problem->node_count * sizeof(*problem->times));
	problem_exit(&past);
	free(hashes);
	if (err)
		return error_set(&batch->error, -err, "%s", loadshare_error(batch->job->handle));
	return 0;
}

/* Matches the line's text or else its number. CSV fields have no blanks round them. */
static u32 find_task(const struct tasks *tasks, const struct line *line)
{
	char *text = must(strdup(line->text + strspn(line->text, " \t"))), number[24];
	u32 task;

	for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
		text[--length] = '\0';
	task = names_find(&tasks->task_names, text);
	free(text);
	format_into(number, "%llu", line->number);
	return task == NO_NAME ? names_find(&tasks->task_names, number) : task;
}

static int take_widths(struct batch *batch, const struct tasks *tasks, const char *path)
{
	struct line *line;
	size_t wide = 0;

	DL_FOREACH(batch->waiting, line) {
		u32 task = find_task(tasks, line);

		if (task == NO_NAME)
			return error_set(
				&batch->error, ENOENT,
				"%s:%llu: %s has no times for this line; a task there is a line's number or its text",
				batch->input.name, line->number, path);
		line->width = tasks->problem.tasks[task].width;
		wide += line->width > 1;
	}
	return problem_check_size(0, 0, 0, wide, &batch->error);
}

static int take_times(struct estimates *estimates, struct batch *batch, const struct tasks *tasks,
		      const char *path)
{
	struct problem *problem = &estimates->problem;
	u32 *numbers = allocate_array(u32, tasks->problem.task_count);
	struct line *line;
	int err = 0;

	init_problem(estimates, batch);
	memset(numbers, 0xff, tasks->problem.task_count * sizeof(*numbers));
	for (line = batch->waiting; line && !err; line = line->next) {
		u32 task = find_task(tasks, line);

		numbers[task] = line->task;
		for (u32 node = 0; node < problem->node_count; node++) {
			u32 given = names_find(&tasks->node_names, estimates->nodes.texts[node]);

			if (given != NO_NAME)
				*problem_time(problem, line->task,
					      node) = *problem_time(&tasks->problem, task, given);
		}
		if (problem_choices(problem, line->task) < line->width)
			err = error_set(
				&batch->error, ENOENT,
				"%s:%llu: this line needs %u of the nodes that %s has for it, and %u can take it; see 'lsctl nodes'",
				batch->input.name, line->number, line->width, path,
				problem_choices(problem, line->task));
	}
	problem_copy_edges(problem, &tasks->problem, numbers);
	estimates->known = problem->task_count;
	free(numbers);
	return err;
}

int estimates_gather(struct estimates *estimates, struct batch *batch, const char *path,
		     const char *edges_path)
{
	struct tasks tasks;
	int err;

	*estimates = (struct estimates){};
	err = find_nodes(estimates, batch);
	if (err || !path)
		return err ?: recall(estimates, batch);
	err = tasks_read(&tasks, path, edges_path, &batch->error) ? -EIO : 0;
	err = err ?: take_widths(batch, &tasks, path);
	err = err ?: take_times(estimates, batch, &tasks, path);
	tasks_exit(&tasks);
	return err;
}

void estimates_exit(struct estimates *estimates)
{
	problem_exit(&estimates->problem);
	names_exit(&estimates->nodes);
	free(estimates->slots);
}
