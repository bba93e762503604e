// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/workflow.h"

#include "agent/workflow/array.h"
#include "agent/workflow/dependencies.h"

/* Longer than a client can take from one of its requests to the next. */
#define PAUSE_NS (20 * NSEC_PER_SEC)

static void job_accepted(void *context, struct origin_job *job)
{
	struct workflow *workflow = context;
	struct error error;

	if (job->spec->array && array_start(job, &workflow->tracker, &error)) {
		origin_job_finish(job, JOB_LOST, -EIO, error.text);
		return;
	}
	dependencies_start(job, &workflow->tracker);
	handover_consider(&workflow->handovers, job);
	origin_job_enqueue(job);
}

static void job_changed(void *context, struct origin_job *job)
{
	struct origin_job *array = job;
	struct workflow *workflow = context;

	if (job->spec->is_task)
		array = origin_job_find(job->origin, task_array(job->key.id), job->key.user);
	if (array && array->array && job->state == ORIGIN_STARTING)
		array_task_started(array);
	else if (array && array->array && job->state == ORIGIN_BLOCKED)
		array_wake(array);
	if (job->spec->part_of || (job->spec->parallel && !job->spec->array))
		parallel_changed(&workflow->parallel_jobs, job);
	if (origin_job_is_terminal(job) && job->entry.is_kept)
		notifier_wake(&workflow->notifier);
}

static void job_freeing(void *context, struct origin_job *job)
{
	struct workflow *workflow = context;

	handover_stop(job);
	dependencies_stop(job);
	array_stop(job);
	if (job->parallel)
		parallel_freeing(job);
	tracker_job_leaves(&workflow->tracker, job);
}

static void resume(void *context)
{
	struct workflow *workflow = context;

	for (struct origin_job *job = workflow->origin->jobs; job; job = job->hh.next) {
		if (job->paused_until_ns > clock_ns()) {
			watch_within(&workflow->resume, NSEC_PER_SEC);
		} else if (job->paused_until_ns) {
			job->paused_until_ns = 0;
			origin_job_review(job);
		}
	}
}

void workflow_pause(struct workflow *workflow, struct origin_job *job)
{
	job->paused_until_ns = clock_ns() + PAUSE_NS;
	origin_job_review(job);
	watch_within(&workflow->resume, PAUSE_NS);
}

void workflow_receive(struct workflow *workflow, struct member *from, const Wire__Handover *message)
{
	if (message->step == WIRE__HANDOVER__STEP__ASK)
		takeovers_answer_ask(&workflow->takeovers, from, message);
	else if (message->step == WIRE__HANDOVER__STEP__GIVE)
		takeovers_take(&workflow->takeovers, from, message);
	else
		handovers_receive(&workflow->handovers, from, message);
}

void workflow_init(struct workflow *workflow, struct origin *origin, struct rpc_client *rpcs)
{
	static const struct origin_ops ops = { .accepted = job_accepted,
					       .changed = job_changed,
					       .freeing = job_freeing };

	*workflow = (struct workflow){ .origin = origin, .takeovers.origin = origin };
	origin->ops = &ops;
	origin->context = workflow;
	tracker_init(&workflow->tracker, origin, rpcs);
	notifier_init(&workflow->notifier, origin);
	handovers_init(&workflow->handovers, origin);
	parallel_jobs_init(&workflow->parallel_jobs, origin);
	watch_timer(&workflow->resume, origin->cluster->loop, resume, workflow);
}

void workflow_exit(struct workflow *workflow)
{
	watch_stop(&workflow->resume);
	parallel_jobs_exit(&workflow->parallel_jobs);
	takeovers_exit(&workflow->takeovers);
	handovers_exit(&workflow->handovers);
	notifier_exit(&workflow->notifier);
	tracker_exit(&workflow->tracker);
}
