// SPDX-License-Identifier: GPL-2.0-or-later
/* A finished job's entry is kept, and its report repeated, until its origin says RECORDED. */
#include "agent/exec/job.h"
#include "base/program.h"

#define REPORTS_MAX 256

struct sweep {
	struct exec *exec;
	unsigned int reports;
	bool has_found;
	/* The first of those that no origin will answer for, or NULL. */
	Wire__Record *unwanted;
};

static bool repeat_report(void *context, const struct journal_entry *entry)
{
	struct sweep *sweep = context;
	const struct local_node *local = sweep->exec->local;
	struct member *origin = cluster_find(local->cluster, entry->record.origin);
	Wire__Record record = entry->record;

	sweep->has_found = true;
	/* Its origin has been forgotten or renamed; or is of release 0.1.0, and never says so. */
	if (origin ? origin->fresh && !origin->profile.features :
		     record.ended_ms + local->config->keep_time_ms < wall_clock_ms()) {
		sweep->unwanted = must(wire_copy(&record.base));
	} else if (origin && origin->up &&
		   wall_clock_ms() - record.ended_ms >= REPORT_REPEAT_NS / NSEC_PER_MSEC) {
		job_msg_send(origin, record.job, record.user, record.attempt, .report = &record);
		sweep->reports++;
	}
	return !sweep->unwanted && sweep->reports < REPORTS_MAX;
}

void exec_repeat_reports(void *context)
{
	struct exec *exec = context;
	struct journal *journal = exec->local->journal;
	struct sweep sweep = { .exec = exec };
	struct error error;
	bool has_more;

	journal_each(journal, &(struct journal_filter){ .kept = KEPT_AT_EXEC }, repeat_report,
		     &sweep, &error);
	has_more = sweep.unwanted && !journal_release(journal, sweep.unwanted, &error);
	if (sweep.has_found)
		watch_after(&exec->repeat_reports, has_more ? 0 : REPORT_REPEAT_NS);
	wire__record__free_unpacked(sweep.unwanted, NULL);
}

void exec_report_recorded(struct exec *exec, const Wire__JobMsg *msg)
{
	Wire__Record record = WIRE(record, .job = msg->job, .user = msg->user,
				   .attempt = msg->attempt);
	struct error error;

	journal_release(exec->local->journal, &record, &error);
	watch_within(&exec->local->prune, PRUNE_SOON_NS);
}
