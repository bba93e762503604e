/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An array is a job that stays blocked, and makes its tasks a few at a time as they can start. A
 * task is then a detached job like any other, with its own entry and its own copy of the command.
 * The array follows it through the tracker, so the two need not have the same origin.
 *
 * Only the tasks that wait or run are in memory. store/tasks.h has the rest.
 */
#ifndef LOADSHARE_AGENT_WORKFLOW_ARRAY_H
#define LOADSHARE_AGENT_WORKFLOW_ARRAY_H

#include "agent/workflow/tracker.h"
#include "store/tasks.h"

/* Sets .array, from the job's entry in the journal. */
int array_start(struct origin_job *job, struct tracker *tracker, struct error *error);
void array_stop(struct origin_job *job);
/* Has the array make more tasks or finish, soon, if it can. */
void array_wake(struct origin_job *job);
/* Call it when a task of the array has been admitted. */
void array_task_started(struct origin_job *job);

/* A task that waits for room, or NULL. */
const struct origin_job *array_waiting_task(const struct origin_job *job);
/* Whether as many tasks wait or run as the array's limit allows. */
bool array_is_at_limit(const struct origin_job *job);
u32 array_tasks_running(const struct origin_job *job);

/*
 * Gives the task @id, if it has yet to be made, the state JOB_KILLED or TASK_HELD. Returns 1 if it
 * has done so, 0 if the array has no such task, or -errno.
 */
int array_mark_task(struct origin_job *job, u64 id, int state, struct error *error);
/* Releases the held task @id that has yet to be made, or with zero all. Returns likewise. */
int array_release_task(struct origin_job *job, u64 id, struct error *error);

#endif
