// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/array.h"

#include <signal.h>
#include <sys/wait.h>
#include <utlist.h>

#include "base/program.h"
#include "job/array.h"

/* So many tasks can be offered to nodes at once. */
#define WAITING_MAX 8
/* Tasks that are passed over in one turn of the loop, because they have a row already. */
#define SKIPS_MAX 512
#define RETRY_NS NSEC_PER_SEC

/* A task that has been made, and is not known to have ended. */
struct live_task {
	struct tracking tracking;
	struct job_array *array;
	u64 id;
	struct live_task *prev, *next;
};

struct job_array {
	struct origin_job *job;
	struct tracker *tracker;
	/* With the ranges. */
	Wire__Array *indices;
	/* Every task with a lower index has a row. */
	u32 next_index;
	struct live_task *live;
	u32 live_count;
	/* The ids of tasks that were last seen waiting for room, or zeros. */
	u64 waiting[WAITING_MAX];
	/* .retrack takes up the tasks whose ends could not be written. */
	struct watch advance, retrack;
};

static struct journal *journal_of(const struct job_array *array)
{
	return array->job->origin->journal;
}

/* NULL if the task has ended, or has another origin. */
static struct origin_job *find_task(const struct job_array *array, u64 id)
{
	return origin_job_find(array->job->origin, id, array->job->key.user);
}

static const struct origin_job *find_waiting(const struct job_array *array, u64 id)
{
	const struct origin_job *task = find_task(array, id);

	return task && origin_job_is_waiting(task) && !task->spec->is_held ? task : NULL;
}

/* Writes a task's end and the array's counts together. */
static int store_end(struct job_array *array, const Wire__Record *end, struct error *error)
{
	struct task_row row = { .id = end->job, .state = end->state, .status = end->status };
	struct journal_entry entry = array->job->entry;
	struct journal *journal = journal_of(array);
	Wire__Record *record = &entry.record;
	int err = journal_begin(journal, error);

	record->tasks_done += end->state == JOB_DONE;
	record->tasks_failed += end->state == JOB_FAILED;
	record->tasks_killed += end->state == JOB_KILLED;
	record->tasks_lost += end->state == JOB_LOST;
	record->cpu_us += end->cpu_us;
	record->peak_memory = max(record->peak_memory, end->peak_memory);
	err = err ?: tasks_put(journal, &row, error);
	err = err ?: tasks_put_counts(journal, &entry, error);
	err = journal_commit(journal, err, error);
	if (!err)
		array->job->entry = entry;
	watch_soon(&array->advance);
	return err;
}

static void live_task_free(struct live_task *task)
{
	tracking_stop(&task->tracking);
	DL_DELETE(task->array->live, task);
	task->array->live_count--;
	free(task);
}

static void task_ended(void *context, const Wire__Record *end)
{
	struct live_task *task = context;
	Wire__Record lost = WIRE(record, .job = task->id, .state = JOB_LOST, .status = -1);
	struct error error;

	if (store_end(task->array, end ?: &lost, &error))
		watch_within(&task->array->retrack, RETRY_NS);
	else
		live_task_free(task);
}

static void track(struct live_task *task)
{
	tracking_start(&task->tracking, task->array->tracker,
		       job_key(task->id, task->array->job->key.user), task_ended, task);
}

static void retrack(void *context)
{
	const struct job_array *array = context;

	for (struct live_task *task = array->live; task; task = task->next)
		if (!task->tracking.job)
			track(task);
}

static void add_live_task(struct job_array *array, u64 id)
{
	struct live_task *task = allocate(struct live_task);

	*task = (struct live_task){ .array = array, .id = id };
	DL_APPEND(array->live, task);
	array->live_count++;
	track(task);
}

static int add_task(struct job_array *array, u64 id, ProtobufCBinaryData command,
		    struct error *error)
{
	const struct origin_job *job = array->job;
	struct journal *journal = journal_of(array);
	Wire__JobSpec spec = *job->spec, request;
	struct journal_entry entry = {
		.record = WIRE(record, .spec = &spec, .summary = spec.summary, .detached = true,
			       .status = -1, .job = id, .user = job->entry.record.user,
			       .origin = job->entry.record.origin, .from_origin = true,
			       .retries = spec.retries,
			       .submitted_ms = job->entry.record.submitted_ms)
	};
	int err = journal_check_room(journal, error) ?: journal_begin(journal, error);

	spec.array = NULL;
	spec.is_task = true;
	spec.n_dependencies = 0;
	spec.notify = "";
	request = spec;
	request.command = command;
	err = err ?: tasks_put(journal, &(struct task_row){ id, TASK_MADE, -1 }, error);
	err = err ?: journal_insert(journal, &entry, &request.base, error);
	err = journal_commit(journal, err, error);
	if (err)
		return err;
	origin_take_entry(job->origin, &entry, &request);
	add_live_task(array, id);
	return 0;
}

static Wire__JobSpec *read_request(const struct job_array *array, struct error *error)
{
	error_set(error, EIO, "its origin cannot read it from the journal");
	return journal_request(journal_of(array), array->job->entry.serial,
			       &wire__job_spec__descriptor);
}

static int make_task(struct job_array *array, u64 id, struct error *error)
{
	Wire__JobSpec *request = read_request(array, error);
	int err = request ? add_task(array, id, request->command, error) : -EIO;

	wire__job_spec__free_unpacked(request, NULL);
	return err;
}

/* A member of .waiting that can be replaced, or NULL. */
static u64 *find_free_slot(struct job_array *array)
{
	for (size_t i = 0; i < WAITING_MAX; i++)
		if (!find_waiting(array, array->waiting[i]))
			return &array->waiting[i];
	return NULL;
}

bool array_is_at_limit(const struct origin_job *job)
{
	return job->spec->array->limit && job->array->live_count >= job->spec->array->limit;
}

static void make_tasks(struct job_array *array)
{
	struct task_row row;
	struct error error;
	u64 *slot;

	for (u32 skips = 0; !array_is_at_limit(array->job) && (slot = find_free_slot(array));) {
		u32 index = array_next(array->indices, array->next_index);
		u64 id = task_id(array->job->key.id, index);
		int found;

		if (index == ARRAY_END)
			return;
		found = tasks_find(journal_of(array), id, &row, &error);
		if (found < 0 || (!found && make_task(array, id, &error))) {
			watch_after(&array->advance, RETRY_NS);
			return;
		}
		*slot = id;
		array->next_index = index + 1;
		skips += found;
		if (skips == SKIPS_MAX) {
			watch_after(&array->advance, 0);
			return;
		}
	}
}

static bool find_unsuccessful(void *first, const struct task_row *row)
{
	if (row->state != JOB_DONE && row->state != TASK_HELD)
		*(struct task_row *)first = *row;
	return row->state == JOB_DONE || row->state == TASK_HELD;
}

/* It has the status of its first task that did not succeed. */
static void finish(struct job_array *array)
{
	struct origin_job *job = array->job;
	Wire__Record *record = &job->entry.record;
	u32 count = job->spec->array->count;
	struct task_row first = { .state = JOB_KILLED, .status = -1 };
	char why[TEXT_SIZE];
	struct error error;

	record->tasks_killed += count - array_tasks_ended(record);
	record->status = 0;
	if (record->tasks_done == count) {
		origin_job_finish(job, JOB_DONE, 0, "");
		return;
	}
	tasks_each(journal_of(array), task_id(job->key.id, 0), find_unsuccessful, &first, &error);
	record->status = first.status > 0	   ? first.status :
			 first.state == JOB_KILLED ? W_EXITCODE(0, SIGKILL) :
						     W_EXITCODE(125, 0);
	format_into(why, "%u of its %u tasks did not succeed; the first is %s",
		    count - record->tasks_done, count, job_id_format(first.id, true).text);
	if (job->entry.killing)
		origin_job_finish(job, JOB_KILLED, 0, record->note);
	else
		origin_job_finish(job,
				  record->tasks_failed || record->tasks_lost ? JOB_FAILED :
									       JOB_KILLED,
				  0, why);
}

static void advance(void *context)
{
	struct job_array *array = context;
	struct origin_job *job = array->job, *task;

	if (job->state != ORIGIN_BLOCKED || job->entry.heir)
		return;
	for (struct live_task *live = array->live; job->entry.killing && live; live = live->next) {
		task = find_task(array, live->id);
		if (task && origin_job_is_waiting(task) && !task->entry.killing)
			origin_job_kill(task, job->entry.record.note);
	}
	if (job->entry.killing ? !array->live :
				 array_tasks_ended(&job->entry.record) == job->spec->array->count)
		finish(array);
	else if (!job->entry.killing && origin_job_may_start(job))
		make_tasks(array);
}

void array_wake(struct origin_job *job)
{
	watch_soon(&job->array->advance);
}

void array_task_started(struct origin_job *job)
{
	struct error error;

	array_wake(job);
	if (job->entry.record.started_ms)
		return;
	job->entry.record.started_ms = wall_clock_ms();
	origin_job_store(job, &error);
}

const struct origin_job *array_waiting_task(const struct origin_job *job)
{
	const struct origin_job *first = NULL;

	for (size_t i = 0; i < WAITING_MAX; i++) {
		const struct origin_job *task = find_waiting(job->array, job->array->waiting[i]);

		if (task && (!first || task->key.id < first->key.id))
			first = task;
	}
	return first;
}

/* One that has another origin counts as running. */
u32 array_tasks_running(const struct origin_job *job)
{
	u32 count = 0;

	for (const struct live_task *live = job->array->live; live; live = live->next) {
		const struct origin_job *task = find_task(job->array, live->id);

		count += !task || !origin_job_is_waiting(task);
	}
	return count;
}

int array_mark_task(struct origin_job *job, u64 id, int state, struct error *error)
{
	struct job_array *array = job->array;
	struct task_row row = { .state = TASK_HELD };
	int err = tasks_find(journal_of(array), id, &row, error);

	if (err < 0 || row.state != TASK_HELD ||
	    array_next(array->indices, task_index(id)) != task_index(id))
		return min(err, 0);
	if (state == TASK_HELD)
		err = tasks_put(journal_of(array), &(struct task_row){ id, TASK_HELD, -1 }, error);
	else
		err = store_end(
			array, &(Wire__Record)WIRE(record, .job = id, .state = state, .status = -1),
			error);
	return err ?: 1;
}

int array_release_task(struct origin_job *job, u64 id, struct error *error)
{
	u64 first = id ?: task_id(job->key.id, 0),
	    last = id ?: task_id(job->key.id, TASK_INDEX_MAX);
	struct job_array *array = job->array;
	int result = id ? array_mark_task(job, id, TASK_HELD, error) : 1;

	if (result <= 0)
		return result;
	array->next_index = min(array->next_index, task_index(first));
	array_wake(job);
	return tasks_release(journal_of(array), first, last, error) ?: 1;
}

static bool restore_task(void *array, const struct task_row *row)
{
	if (row->state == TASK_MADE)
		add_live_task(array, row->id);
	return true;
}

int array_start(struct origin_job *job, struct tracker *tracker, struct error *error)
{
	struct job_array *array = allocate(struct job_array);
	Wire__JobSpec *request;
	int err = -EIO;

	*array = (struct job_array){ .job = job, .tracker = tracker };
	job->array = array;
	watch_timer(&array->advance, job->origin->cluster->loop, advance, array);
	watch_timer(&array->retrack, job->origin->cluster->loop, retrack, array);
	request = read_request(array, error);
	if (request && request->array) {
		array->indices = must(wire_copy(&request->array->base));
		/* They count towards what its user may have waiting. */
		job->command.len += array->indices->n_ranges * sizeof(*array->indices->ranges);
		err = tasks_each(journal_of(array), task_id(job->key.id, 0), restore_task, array,
				 error);
	}
	wire__job_spec__free_unpacked(request, NULL);
	if (err)
		array_stop(job);
	return err;
}

void array_stop(struct origin_job *job)
{
	struct job_array *array = job->array;
	struct live_task *task, *next;

	if (!array)
		return;
	DL_FOREACH_SAFE(array->live, task, next)
		live_task_free(task);
	watch_stop(&array->advance);
	watch_stop(&array->retrack);
	wire__array__free_unpacked(array->indices, NULL);
	free(array);
	job->array = NULL;
}
