// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/exec/exec.h"

#include "agent/exec/loan.h"
#include "agent/exec/start.h"

static struct exec_job *job_of(struct exec *exec, struct member *from, const Wire__JobMsg *msg)
{
	struct exec_job *job = exec_job_find(exec, msg->job, msg->user);

	return job && job->origin == from && job->attempt == msg->attempt ? job : NULL;
}

static void receive_inquiry(struct exec *exec, struct member *from, const Wire__JobMsg *msg)
{
	struct exec_job *job = job_of(exec, from, msg);

	if (job && job->state != EXEC_ADMITTED)
		return;
	if (job)
		exec_job_finish(job);
	exec_answer_inquiry(exec, from, msg);
}

static void end_parts(struct exec *exec, const Wire__JobMsg *msg)
{
	exec_release_parts(exec, msg->user, msg->job);
	for (struct exec_job *job = exec->jobs; msg->job && job; job = job->hh.next)
		if (job->spec->takes_part_of == msg->job && !strcmp(job->key.user, msg->user))
			exec_job_kill(job, "the job that it was part of has ended");
}

void exec_receive(struct exec *exec, struct member *from, Wire__JobMsg *msg)
{
	struct exec_job *job = job_of(exec, from, msg);

	if (msg->offer) {
		exec_answer_offer(exec, from, msg);
	} else if (is_notice(msg->notice, WAITING)) {
		/* This comes from the agent that the job's own client uses, not from its origin. */
		job = exec_job_find(exec, msg->job, msg->user);
		if (job)
			loan_renew(job);
	} else if (is_notice(msg->notice, RECORDED)) {
		exec_report_recorded(exec, msg);
	} else if (is_notice(msg->notice, FINISHED)) {
		end_parts(exec, msg);
	} else if (!job) {
		if ((msg->input || (msg->start && !msg->inquiry)) &&
		    clock_ns() - max(exec->local->since_ns, exec->prolonged_ns) >= ADOPTION_NS)
			job_msg_reply(msg, from, .notice = NOTICE(GONE));
	} else if (msg->start && msg->start->record) {
		exec_job_start(job, msg->start);
	} else if (msg->input && job->supervisor) {
		link_tell(job->supervisor, .relay = msg->input);
	} else if (is_notice(msg->notice, KILL)) {
		(msg->notice->temporary ? exec_job_requeue : exec_job_kill)(job, msg->notice->text);
	} else if (is_notice(msg->notice, CANCEL)) {
		exec_job_cancel(job);
	}
	if (msg->inquiry)
		receive_inquiry(exec, from, msg);
}

/* Their streams may be on direct connections, which would last until the lease ends. */
void exec_member_changed(struct exec *exec, const struct member *member)
{
	struct exec_job *job, *next;

	if (!member->index || !member_is_shut_out(member))
		return;
	HASH_ITER(hh, exec->jobs, job, next)
		if (job->origin == member && !job->spec->detached)
			exec_job_cancel(job);
}

void exec_init(struct exec *exec, struct local_node *local, struct gangs *gangs)
{
	*exec = (struct exec){ .local = local, .gangs = gangs };
	gangs->release_parts = exec_release_parts;
	gangs->context = exec;
	usage_log_init(&exec->usage_log, local->journal, local->cluster->loop);
	watch_timer(&exec->repeat_reports, local->cluster->loop, exec_repeat_reports, exec);
	watch_after(&exec->repeat_reports, REPORT_REPEAT_NS);
}

void exec_exit(struct exec *exec)
{
	struct exec_job *job, *next;

	HASH_ITER(hh, exec->jobs, job, next)
		exec_job_free(job);
	watch_stop(&exec->repeat_reports);
	usage_log_exit(&exec->usage_log);
	free(exec->backoffs);
}
