/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The states of a job that users see, the journal stores and nodes report. Their numbers are in no
 * order. The origin and the execution node each have finer states of their own.
 */
#ifndef LOADSHARE_JOB_STATE_H
#define LOADSHARE_JOB_STATE_H

#include "wire/wire.h"

#define JOB_QUEUED WIRE__RECORD__STATE__QUEUED
#define JOB_RUNNING WIRE__RECORD__STATE__RUNNING
#define JOB_DONE WIRE__RECORD__STATE__DONE
#define JOB_FAILED WIRE__RECORD__STATE__FAILED
#define JOB_KILLED WIRE__RECORD__STATE__KILLED
#define JOB_LOST WIRE__RECORD__STATE__LOST
#define JOB_UNSTARTED WIRE__RECORD__STATE__UNSTARTED

/* In order of number. */
#define JOB_STATE_NAMES "queued", "running", "done", "failed", "killed", "lost"

/* Parts of a killed job's note, by which other programs tell its cause. */
#define NOTE_TIME_LIMIT "it reached its --time limit"
#define NOTE_OUT_OF_MEMORY " ran out of memory"
#define NOTE_KILLED_BY "it was killed by "

/* Whether the job has an outcome that another attempt must not replace. */
static inline bool job_has_result(Wire__Record__State state)
{
	return state == JOB_DONE || state == JOB_FAILED || state == JOB_KILLED;
}

static inline bool job_is_terminal(Wire__Record__State state)
{
	return job_has_result(state) || state == JOB_LOST || state == JOB_UNSTARTED;
}

static inline const char *job_state_name(Wire__Record__State state)
{
	static const char *const names[] = { JOB_STATE_NAMES };

	return (u32)state < ARRAY_SIZE(names) ? names[state] : "lost";
}

#endif
