/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds each job that ends here to the journal's accounting, once a second for all of them. */
#ifndef LOADSHARE_AGENT_EXEC_USAGE_LOG_H
#define LOADSHARE_AGENT_EXEC_USAGE_LOG_H

#include "job/record.h"
#include "store/accounting.h"

struct usage_log {
	struct journal *journal;
	struct unwritten_usage *unwritten;
	struct watch write;
	u64 pruned_ns;
};

void usage_log_init(struct usage_log *log, struct journal *journal, struct event_base *loop);
void usage_log_exit(struct usage_log *log);

/* What a job has used so far. @record is that of the execution node, and has a spec. */
struct usage_sum usage_of_job(const Wire__Record *record, u32 commands);
void usage_log_add(struct usage_log *log, const Wire__Record *record, u32 commands);
/* Writes what is unwritten. If the journal fails, that is lost. */
watch_fn usage_log_write;

#endif
