/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says why a job waits, if the cause is not a lack of room. origin/delay.h has that cause. */
#ifndef LOADSHARE_AGENT_WORKFLOW_DESCRIBE_H
#define LOADSHARE_AGENT_WORKFLOW_DESCRIBE_H

#include "agent/origin/job.h"

/* Brings a copy of the record of an array, or of a job that has not been admitted, up to date. */
void workflow_describe(const struct origin_job *job, Wire__Record *record);

/*
 * Returns the job that waits for room: @job itself, or one of its tasks or parts. If there is none
 * it returns NULL, and @text completes "it waits".
 */
const struct origin_job *workflow_explain(const struct origin_job *job, char text[TEXT_SIZE]);

#endif
