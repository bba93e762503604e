/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A step is an attached job that "lsctl exec" runs inside another job of the same user, its parent.
 * It has a supervisor of its own, in the parent's cgroup, and no resources of its own.
 */
#ifndef LOADSHARE_AGENT_EXEC_STEP_H
#define LOADSHARE_AGENT_EXEC_STEP_H

#include "agent/exec/job.h"

/* Returns the job that @spec is a step of, or NULL if that job does not run here. */
struct exec_job *step_parent(const struct exec *exec, const Wire__JobSpec *spec, const char *user);
int step_check(const struct exec *exec, const Wire__JobSpec *spec, const char *user,
	       struct error *why);
/* Calls @visit for each step of @parent. That may finish the step. */
void steps_visit(struct exec_job *parent, void (*visit)(struct exec_job *step, void *context),
		 void *context);
/* For a step whose supervisor has died: kills what it has left, once its parent has ended. */
void step_kill_orphans(const struct exec_job *step);
/* Whether @job is a step whose parent has not been adopted with it. */
bool step_has_lost_parent(const struct exec_job *job);

#endif
