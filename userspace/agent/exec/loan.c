// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/exec/loan.h"

#define LOAN_NS (3 * WAITING_REPEAT_NS)

static void update_status(struct local_node *local)
{
	local->load->status.lendable_cpus = local->ledger.lendable_cpus;
}

void loan_take_claim(struct exec_job *job, const struct demand *demand, u64 gpu_mask)
{
	ledger_take(&job->exec->local->ledger, &job->claim, demand, gpu_mask, clock_ns());
	if (job->resources->gang)
		claim_charge(&job->claim, 0, clock_ns());
	update_status(job->exec->local);
}

static void set_lending(struct exec_job *job, bool lends)
{
	struct local_node *local = job->exec->local;

	if (lends == job->lends)
		return;
	job->lends = lends;
	ledger_lend(&local->ledger, &job->claim, lends);
	load_job_waits(local->load, exec_job_cpus(job), lends);
	update_status(local);
	local_node_publish(local);
}

void loan_release_claim(struct exec_job *job)
{
	watch_stop(&job->loan);
	set_lending(job, false);
	ledger_release(&job->exec->local->ledger, &job->claim, clock_ns());
	update_status(job->exec->local);
}

static void loan_expired(void *context)
{
	set_lending(context, false);
}

void loan_renew(struct exec_job *job)
{
	if (job->state != EXEC_RUNNING || job->resources->gang)
		return;
	if (!job->lends)
		watch_timer(&job->loan, job->exec->local->cluster->loop, loan_expired, job);
	watch_after(&job->loan, LOAN_NS);
	set_lending(job, true);
}
