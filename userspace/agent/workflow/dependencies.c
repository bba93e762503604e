// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/dependencies.h"

#include "base/program.h"
#include "job/record.h"

/* A job has an array of them, one for each in its spec. */
struct awaited_job {
	struct tracking tracking;
	struct origin_job *dependant;
	Wire__Dependency *dependency;
};

static bool meets(const Wire__Record *end, const Wire__Dependency *dependency)
{
	return dependency->kind == WIRE__DEPENDENCY__KIND__ANY ||
	       (dependency->kind == WIRE__DEPENDENCY__KIND__SUCCESS) == (end->state == JOB_DONE);
}

static const char *describe_end(const Wire__Record *end)
{
	if (!end)
		return "is no longer known to any node";
	return end->state == JOB_DONE	? "succeeded" :
	       end->state == JOB_FAILED ? "failed" :
	       end->state == JOB_KILLED ? "was killed" :
					  "was lost";
}

static void awaited_job_ended(void *context, const Wire__Record *end)
{
	const struct awaited_job *awaited = context;
	Wire__Dependency *dependency = awaited->dependency;
	struct origin_job *job = awaited->dependant;
	char why[TEXT_SIZE];
	struct error error;

	/* Its heir finds that out for itself. */
	if (job->entry.heir)
		return;
	if (end && meets(end, dependency)) {
		dependency->is_met = true;
		/* If this fails, a restarted agent asks again. */
		origin_job_store(job, &error);
		origin_job_review(job);
		return;
	}
	format_into(why, "it could never start: it had --%s %s, and that job %s",
		    dependency_option(dependency),
		    job_id_format(dependency->job, dependency->is_task).text, describe_end(end));
	origin_job_kill(job, why);
}

void dependencies_start(struct origin_job *job, struct tracker *tracker)
{
	for (size_t i = 0; i < job->spec->n_dependencies; i++) {
		Wire__Dependency *dependency = job->spec->dependencies[i];

		if (dependency->is_met)
			continue;
		job->awaited = job->awaited ?:
					      allocate_array(struct awaited_job,
							     job->spec->n_dependencies);
		job->awaited[i] = (struct awaited_job){ .dependant = job,
							.dependency = dependency };
		tracking_start(&job->awaited[i].tracking, tracker,
			       job_key(dependency->job, job->key.user), awaited_job_ended,
			       &job->awaited[i]);
	}
}

void dependencies_stop(struct origin_job *job)
{
	for (size_t i = 0; job->awaited && i < job->spec->n_dependencies; i++)
		tracking_stop(&job->awaited[i].tracking);
	free(job->awaited);
	job->awaited = NULL;
}
