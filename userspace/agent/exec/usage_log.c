// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/exec/usage_log.h"

#include <utlist.h>

#include "agent/common/limits.h"
#include "base/program.h"

#define WRITE_NS NSEC_PER_SEC
#define PRUNE_NS (3600 * NSEC_PER_SEC)

struct unwritten_usage {
	char user[USER_NAME_SIZE], name[JOB_NAME_SIZE];
	u64 ended_ms;
	struct usage_sum sum;
	struct unwritten_usage *next;
};

/* A batch counts as one job for each of its lines. */
struct usage_sum usage_of_job(const Wire__Record *record, u32 commands)
{
	u64 ended_ms = record->ended_ms ?: wall_clock_ms();
	u64 length_ms = ended_ms - min(ended_ms, (u64)record->started_ms);
	struct resources charge = limits_charge(record->spec);

	return (struct usage_sum){
		.jobs = record->spec->constraints->in_batch ? commands : 1,
		.cpu_us = record->cpu_us,
		.reserved_cpu_ms = charge.cpus * length_ms,
		.gpu_ms = charge.gpus * length_ms,
		.wait_ms = record->started_ms -
			   min(record->started_ms, record->submitted_ms ?: record->started_ms),
	};
}

void usage_log_add(struct usage_log *log, const Wire__Record *record, u32 commands)
{
	struct usage_sum more = usage_of_job(record, commands);
	u64 ended_ms = record->ended_ms ?: wall_clock_ms();
	struct unwritten_usage *usage = log->unwritten;
	char name[JOB_NAME_SIZE];

	if (!log->journal->database || record->spec->is_notification)
		return;
	record_name(record, name);
	if (!usage || usage->ended_ms / 1000 != ended_ms / 1000 ||
	    strcmp(usage->user, record->user) != 0 || strcmp(usage->name, name) != 0) {
		usage = allocate(struct unwritten_usage);
		copy_text(usage->user, record->user);
		copy_text(usage->name, name);
		usage->ended_ms = ended_ms;
		LL_PREPEND(log->unwritten, usage);
	}
	usage->sum.jobs += more.jobs;
	usage->sum.cpu_us += more.cpu_us;
	usage->sum.reserved_cpu_ms += more.reserved_cpu_ms;
	usage->sum.gpu_ms += more.gpu_ms;
	usage->sum.wait_ms += more.wait_ms;
	watch_within(&log->write, WRITE_NS);
}

void usage_log_write(void *context)
{
	struct usage_log *log = context;
	struct unwritten_usage *usage, *next;
	struct error error;
	int err;

	if (!log->unwritten)
		return;
	err = journal_begin(log->journal, &error);
	LL_FOREACH_SAFE(log->unwritten, usage, next) {
		err = err   ?:
			      accounting_add(log->journal, usage->user, usage->name,
					     usage->ended_ms, &usage->sum, &error);
		free(usage);
	}
	log->unwritten = NULL;
	if (journal_commit(log->journal, err, &error) ||
	    (log->pruned_ns && clock_ns() - log->pruned_ns < PRUNE_NS))
		return;
	log->pruned_ns = clock_ns();
	accounting_prune(log->journal, &error);
}

void usage_log_init(struct usage_log *log, struct journal *journal, struct event_base *loop)
{
	*log = (struct usage_log){ .journal = journal };
	watch_timer(&log->write, loop, usage_log_write, log);
}

void usage_log_exit(struct usage_log *log)
{
	usage_log_write(log);
	watch_stop(&log->write);
}
