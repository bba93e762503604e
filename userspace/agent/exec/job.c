// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/exec/job.h"

#include <assert.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/common/arbiters.h"
#include "agent/exec/loan.h"
#include "agent/exec/step.h"
#include "base/program.h"
#include "job/id.h"

/* How long a supervisor has to end its job. It is more than the job has after SIGTERM. */
#define KILL_TIMEOUT_NS (10 * NSEC_PER_SEC)
/* While a supervisor, an origin or an outcome is awaited. */
#define POLL_NS (200 * NSEC_PER_MSEC)
#define POSTPONE_NS NSEC_PER_SEC
/* Postponements that are closer together than this are logged once. */
#define SHORTAGE_NS (10 * NSEC_PER_SEC)

#define PARENT_ENDED "the job that it ran inside has ended"

#define TO(state) BIT(EXEC_##state)

/* The states that each state can move to. */
static const u32 transitions[] = {
	[EXEC_NEW] = TO(ADMITTED) | TO(RUNNING),
	[EXEC_ADMITTED] = TO(JOURNALING) | TO(LAUNCHED) | TO(CLEANUP),
	[EXEC_JOURNALING] = TO(LAUNCHED) | TO(CLEANUP),
	[EXEC_LAUNCHED] = TO(RUNNING) | TO(CLEANUP),
	[EXEC_RUNNING] = TO(CLEANUP),
	[EXEC_CLEANUP] = TO(CLEANUP) | TO(FINISHED),
	[EXEC_FINISHED] = 0,
};

/* The command is left out, since people other than its user may read the log. */
#define log_job(job, format, ...)                                                        \
	say("the job %s of %s from %s " format, job_id_text((job)->key.id, (job)->spec), \
	    (job)->key.user, (job)->origin->name, ##__VA_ARGS__)

static void note_end(const struct exec_job *job)
{
	struct exec_counters *counters = &job->exec->counters;
	u64 now_ms = wall_clock_ms(), started_ms = job->start->record->started_ms;
	Wire__Record__State outcome = job->outcome;
	Wire__Record record = exec_job_record(job);
	char how[32] = "";

	/* A step is counted in its parent's cgroup. */
	if (!job->spec->step_of)
		usage_log_add(&job->exec->usage_log, &record, job->commands);
	/* A supervisor that is told to end its job may exit without reporting. */
	if (!job_has_result(outcome))
		outcome = job->cancelled || job->kill_reason ? JOB_KILLED : JOB_LOST;
	counters->done += outcome == JOB_DONE;
	counters->failed += outcome == JOB_FAILED;
	counters->killed += outcome == JOB_KILLED;
	counters->lost += outcome == JOB_LOST;

	if (job->status > 0 && WIFSIGNALED(job->status))
		format_into(how, ", by signal %d", WTERMSIG(job->status));
	else if (job->status > 0)
		format_into(how, ", with status %d", WEXITSTATUS(job->status));
	log_job(job, "has ended after %.1f s: %s%s",
		(double)(now_ms - min(now_ms, started_ms)) / 1e3, job_state_name(outcome), how);
}

/* Takes a job that is not yet in EXEC_CLEANUP out of the ledger and the load. */
static void release_resources(struct exec_job *job, bool has_run)
{
	struct local_node *local = job->exec->local;

	loan_release_claim(job);
	if (has_run)
		load_job_ended(local->load, job->token, exec_job_cpus(job));
	else
		load_withdraw(local->load, job->token, exec_job_cpus(job));
	local_node_publish(local);
}

static void end_step(struct exec_job *step, void *parent)
{
	free(step->parent_launch);
	step->parent_launch = allocate(struct launch);
	*step->parent_launch = exec_job_launch_args(parent);
	exec_job_kill(step, PARENT_ENDED);
}

void exec_job_transition(struct exec_job *job, enum exec_state next)
{
	enum exec_state last = job->state;

	assert(transitions[last] & BIT(next));
	job->state = next;
	if (next == EXEC_ADMITTED) {
		watch_after(&job->timer, START_TIMEOUT_NS);
	} else if (next == EXEC_RUNNING) {
		if (!job->adopted)
			log_job(job, "has started");
		load_job_started(job->exec->local->load, job->token, exec_job_cpus(job));
	} else if (next == EXEC_CLEANUP && last != EXEC_CLEANUP) {
		if (last == EXEC_RUNNING) {
			note_end(job);
			steps_visit(job, end_step, job);
		}
		release_resources(job, last == EXEC_RUNNING);
	}
}

struct launch exec_job_launch_args(const struct exec_job *job)
{
	const struct gang_alloc *gang = exec_job_gang(job);
	struct launch launch = {
		.job = job->key.id,
		.attempt = job->attempt,
		.cpus = job->resources->cpus,
		.memory = gang ? gang->claim.demand.resources.memory : job->resources->memory,
		.guest = job->resources->guest,
		.gang = job->resources->gang,
		.denied_cards = gpu_pool_denied_cards(&job->exec->local->gpus, job->claim.gpu_mask)
	};

	copy_text(launch.user, job->key.user);
	copy_text(launch.group, job->spec->group);
	return launch;
}

/* For whatever a supervisor that died has left. A gang's cgroup is killed when the gang ends. */
static void kill_cgroup(const struct exec_job *job)
{
	struct launch launch = exec_job_launch_args(job);

	if (job->spec->step_of)
		step_kill_orphans(job);
	else if (!launch.gang)
		launcher_kill(job->exec->local->launcher, &launch);
}

/* The job's journal entry, with the terminal @outcome that its spool has. */
static struct journal_entry final_entry(const struct exec_job *job, const Wire__Record *outcome)
{
	int spool = job->exec->local->journal->spool;
	struct journal_entry entry = { .serial = job->serial,
				       .record = *job->start->record,
				       .is_kept = job->origin->profile.features ||
						  !job->origin->fresh,
				       .log_bytes = spool_log_bytes(spool, job->serial) };
	Wire__Record *record = &entry.record;

	record->state = outcome->state;
	record->status = outcome->status;
	record->cpu_us = max(record->cpu_us, outcome->cpu_us);
	record->peak_memory = max(record->peak_memory, outcome->peak_memory);
	record->ended_ms = outcome->ended_ms ?: wall_clock_ms();
	record->note = outcome->state == JOB_UNSTARTED ? job->decline_reason : outcome->note;
	if (job->is_requeued) {
		record->state = JOB_LOST;
		record->note = job->kill_reason;
	} else if (job->kill_reason && !job_has_result(outcome->state)) {
		record->state = JOB_KILLED;
		record->note = job->kill_reason;
	}
	return entry;
}

/* A stopped launcher may hold the spool's lock, for a supervisor that will never get a command. */
static Wire__Record *read_outcome(const struct exec_job *job)
{
	Wire__Record unstarted = WIRE(record, .state = JOB_UNSTARTED, .status = -1);

	if (exec_job_has_unsent_start(job))
		return must(wire_copy(&unstarted.base));
	return spool_read_outcome(job->exec->local->journal->spool, job->serial);
}

/* Returns false while the supervisor lives, or the journal cannot be written. */
static bool record_outcome(struct exec_job *job)
{
	struct local_node *local = job->exec->local;
	Wire__Record *outcome = read_outcome(job);
	bool is_recorded = job_is_terminal(outcome->state);
	struct error error;

	job->outcome = outcome->state;
	job->status = outcome->status;
	if (outcome->state == JOB_LOST)
		kill_cgroup(job);
	if (is_recorded && job->spec->detached) {
		struct journal_entry entry = final_entry(job, outcome);

		job_msg_about(job, job->origin, .report = &entry.record);
		job->start->record->cpu_us = entry.record.cpu_us;
		job->start->record->ended_ms = entry.record.ended_ms;
		exec_job_transition(job, EXEC_CLEANUP);
		is_recorded = !journal_update(local->journal, &entry, &error);
		watch_within(&local->prune, PRUNE_SOON_NS);
		watch_within(&job->exec->repeat_reports, REPORT_REPEAT_NS);
	} else if (is_recorded) {
		journal_remove(local->journal, job->serial);
	}
	wire__record__free_unpacked(outcome, NULL);
	return is_recorded;
}

void exec_job_finish(struct exec_job *job)
{
	Wire__Record report = WIRE(record, .state = JOB_UNSTARTED, .note = job->decline_reason);

	if (job->serial && !record_outcome(job)) {
		watch_after(&job->timer, POLL_NS);
		return;
	}
	if (job->decline_reason && job->outcome == JOB_UNSTARTED) {
		if (!job->spec->detached)
			job_msg_about(job, job->origin,
				      .notice = NOTICE(DECLINED, .text = report.note));
		else if (!job->serial)
			job_msg_about(job, job->origin, .report = &report);
	}
	if (job->has_orphans)
		kill_cgroup(job);
	exec_job_transition(job, EXEC_CLEANUP);
	exec_job_transition(job, EXEC_FINISHED);
	exec_job_free(job);
}

static void close_supervisor(struct exec_job *job)
{
	link_free(job->supervisor);
	job->supervisor = NULL;
}

void exec_job_decline(struct exec_job *job, const char *why)
{
	job->exec->counters.declined++;
	job->decline_reason = must(strndup(why, TEXT_SIZE - 1));
	job->outcome = JOB_UNSTARTED;
	spool_close(&job->spool);
	if (!job->serial) {
		exec_job_finish(job);
		return;
	}
	/* Only the spool, once the supervisor unlocks it, can prove that nothing ran. */
	close_supervisor(job);
	exec_job_transition(job, EXEC_CLEANUP);
	watch_after(&job->timer, 0);
}

static struct backoff *find_backoff(const struct exec *exec, const char *user)
{
	for (size_t i = 0; i < exec->backoff_count; i++)
		if (!strcmp(exec->backoffs[i].user, user))
			return &exec->backoffs[i];
	return NULL;
}

bool exec_is_backing_off(const struct exec *exec, const char *user)
{
	const struct backoff *all = find_backoff(exec, ""), *own = find_backoff(exec, user);

	return (all && clock_ns() < all->until_ns) || (own && clock_ns() < own->until_ns);
}

void exec_job_postpone(struct exec_job *job, const char *user, const char *why)
{
	struct exec *exec = job->exec;
	struct backoff *backoff;

	for (size_t i = exec->backoff_count; i--;)
		if (clock_ns() > exec->backoffs[i].until_ns + SHORTAGE_NS)
			exec->backoffs[i] = exec->backoffs[--exec->backoff_count];
	backoff = find_backoff(exec, user);
	if (!backoff) {
		say("jobs%s%s have to wait: %s", *user ? " of " : "", user, why);
		exec->backoffs = grow_array(exec->backoffs, exec->backoff_count, sizeof(*backoff));
		backoff = &exec->backoffs[exec->backoff_count++];
		copy_text(backoff->user, user);
	}
	backoff->until_ns = clock_ns() + POSTPONE_NS;
	/* An origin does not rule out a node that gives no reason. */
	exec_job_decline(job, "");
}

void exec_job_lose_supervisor(struct exec_job *job)
{
	close_supervisor(job);
	if (job->state == EXEC_RUNNING)
		kill_cgroup(job);
	if (!job->spec->detached && !job->cancelled)
		job_msg_about(job, job->origin, .notice = NOTICE(GONE));
	exec_job_finish(job);
}

void exec_job_signal_supervisor(struct exec_job *job)
{
	Wire__Notice *notice = job->cancelled ? NOTICE(CANCEL) :
						NOTICE(KILL, .text = job->kill_reason);

	if (!job->cancelled && !job->kill_reason)
		return;
	job->kill_deadline_ns = job->kill_deadline_ns ?: clock_ns() + KILL_TIMEOUT_NS;
	watch_within(&job->timer, KILL_TIMEOUT_NS);
	if (job->supervisor)
		link_tell(job->supervisor, .notice = notice);
}

void exec_job_kill(struct exec_job *job, const char *why)
{
	if (!job->is_requeued && (job->kill_reason || job->state == EXEC_CLEANUP))
		return;
	job->is_requeued = false;
	free(job->kill_reason);
	job->kill_reason = must(strdup(why));
	/* In the other states it is passed on after the Start. */
	if (job->state == EXEC_LAUNCHED || job->state == EXEC_RUNNING)
		exec_job_signal_supervisor(job);
}

void exec_job_requeue(struct exec_job *job, const char *why)
{
	if (job->kill_reason)
		return;
	exec_job_kill(job, why);
	job->is_requeued = job->kill_reason;
}

void exec_job_cancel(struct exec_job *job)
{
	if (job->state == EXEC_ADMITTED) {
		exec_job_finish(job);
	} else if (!job->cancelled) {
		job->cancelled = true;
		exec_job_signal_supervisor(job);
	}
}

void exec_job_start_lease(struct exec_job *job)
{
	u64 lease_ns = job->start->grant->lease_ms * NSEC_PER_MSEC;
	u64 renewal_ns = lease_ns / LEASE_RENEWALS ?: KILL_TIMEOUT_NS;

	job->lease_deadline_ns = lease_ns ? clock_ns() + lease_ns : 0;
	watch_after(&job->timer, job->adopted || !job->origin->fresh ? 0 : renewal_ns);
}

/* Gives the supervisor what is left of the lease. Returns how soon to do that again. */
static u64 renew_lease(struct exec_job *job)
{
	u64 lease_ns = job->start->grant->lease_ms * NSEC_PER_MSEC;
	u64 silence_ns = job->origin->fresh ? member_silence_ns(job->origin) :
					      arbiters_silence_ns(job->origin->cluster,
								  job->start->record->arbiters);
	u64 spent_ns = min(silence_ns, lease_ns) + LEASE_MARGIN_MS * NSEC_PER_MSEC;

	if (spent_ns >= lease_ns)
		return POLL_NS;
	job->lease_deadline_ns = clock_ns() + lease_ns - spent_ns + NSEC_PER_SEC;
	link_tell(job->supervisor,
		  .notice = NOTICE(LEASE, .lease_ms = (lease_ns - spent_ns) / NSEC_PER_MSEC));
	/* An origin that does not want this job answers empty output with CANCEL. */
	if (job->adopted || job->spec->detached)
		job_msg_about(job, job->origin, .output = &(Wire__Relay)WIRE(relay));
	return lease_ns / LEASE_RENEWALS;
}

static bool has_passed(u64 deadline_ns)
{
	return deadline_ns && clock_ns() >= deadline_ns;
}

static void timer_fired(void *context)
{
	struct exec_job *job = context;

	if (step_has_lost_parent(job))
		exec_job_kill(job, PARENT_ENDED);
	if (job->state == EXEC_JOURNALING) {
		watch_after(&job->timer, POLL_NS);
	} else if (has_passed(job->kill_deadline_ns) || has_passed(job->lease_deadline_ns)) {
		/* The job's user may have stopped the supervisor. */
		if (exec_job_gang(job))
			gang_alloc_end_within(exec_job_gang(job), 0);
		exec_job_lose_supervisor(job);
	} else if (job->awaits_parent) {
		exec_job_decline(job, "the supervisor of the job does not answer");
	} else if (job->state == EXEC_LAUNCHED && exec_job_has_unsent_start(job) &&
		   launcher_is_stalled(job->exec->local)) {
		exec_job_postpone(job, "", LAUNCHER_STALLED);
	} else if (job->supervisor) {
		watch_after(&job->timer,
			    job->start->grant->lease_ms ? renew_lease(job) : KILL_TIMEOUT_NS);
	} else {
		/* No Start has come, or the supervisor has gone or has yet to reconnect. */
		exec_job_finish(job);
	}
}

struct exec_job *exec_job_new(struct exec *exec, struct member *origin, struct job_key key,
			      u32 attempt, Wire__JobSpec *spec)
{
	struct exec_job *job = allocate(struct exec_job);

	*job = (struct exec_job){ .key = key,
				  .attempt = attempt,
				  .exec = exec,
				  .origin = origin,
				  .sequence = ++exec->sequence,
				  .spec = spec,
				  .resources = spec->constraints->resources,
				  .early_fd = -1 };
	member_hold(origin);
	exec->step_count += !!spec->step_of;
	HASH_ADD(hh, exec->jobs, key, job_key_size(&key), job);
	watch_timer(&job->timer, exec->local->cluster->loop, timer_fired, job);
	return job;
}

void exec_job_free(struct exec_job *job)
{
	if (!exec_job_is_terminal(job) && job->state != EXEC_CLEANUP)
		release_resources(job, job->state == EXEC_RUNNING);
	HASH_DEL(job->exec->jobs, job);
	job->exec->step_count -= !!job->spec->step_of;
	member_release(job->origin);
	watch_stop(&job->timer);
	flusher_cancel(&job->exec->local->journal->flusher, &job->flush);
	spool_close(&job->spool);
	link_free(job->supervisor);
	if (job->early_fd >= 0)
		close(job->early_fd);
	wire__start__free_unpacked(job->start, NULL);
	wire__job_spec__free_unpacked(job->spec, NULL);
	free(job->kill_reason);
	free(job->decline_reason);
	free(job->parent_launch);
	free(job);
}
