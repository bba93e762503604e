// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/exec/loan.h"

#include "job/id.h"

#define LOAN_NS (3 * WAITING_REPEAT_NS)

static void update_status(struct local_node *local)
{
	local->load->status.lendable_cpus = local->ledger.lendable_cpus;
}

/* An empty @user marks the job's GPUs as free. */
static void set_gpu_holder(const struct exec_job *job, const char *user)
{
	struct local_node *local = job->exec->local;

	for (u64 mask = job->claim.gpu_mask; mask; mask &= mask - 1) {
		int place = __builtin_ctzll(mask);
		struct gpu_holder *holder = &local->load->status.gpu_holders[place];

		holder->gpu = local->gpus.gpu[place].number;
		copy_text(holder->user, user);
		copy_text(holder->job, job_id_text(job->key.id, job->spec));
	}
}

void loan_take_claim(struct exec_job *job, const struct demand *demand, u64 gpu_mask)
{
	ledger_take(&job->exec->local->ledger, &job->claim, demand, gpu_mask, clock_ns());
	set_gpu_holder(job, job->key.user);
	if (job->resources->gang || job->spec->step_of)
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
	set_gpu_holder(job, "");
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
