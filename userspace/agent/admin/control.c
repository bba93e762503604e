// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Kills, signals, holds, releases, reorders and requeues jobs. Only an administrator reaches other
 * users'.
 *
 * A client that kills several jobs first has all nodes pause them. Otherwise the end of a running
 * job could start a waiting one, on a node that has yet to hear of the kill.
 */
#include <signal.h>
#include <utlist.h>

#include "agent/admin/admin.h"
#include "agent/exec/job.h"
#include "agent/workflow/array.h"
#include "base/program.h"
#include "job/record.h"

/* Entries that one request rewrites. The client then asks for the next page. */
#define WRITES_MAX 256

#define ACTION(name) WIRE__CONTROL_ARGS__ACTION__##name

struct control {
	const struct job_tables *jobs;
	struct request *request;
	const Wire__ControlArgs *args;
	/* NULL for everyone's. */
	const char *user;
	char why[TEXT_SIZE];
};

static int compare_ids(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool names(const Wire__ControlArgs *args, uint64_t id)
{
	return args->n_jobs && bsearch(&id, args->jobs, args->n_jobs, sizeof(id), compare_ids);
}

static bool may_reach(const struct control *control, const char *user)
{
	return !control->user || !strcmp(control->user, user);
}

static bool is_selected(const struct control *control, const Wire__Record *record)
{
	const Wire__ControlArgs *args = control->args;
	char name[JOB_NAME_SIZE];

	/* A parallel job's parts follow that job. */
	if (record->spec && record->spec->part_of)
		return false;
	return (!args->n_jobs || names(args, record->job) ||
		(spec_is_task(record->spec) && names(args, task_array(record->job)))) &&
	       may_reach(control, record->user) &&
	       (!args->states || args->states & BIT(record->state)) &&
	       (!*args->name || !strcmp(args->name, record_name(record, name)));
}

static bool selects_whole_user(const Wire__ControlArgs *args)
{
	return !args->n_jobs && !*args->name && !args->states;
}

/* A task is reported as its array, unless it was chosen apart from that. */
static void report(const struct control *control, u64 id, bool is_task)
{
	Wire__Answer *answer = control->request->answer;
	bool is_apart = is_task &&
			(names(control->args, id) || control->args->states == BIT(JOB_RUNNING));
	uint64_t **ids = is_apart ? &answer->tasks : &answer->jobs;
	size_t *count = is_apart ? &answer->n_tasks : &answer->n_jobs;

	*ids = grow_array(*ids, *count, sizeof(**ids));
	(*ids)[(*count)++] = is_task && !is_apart ? task_array(id) : id;
}

static int change_order(const struct control *control, struct origin_job *job)
{
	const Wire__ControlArgs *args = control->args;
	Wire__JobSpec *spec = job->spec, before = *spec;
	int err;

	if (args->action == ACTION(PRIORITY)) {
		spec->priority = args->amount;
		spec->priority_is_global = args->amount && control->request->is_admin;
	} else {
		spec->is_held = args->action == ACTION(HOLD);
	}
	err = origin_job_store(job, &control->request->error);
	if (!err && job->array && args->action == ACTION(RELEASE))
		err = min(array_release_task(job, 0, &control->request->error), 0);
	if (err) {
		*spec = before;
		return err;
	}
	job->queued.demand.priority = spec->priority;
	job->queued.demand.priority_is_global = spec->priority_is_global;
	if (job->state == ORIGIN_QUEUED)
		origin_job_transition(job, ORIGIN_QUEUED);
	origin_job_review(job);
	return 0;
}

static int requeue(const struct control *control, struct origin_job *job)
{
	if (!job->spec->detached || !origin_job_is_admitted(job) || !job->node->profile.features ||
	    (job->entry.killing && !job->spec->is_requeuing))
		return 0;
	report(control, job->key.id, job->spec->is_task);
	job->spec->is_held = control->args->amount;
	origin_job_requeue(job, control->why);
	return 1;
}

/* Returns 1 if the job's entry may have been written, 0 if not, or -errno. */
static int control_at_origin(const struct control *control, struct origin_job *job)
{
	Wire__ControlArgs__Action action = control->args->action;

	if (action == ACTION(PAUSE) && !origin_job_is_admitted(job))
		workflow_pause(control->jobs->workflow, job);
	if (action == ACTION(PAUSE) || action == ACTION(SIGNAL))
		return 0;
	if (action == ACTION(REQUEUE))
		return requeue(control, job);
	if (action != ACTION(KILL) &&
	    (!job->spec->detached || !origin_job_is_waiting(job) || job->entry.heir))
		return 0;
	report(control, job->key.id, job->spec->is_task);
	if (action != ACTION(KILL))
		return change_order(control, job) ?: 1;
	if (selects_whole_user(control->args))
		return 0;
	origin_job_kill(job, control->why);
	return 1;
}

/* The tasks of @array that the request names, and that have yet to be made. */
static int control_unmade_tasks(const struct control *control, struct origin_job *array)
{
	const Wire__ControlArgs *args = control->args;
	struct error *error = &control->request->error;
	int result = 0;

	if (array->entry.heir || array->entry.killing || !may_reach(control, array->key.user))
		return 0;
	for (size_t i = 0; result >= 0 && i < args->n_jobs; i++) {
		u64 id = args->jobs[i];

		if (task_array(id) != array->key.id || task_index(id) > TASK_INDEX_MAX)
			continue;
		/* They are killed in the first phase, since they cannot be paused. */
		if (args->action == ACTION(PAUSE) || args->action == ACTION(KILL))
			result = array_mark_task(array, id, JOB_KILLED, error);
		else if (args->action == ACTION(HOLD))
			result = array_mark_task(array, id, TASK_HELD, error);
		else if (args->action == ACTION(RELEASE))
			result = array_release_task(array, id, error);
		if (result > 0)
			report(control, id, true);
	}
	return min(result, 0);
}

static int control_origin(const struct control *control)
{
	struct request *request = control->request;
	struct origin_job *job, *next;
	int writes = 0, result;

	HASH_ITER(hh, control->jobs->origin->jobs, job, next) {
		if (job->sequence <= request->query->cursor || origin_job_is_terminal(job))
			continue;
		if (writes == WRITES_MAX) {
			request->answer->cursor = job->sequence - 1;
			break;
		}
		if (is_selected(control, &job->entry.record))
			result = control_at_origin(control, job);
		else
			result = job->array && !*control->args->name && !control->args->states ?
					 control_unmade_tasks(control, job) :
					 0;
		if (result < 0)
			return result;
		writes += result;
	}
	if (control->args->action == ACTION(KILL) && selects_whole_user(control->args) &&
	    request->answer->n_jobs)
		origin_kill_user(control->jobs->origin, control->args->user, control->why);
	return 0;
}

static void control_at_exec(const struct control *control, struct exec_job *job)
{
	const Wire__ControlArgs *args = control->args;
	Wire__Record admitted = WIRE(record, .job = job->key.id, .user = job->key.user,
				     .spec = job->spec, .summary = job->spec->summary);

	if (!is_selected(control, job->start ? job->start->record : &admitted))
		return;
	if (args->action == ACTION(KILL)) {
		report(control, job->key.id, job->spec->is_task);
		exec_job_kill(job, control->why);
	} else if (args->action == ACTION(SIGNAL) && job->state == EXEC_RUNNING && job->start &&
		   job->start->grant->features && job->supervisor) {
		report(control, job->key.id, job->spec->is_task);
		if (job->signal_nonce != args->nonce)
			link_tell(job->supervisor,
				  .notice = NOTICE(SIGNAL, .signal = args->amount));
		job->signal_nonce = args->nonce;
	}
}

/* A gang's jobs get time to end before its cgroup is killed. A named gang has neither. */
static void kill_gang(const struct control *control, struct gang_alloc *gang)
{
	if (!may_reach(control, gang->user) ||
	    !(names(control->args, gang->spec->gang) || selects_whole_user(control->args)))
		return;
	report(control, gang->spec->gang, false);
	gang_alloc_end_within(gang, gang_alloc_is_by_name(gang) ? 0 : GANG_GRACE_NS);
	for (struct exec_job *job = control->jobs->exec->jobs; job; job = job->hh.next)
		if (exec_job_gang(job) == gang)
			exec_job_kill(job, control->why);
}

static int control_jobs(const struct job_tables *jobs, struct request *request,
			const Wire__ControlArgs *args)
{
	struct control control = {
		.jobs = jobs, .request = request, .args = args, .user = request->user
	};
	int err = check_whose_jobs(request, args->user);
	struct gang_alloc *gang;

	if (err || (selects_whole_user(args) && !*args->user))
		return err;
	/* A name or a state alone means the caller's own jobs, even from an administrator. */
	if (request->is_admin && (*args->user || args->n_jobs))
		control.user = *args->user ? args->user : NULL;
	format_into(control.why, NOTE_KILLED_BY "%s%s", request->user,
		    args->action == ACTION(REQUEUE) ? "; it was requeued" : "");
	err = control_origin(&control);
	if (err || request->answer->cursor)
		return err;
	for (struct exec_job *job = jobs->exec->jobs; job; job = job->hh.next)
		control_at_exec(&control, job);
	DL_FOREACH(args->action == ACTION(KILL) ? jobs->exec->gangs->list : NULL, gang)
		kill_gang(&control, gang);
	return 0;
}

int handle_control(void *part, struct request *request)
{
	const Wire__ControlArgs *args = request->args;
	int most = args->action == ACTION(SIGNAL) ? NSIG - 1 : PRIORITY_MAX;

	if ((u32)args->action > ACTION(REQUEUE))
		return error_set(&request->error, EOPNOTSUPP,
				 "the agent does not know this request; upgrade it");
	if (args->amount > most || args->amount < (args->action == ACTION(SIGNAL) ? 1 : -most))
		return error_set(&request->error, EINVAL, "the request is garbled");
	if (args->n_jobs)
		qsort(args->jobs, args->n_jobs, sizeof(*args->jobs), compare_ids);
	return control_jobs(part, request, args);
}

/* From a client of release 0.1.0. */
int handle_kill(void *part, struct request *request)
{
	Wire__JobSelector *selector = request->args;
	Wire__ControlArgs args = WIRE(control_args, .action = ACTION(KILL), .user = selector->user,
				      .name = "", .jobs = &selector->job,
				      .n_jobs = selector->job != 0);

	return control_jobs(part, request, &args);
}
