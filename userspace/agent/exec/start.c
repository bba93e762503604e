// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/exec/start.h"
#include "agent/common/direct_setup.h"

#include "agent/common/arbiters.h"
#include "agent/exec/step.h"
#include "job/spec.h"

/* A job with less would feel the memory of its tunnel, and of the tunnel's socket buffers. */
#define DIRECT_MEMORY_MIN (64U << 20)

static void send_start(struct exec_job *job)
{
	link_tell(job->supervisor, .start = job->start);
	free(job->start->command.data);
	job->start->command = (ProtobufCBinaryData){};
	exec_job_signal_supervisor(job);
}

static void ask_parent(struct exec_job *step)
{
	struct error why;

	if (step_check(step->exec, step->spec, step->key.user, &why)) {
		exec_job_decline(step, why.text);
		return;
	}
	step->awaits_parent = true;
	link_tell(step_parent(step->exec, step->spec, step->key.user)->supervisor,
		  .notice = NOTICE(DESCRIBE));
}

static void start_step(struct exec_job *step, void *context)
{
	const Wire__Start *description = context;

	if (!step->awaits_parent)
		return;
	step->awaits_parent = false;
	step->start->inherited = description->inherited;
	send_start(step);
	step->start->inherited = (ProtobufCBinaryData){};
}

/*
 * Until this a job can be taken back, even from a launcher that is stopped. A gang's supervisor
 * joins the gang first, so that the command is a member from birth.
 */
static void receive_ready(struct exec_job *job, const Wire__Notice *ready)
{
	const struct exec_job *parent = step_parent(job->exec, job->spec, job->key.user);
	struct gang_alloc *gang = exec_job_gang(parent ?: job);

	job->exec->local->launcher_silent_ticks = 0;
	if (job->resources->gang && !gang) {
		exec_job_decline(job, "its gang has ended");
		return;
	}
	if (gang)
		gang_alloc_add_process(gang, (pid_t)ready->pid, -1, ready->sent_ns);
	if (job->spec->step_of)
		ask_parent(job);
	else
		send_start(job);
}

/* A job in the journal has ended only if its spool says so too. */
static bool confirm_end(struct exec_job *job)
{
	struct journal *journal = job->exec->local->journal;
	Wire__Record *outcome = spool_read_outcome(journal->spool, job->serial);
	bool has_ended = job_is_terminal(outcome->state);

	wire__record__free_unpacked(outcome, NULL);
	/* An attached job may stay for a slow reader, but its GPUs are now free for others. */
	if (has_ended && !job->spec->detached) {
		journal_remove(journal, job->serial);
		job->serial = 0;
	}
	return has_ended;
}

static void receive_notice(struct exec_job *job, const Wire__Notice *notice)
{
	if (is_notice(notice, DECLINED) && job->state == EXEC_LAUNCHED) {
		/* An attached job has a caller who can be told, and who can try again. */
		if (notice->temporary && job->spec->detached)
			exec_job_postpone(job, job->key.user, notice->text);
		else
			exec_job_decline(job, notice->text);
	} else if (is_notice(notice, READY) && exec_job_has_unsent_start(job)) {
		receive_ready(job, notice);
	} else if (is_notice(notice, STARTED) && job->state == EXEC_LAUNCHED) {
		job->exec->counters.started++;
		if (!job->spec->detached)
			job_msg_about(job, job->origin, .notice = NOTICE(STARTED));
		exec_job_transition(job, EXEC_RUNNING);
	} else if (is_notice(notice, FINISHED) && job->state == EXEC_RUNNING &&
		   (!job->serial || confirm_end(job))) {
		job->outcome = notice->record ? notice->record->state : JOB_DONE;
		job->status = notice->record ? notice->record->status : 0;
		exec_job_transition(job, EXEC_CLEANUP);
		/* The supervisor may now stay, to pass the output to a slow reader. */
		job->kill_deadline_ns = job->cancelled ? job->kill_deadline_ns : 0;
	} else if (is_notice(notice, DESCRIBE) && notice->start && job->state == EXEC_RUNNING) {
		steps_visit(job, start_step, notice->start);
	} else if (is_notice(notice, USAGE) && notice->record) {
		job->commands = notice->commands;
		job->start->record->cpu_us = notice->record->cpu_us;
		job->start->record->peak_memory = notice->record->peak_memory;
	}
}

/* An adopted supervisor could be any program of the job's user, and say anything in any order. */
static void supervisor_receive(void *context, Wire__Local *message)
{
	struct exec_job *job = context;
	Wire__Relay relay;

	if (message->relay) {
		relay = wire_sanitize_relay(message->relay);
		job_msg_about(job, job->origin, .output = &relay);
	} else {
		receive_notice(job, message->notice);
	}
}

static void supervisor_closed(void *context)
{
	struct exec_job *job = context;

	if (job->state == EXEC_LAUNCHED)
		exec_job_decline(
			job,
			"its supervisor died before the start; is the directory on a hung mount?");
	else
		exec_job_lose_supervisor(job);
}

void exec_job_attach_supervisor(struct exec_job *job, struct link *supervisor)
{
	static const struct link_ops ops = { .receive = supervisor_receive,
					     .closed = supervisor_closed };

	job->supervisor = supervisor;
	link_hand_over(supervisor, &ops, job);
	exec_job_start_lease(job);
}

static bool needs_journal(const struct exec_job *job)
{
	/* A restarted agent must know who holds a GPU before it hands any out. */
	return job->spec->detached || job->resources->gpus;
}

static int fork_supervisor(struct exec_job *job)
{
	const struct exec_job *parent = step_parent(job->exec, job->spec, job->key.user);
	struct launch launch = exec_job_launch_args(parent ?: job);

	launch.joins = parent;
	return launcher_spawn(job->exec->local->launcher, &launch, &job->spool);
}

void exec_job_fork_early(struct exec_job *job)
{
	if (!needs_journal(job) && !job->resources->gang)
		job->early_fd = fork_supervisor(job);
}

static void decline_for(struct exec_job *job, const char *what, int err)
{
	char why[TEXT_SIZE];

	format_into(why, "%s: %s", what, strerror(-err));
	if (err == -EMFILE || err == -ENFILE || err == -ETOOMANYREFS || err == -ENOMEM ||
	    err == -ENOBUFS || err == -EAGAIN)
		exec_job_postpone(job, "", why);
	else
		exec_job_decline(job, why);
}

static void launch(struct exec_job *job)
{
	int fd = job->early_fd >= 0 ? job->early_fd : fork_supervisor(job);

	job->early_fd = -1;
	spool_close(&job->spool);
	if (fd < 0) {
		decline_for(job, "it cannot ask its launcher for a supervisor", fd);
		return;
	}
	exec_job_transition(job, EXEC_LAUNCHED);
	exec_job_attach_supervisor(job,
				   must(link_new(job->exec->local->cluster->loop, fd, NULL, NULL)));
}

static void entry_flushed(void *context, int err)
{
	if (err)
		decline_for(context, "its journal failed", err);
	else
		launch(context);
}

/*
 * The entry is on the disk before the supervisor exists. So a job that has no entry never ran here,
 * unless the entry has been pruned or the journal replaced.
 */
static void journal_and_launch(struct exec_job *job)
{
	struct journal *journal = job->exec->local->journal;
	struct journal_entry entry = { .record = *job->start->record };
	bool detached = job->spec->detached;
	struct error why;
	int err = journal_check_room(journal, &why);

	exec_job_transition(job, EXEC_JOURNALING);
	/* The disk has filled since the offer. With no reason, the job may be offered again. */
	if (err == -ENOSPC && detached) {
		exec_job_decline(job, "");
		return;
	}
	if (err) {
		exec_job_decline(job, why.text);
		return;
	}
	err = spool_create(journal->spool, journal->next_serial, detached, &job->spool);
	if (err) {
		decline_for(job, "it cannot write to its spool", err);
		return;
	}
	if (journal_add(journal, &entry, &job->start->grant->base, &why)) {
		exec_job_decline(job, why.text);
		return;
	}
	job->serial = entry.serial;
	/* An attached job needs no flush, since it does not survive a power cut. */
	if (detached)
		flusher_wait(&journal->flusher, &job->flush, entry_flushed, job);
	else
		launch(job);
}

void exec_job_set_start(struct exec_job *job, const Wire__Start *start)
{
	const struct local_node *local = job->exec->local;
	char *variables[GPU_VARIABLES_MAX];
	Wire__Grant grant = WIRE(grant, .resources = job->resources,
				 .gpu_names = gpu_pool_names(&local->gpus, job->claim.gpu_mask),
				 .gpu_variables = variables);
	Wire__Record record = spec_to_record(job->spec);
	Wire__Start ours = *start;
	Wire__DirectPorts ports;

	record.job = job->key.id;
	record.attempt = job->attempt;
	record.user = job->key.user;
	record.origin = job->origin->name;
	record.node = local->cluster->self->name;
	record.state = JOB_RUNNING;
	record.retries = start->record->retries;
	record.submitted_ms = start->record->submitted_ms;
	record.started_ms = job->adopted ? start->record->started_ms : wall_clock_ms();
	/* Release 0.1.0 sends the summary only here. */
	if (strlen(start->record->summary) < SUMMARY_SIZE)
		record.summary = start->record->summary;
	if (record.detached && strlen(start->record->arbiters) < ARBITERS_SIZE)
		record.arbiters = start->record->arbiters;
	if (start->lease_ms || !record.detached)
		grant.lease_ms = min(max(start->lease_ms, LEASE_MIN_S * 1000U),
				     LEASE_MAX_S * 1000U);
	grant.n_gpu_variables = gpu_pool_variables(&local->gpus, job->claim.gpu_mask, variables);
	grant.features = job->adopted ? start->grant->features : FEATURES;
	if (!job->resources->memory || job->resources->memory >= DIRECT_MEMORY_MIN)
		grant.direct_ports = direct_setup_ports(local->config, &ports);
	ours.record = &record;
	ours.grant = &grant;
	ours.inherited = (ProtobufCBinaryData){};
	ours.log_limit = local->config->log_limit;
	job->start = must(wire_copy(&ours.base));
	free(grant.gpu_names);
	for (size_t i = 0; i < grant.n_gpu_variables; i++)
		free(variables[i]);
}

void exec_job_start(struct exec_job *job, const Wire__Start *start)
{
	bool has_started = job->state == EXEC_RUNNING ||
			   (job->state == EXEC_CLEANUP && !job->decline_reason);

	/* The origin repeats the Start of an attached job until it has this. */
	if (has_started && !job->spec->detached)
		job_msg_about(job, job->origin, .notice = NOTICE(STARTED));
	if (job->state != EXEC_ADMITTED)
		return;
	exec_job_set_start(job, start);
	if (needs_journal(job))
		journal_and_launch(job);
	else
		launch(job);
}
