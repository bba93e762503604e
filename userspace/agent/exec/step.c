// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/exec/step.h"

#include "job/id.h"

struct exec_job *step_parent(const struct exec *exec, const Wire__JobSpec *spec, const char *user)
{
	struct exec_job *parent = spec->step_of ? exec_job_find(exec, spec->step_of, user) : NULL;

	return parent && parent->state == EXEC_RUNNING && !parent->spec->step_of ? parent : NULL;
}

int step_check(const struct exec *exec, const Wire__JobSpec *spec, const char *user,
	       struct error *why)
{
	const struct exec_job *parent = step_parent(exec, spec, user);

	if (!parent)
		return error_set(why, ENOENT, "no such job of %s runs there", user);
	if (!parent->supervisor)
		return error_set(why, EAGAIN, "its agent has just restarted; try again");
	if (!parent->start->grant->features)
		return error_set(why, EOPNOTSUPP, "release 0.1.0 started the job %s",
				 job_id_text(parent->key.id, parent->spec));
	return 0;
}

void steps_visit(struct exec_job *parent, void (*visit)(struct exec_job *step, void *context),
		 void *context)
{
	struct exec_job *job, *next;

	if (!parent->exec->step_count || parent->spec->step_of || !parent->key.id)
		return;
	HASH_ITER(hh, parent->exec->jobs, job, next)
		if (job->spec->step_of == parent->key.id &&
		    !strcmp(job->key.user, parent->key.user))
			visit(job, context);
}

bool step_has_lost_parent(const struct exec_job *job)
{
	return job->spec->step_of && job->adopted && !job->kill_reason &&
	       clock_ns() - job->exec->local->since_ns > ADOPTION_NS &&
	       !step_parent(job->exec, job->spec, job->key.user);
}

void step_kill_orphans(const struct exec_job *step)
{
	struct exec_job *parent = step_parent(step->exec, step->spec, step->key.user);

	if (parent)
		parent->has_orphans = true;
	else if (step->parent_launch && !step->parent_launch->gang)
		launcher_kill(step->exec->local->launcher, step->parent_launch);
}
