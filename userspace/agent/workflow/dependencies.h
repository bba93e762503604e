/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a job blocked until the jobs that it depends on have ended, or kills it if it never can
 * start. */
#ifndef LOADSHARE_AGENT_WORKFLOW_DEPENDENCIES_H
#define LOADSHARE_AGENT_WORKFLOW_DEPENDENCIES_H

#include "agent/workflow/tracker.h"

/* Both are harmless on a job that waits for no other. */
void dependencies_start(struct origin_job *job, struct tracker *tracker);
void dependencies_stop(struct origin_job *job);

#endif
