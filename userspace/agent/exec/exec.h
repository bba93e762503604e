/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The execution side: the jobs that run on this node, whichever node they came from. admission.c
 * answers offers, start.c has a supervisor forked and follows it, and recovery.c takes up jobs
 * after a restart. job.c has the state machine that all of them drive.
 *
 * Only a job that was admitted here can be started, and only once. So however often a Start is
 * repeated, the job runs at most once.
 */
#ifndef LOADSHARE_AGENT_EXEC_EXEC_H
#define LOADSHARE_AGENT_EXEC_EXEC_H

#include "agent/common/job_msg.h"
#include "agent/common/local_node.h"
#include "agent/exec/usage_log.h"
#include "agent/gang/alloc.h"

#define PRUNE_SOON_NS NSEC_PER_SEC
#define REPORT_REPEAT_NS (10 * NSEC_PER_SEC)

struct backoff {
	/* Empty for all users. */
	char user[USER_NAME_SIZE];
	u64 until_ns;
};

struct exec {
	struct local_node *local;
	struct gangs *gangs;
	struct exec_job *jobs;
	/* How many of them run inside others. */
	size_t step_count;
	u64 sequence;
	/* When a client that may be a supervisor of the last run was last kept waiting. */
	u64 prolonged_ns;
	/* Jobs that had to be postponed lately keep others out for a moment. */
	struct backoff *backoffs;
	size_t backoff_count;
	/* Runs exec_repeat_reports(). */
	struct watch repeat_reports;
	struct usage_log usage_log;

	/* Since the agent started, for the metrics. */
	struct exec_counters {
		/* Offers, by the reply. "forced" were admitted in spite of the load. */
		u64 admitted, forced, busy, full, unfit;
		u64 declined, started;
		u64 done, failed, killed, lost;
	} counters;
};

void exec_init(struct exec *exec, struct local_node *local, struct gangs *gangs);
/* Ends the attached jobs of an origin that is revoked. */
void exec_member_changed(struct exec *exec, const struct member *member);
/* The jobs run on, for the next agent to adopt. */
void exec_exit(struct exec *exec);
/* Handles the parts of @msg that are for an execution node. */
void exec_receive(struct exec *exec, struct member *from, Wire__JobMsg *msg);

/* admission.c */
void exec_answer_offer(struct exec *exec, struct member *from, const Wire__JobMsg *msg);
/* It is the gangs' .release_parts. */
bool exec_release_parts(void *exec, const char *user, u64 parallel_job);

/* reports.c */
watch_fn exec_repeat_reports;
void exec_report_recorded(struct exec *exec, const Wire__JobMsg *msg);

/* recovery.c */
/* Takes up the unfinished jobs in the journal. */
int exec_recover(struct exec *exec, struct error *error);
/* The client is the supervisor of a job that the agent's last run started. */
request_fn handle_adopt;
/* Answers an inquiry about a job that is not running here. */
void exec_answer_inquiry(struct exec *exec, struct member *from, const Wire__JobMsg *msg);

#endif
