// SPDX-License-Identifier: LGPL-2.1-or-later
/* Kills, signals, holds, reorders and requeues jobs. agent/admin/control.c is the other end. */
#include <errno.h>
#include <stdlib.h>

#include "lib/control/selection.h"

/* In one request. */
#define IDS_MAX 256

#define ACTION(name) WIRE__CONTROL_ARGS__ACTION__##name

struct control {
	struct loadshare *handle;
	struct selection selection;
	Wire__ControlArgs args;
	/* Sets, as objects: the ids of the changed jobs; the nodes that are down; those of 0.1.0.
	 */
	json_t *changed, *missed, *released;
};

static void note_changed(struct control *control, u64 id, bool is_task)
{
	json_object_set_new(control->changed, job_id_format(id, is_task).text, json_true());
}

static int take_answer(void *context, const Wire__Answer *answer)
{
	struct control *control = context;

	for (size_t i = 0; i < answer->n_jobs; i++)
		note_changed(control, answer->jobs[i], false);
	for (size_t i = 0; i < answer->n_tasks; i++)
		note_changed(control, answer->tasks[i], true);
	if (answer->error != EHOSTDOWN && answer->error != EOPNOTSUPP)
		return answer_error(control->handle, answer);
	json_object_set_new(answer->error == EHOSTDOWN ? control->missed : control->released,
			    answer->node, json_true());
	return 0;
}

static int tell_all(struct control *control, Wire__ControlArgs__Action action)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__CONTROL, .everywhere = true);
	const struct selection *selection = &control->selection;
	size_t done = 0;
	int err;

	control->args.action = action;
	do {
		control->args.jobs = selection->ids + done;
		control->args.n_jobs = min(selection->count - done, (size_t)IDS_MAX);
		done += control->args.n_jobs;
		err = session_ask_pages(control->handle, &query, &control->args, take_answer,
					control);
	} while (!err && done < selection->count);
	return err;
}

/* Release 0.1.0 kills one job at a time, or all of one user's. */
static int kill_one(struct control *control, const char *node, u64 id)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__KILL, .node = (char *)node);
	Wire__JobSelector args = WIRE(job_selector, .job = id, .user = control->selection.user);

	return session_ask(control->handle, &query, &args, take_answer, control);
}

/* Such a node would list everyone's jobs to an administrator. */
static int find_caller(struct loadshare *handle, char user[USER_NAME_SIZE])
{
	char *json;
	int err = loadshare_status(handle, &json);
	json_t *status = err ? NULL : json_loads(json, 0, NULL);

	snprintf(user, USER_NAME_SIZE, "%s", text_at(status, "caller"));
	json_decref(status);
	if (!err)
		free(json);
	return err;
}

static int kill_listed(struct control *control, const struct records *records,
		       Wire__Record__State state)
{
	const struct selection *selection = &control->selection;
	const char *node;
	json_t *value;
	int err = 0;

	for (size_t i = 0; !err && i < records->count; i++) {
		const Wire__Record *record = records->record[i];

		if (record->state != state || !selection_matches(selection, record) ||
		    (selection->count && !selection_names(selection, record)))
			continue;
		json_object_foreach(control->released, node, value)
			if (!strcmp(node, record->origin) || !strcmp(node, record->node))
				err = err ?: kill_one(control, node, record->job);
	}
	return err;
}

/* Waiting jobs go first, since such a node cannot pause them. */
static int kill_on_released_nodes(struct control *control)
{
	const struct selection *selection = &control->selection;
	struct records records = { .handle = control->handle };
	char user[USER_NAME_SIZE];
	const char *node;
	json_t *value;
	int err = 0;

	if (selection->count <= 1 && !*selection->name && !selection->states) {
		json_object_foreach(control->released, node, value)
			err = err ?: kill_one(control, node, selection->ids[0]);
		return err;
	}
	copy_text(user, selection->user);
	if (!*user && !selection->count)
		err = find_caller(control->handle, user);
	err = err   ?:
		      records_gather(&records, control->handle, NULL,
				     (Wire__JobSelector)WIRE(job_selector, .user = user));
	err = err ?: kill_listed(control, &records, JOB_QUEUED);
	err = err ?: kill_listed(control, &records, JOB_RUNNING);
	records_exit(&records);
	return err;
}

/* Says why the request did nothing to a job that it names. */
static int explain_unchanged(const struct control *control, const Wire__Record *record)
{
	bool is_signal = control->args.action == ACTION(SIGNAL),
	     is_kill = control->args.action == ACTION(KILL);
	bool needs_running = is_signal || control->args.action == ACTION(REQUEUE);
	bool needs_waiting = !needs_running && !is_kill;
	const char *node = needs_running ? record->node : record->origin;
	struct error *error = &control->handle->error;

	if (!selection_matches(&control->selection, record) ||
	    (is_kill && job_is_terminal(record->state)))
		return 0;
	if (job_is_terminal(record->state))
		return error_set(error, EALREADY, "the job %s has ended", record_id(record));
	if (needs_running && record->state == JOB_QUEUED)
		return error_set(error, EBUSY, "the job %s has not started", record_id(record));
	if (!is_signal && !is_kill && !record->detached)
		return error_set(error, EBUSY, "the job %s was not submitted", record_id(record));
	if (needs_waiting && record->state == JOB_RUNNING && !spec_is_array(record->spec))
		return error_set(error, EBUSY, "the job %s has started", record_id(record));
	if (json_object_get(control->released, node))
		return error_set(error, EOPNOTSUPP,
				 "the job %s is on %s, which has an older loadshare; upgrade it",
				 record_id(record), node);
	if (is_signal && !json_object_get(control->missed, node))
		return error_set(
			error, EOPNOTSUPP,
			"the job %s has no process yet, or was started by an older loadshare",
			record_id(record));
	if (control->args.action == ACTION(PRIORITY) && spec_is_task(record->spec))
		return error_set(error, EINVAL, "%s is a task; give the priority to its array",
				 record_id(record));
	return error_set(error, EAGAIN,
			 "the job %s is moving between nodes, or its node is down; try again",
			 record_id(record));
}

static bool has_changed(const struct control *control, u64 id)
{
	return json_object_get(control->changed, job_id_format(id, false).text) ||
	       json_object_get(control->changed, job_id_format(id, true).text) ||
	       json_object_get(control->changed, job_id_format(task_array(id), false).text);
}

/* While a node is down each id is looked up, since an array may be there and its tasks here. */
static int check_unchanged(const struct control *control)
{
	struct records records;
	int err = 0;

	for (size_t i = 0; !err && i < control->selection.count; i++) {
		u64 id = control->selection.ids[i];
		bool is_changed = has_changed(control, id);

		if (is_changed && (id >= JOB_NUMBER_END || !json_object_size(control->missed)))
			continue;
		err = records_find(&records, control->handle, id);
		if (err == -ENOENT && is_changed)
			err = error_set(
				&control->handle->error, EHOSTDOWN,
				"the origin of %s is down, and its waiting tasks will start when that is back; missing: %s",
				job_id_format(id, false).text, records.missed);
		else if (!err && !is_changed)
			err = explain_unchanged(control, records.record[0]);
		records_exit(&records);
	}
	return err;
}

/* A job that was named may run on, on a node that is down. */
static int check_missed(const struct control *control)
{
	struct records records;
	int err = records_gather(&records, control->handle, NULL,
				 (Wire__JobSelector)WIRE(job_selector));

	for (size_t i = 0; !err && i < records.count; i++) {
		const Wire__Record *record = records.record[i];

		if (record->state == JOB_RUNNING &&
		    json_object_get(control->missed, record->node) &&
		    selection_names(&control->selection, record) &&
		    selection_matches(&control->selection, record))
			err = error_set(
				&control->handle->error, EHOSTDOWN,
				"%s is down, and the job may run on there; kill it again when that is back",
				record->node);
	}
	records_exit(&records);
	return err;
}

static int carry_out(struct control *control, Wire__ControlArgs__Action action)
{
	const struct selection *selection = &control->selection;
	int err;

	if (!selection->count && !*selection->user && !*selection->name && !selection->states)
		return error_set(&control->handle->error, EINVAL, "name a job or a user");
	if (action != ACTION(KILL))
		return tell_all(control, action) ?: check_unchanged(control);
	err = tell_all(control, ACTION(PAUSE));
	if (!err && json_object_size(control->released))
		err = kill_on_released_nodes(control);
	err = err ?: tell_all(control, ACTION(KILL));
	if (!err && selection->count && json_object_size(control->missed))
		err = check_missed(control);
	return err ?: check_unchanged(control);
}

static void warn_of_missed(const struct control *control)
{
	struct error *warning = &control->handle->error;
	const char *node;
	json_t *value;

	*warning->text = '\0';
	json_object_foreach(control->selection.count ? NULL : control->missed, node, value)
		append_into(warning->text, "%s%s",
			    *warning->text ?
				    ", " :
				    "jobs may have been missed, since these nodes are down: ",
			    node);
}

static int control_jobs(struct loadshare *handle, const struct loadshare_selection *jobs,
			Wire__ControlArgs__Action action, int number, char **json)
{
	struct control control = { .handle = handle,
				   .changed = json_object(),
				   .missed = json_object(),
				   .released = json_object() };
	int err = selection_init(&control.selection, handle, jobs);
	json_t *ids = json_array(), *value;
	const char *id;

	control.args = (Wire__ControlArgs)WIRE(control_args, .user = control.selection.user,
					       .name = control.selection.name,
					       .states = control.selection.states, .amount = number,
					       .nonce = (u64)arc4random() << 32 | arc4random());
	err = err ?: carry_out(&control, action);
	json_object_foreach(control.changed, id, value)
		json_array_append_new(ids, json_string(id));
	if (!err && json)
		err = dump_json(handle,
				json_pack("{sO}", action <= ACTION(SIGNAL) ? "killed" : "changed",
					  ids),
				0, json);
	if (!err)
		warn_of_missed(&control);
	json_decref(ids);
	json_decref(control.released);
	json_decref(control.missed);
	json_decref(control.changed);
	selection_exit(&control.selection);
	return err;
}

int loadshare_kill_jobs(struct loadshare *handle, const struct loadshare_selection *jobs,
			int signal, char **json)
{
	return control_jobs(handle, jobs, signal ? ACTION(SIGNAL) : ACTION(KILL), signal, json);
}

int loadshare_kill(struct loadshare *handle, const char *id, const char *user, char **json)
{
	return loadshare_kill_jobs(
		handle, LOADSHARE_SELECTION(.ids = (const char *[]){ id, NULL }, .user = user), 0,
		json);
}

int loadshare_hold(struct loadshare *handle, const struct loadshare_selection *jobs, char **json)
{
	return control_jobs(handle, jobs, ACTION(HOLD), 0, json);
}

int loadshare_release(struct loadshare *handle, const struct loadshare_selection *jobs, char **json)
{
	return control_jobs(handle, jobs, ACTION(RELEASE), 0, json);
}

int loadshare_set_priority(struct loadshare *handle, const struct loadshare_selection *jobs,
			   int priority, char **json)
{
	return control_jobs(handle, jobs, ACTION(PRIORITY), priority, json);
}

int loadshare_requeue(struct loadshare *handle, const struct loadshare_selection *jobs, int hold,
		      char **json)
{
	return control_jobs(handle, jobs, ACTION(REQUEUE), hold != 0, json);
}
