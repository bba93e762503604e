// SPDX-License-Identifier: GPL-2.0-or-later
/* Kills all of a user's jobs without holding up the loop. store/kills.h says how. */
#include "agent/origin/job.h"
#include "store/kills.h"

/* Between batches, so that the loop serves everything else and the journal's log is flushed. */
#define BATCH_GAP_NS (10 * NSEC_PER_MSEC)
#define RETRY_NS NSEC_PER_SEC

/* As KILL_APPLIES of store/schema.h. */
static bool is_killed_by_row(const struct origin_job *job)
{
	return job->entry.serial && !job->is_dirty && job->state != ORIGIN_NEW &&
	       job->entry.record.state == JOB_QUEUED && !job->spec->array && !job->spec->is_task &&
	       !job->entry.heir;
}

void origin_kill_user(struct origin *origin, const char *user, const char *why)
{
	struct origin_job *job, *next;
	struct error error;
	bool is_recorded = origin->journal->database &&
			   !kills_add(origin->journal, user, why, &error);

	HASH_ITER(hh, origin->jobs, job, next) {
		if (strcmp(job->key.user, user) != 0)
			continue;
		/* A job with no serial finishes without a write. */
		if (is_recorded && is_killed_by_row(job))
			job->entry.serial = 0;
		origin_job_kill(job, why);
	}
	watch_within(&origin->apply_kills, 0);
}

void origin_apply_kills(void *context)
{
	struct origin *origin = context;
	struct error error;
	int result = kills_apply(origin->journal, &error);

	if (result)
		watch_after(&origin->apply_kills, result > 0 ? BATCH_GAP_NS : RETRY_NS);
}
