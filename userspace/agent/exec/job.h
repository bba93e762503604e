/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job on its execution node, and its state machine. The architecture page draws the states. */
#ifndef LOADSHARE_AGENT_EXEC_JOB_H
#define LOADSHARE_AGENT_EXEC_JOB_H

#include "agent/exec/exec.h"
#include "store/spool.h"

/* How long an admitted job waits for its Start, and a part for its renewal or its gang. */
#define START_TIMEOUT_NS (10 * NSEC_PER_SEC)

enum exec_state {
	EXEC_NEW,
	/* Resources are set aside for it, and its Start has yet to come. */
	EXEC_ADMITTED,
	/* Its journal entry is on its way to the disk. */
	EXEC_JOURNALING,
	/* It has a supervisor, which has yet to start the command. */
	EXEC_LAUNCHED,
	EXEC_RUNNING,
	/* Its resources are free. Output may still be passing, or its outcome be unrecorded. */
	EXEC_CLEANUP,
	/* The job is freed. */
	EXEC_FINISHED,
};

struct exec_job {
	struct job_key key;
	u32 attempt;
	/* Only exec_job_transition() changes it. */
	enum exec_state state;
	struct exec *exec;
	struct member *origin;
	u64 sequence;

	/* .resources points into the spec, and is what this node has granted. */
	Wire__JobSpec *spec;
	Wire__Resources *resources;
	struct claim claim;
	/* Whether it waits for other jobs and lends its CPUs, and the timer that ends that. */
	bool lends;
	struct watch loan;
	/* Of its reservation in the load backend. Zero for a job that was adopted. */
	u64 token;
	/* What the supervisor is sent, or NULL. Its command is dropped once that is done. */
	Wire__Start *start;

	/* The socket of a supervisor that was forked before the Start came, or negative. */
	int early_fd;
	/* NULL until the job is launched or adopted, and once the supervisor has gone. */
	struct link *supervisor;
	bool adopted, cancelled;
	/* A step's supervisor has died, and may have left processes in this job's cgroup. */
	bool has_orphans;
	/* It is a step, and waits for its parent's environment. */
	bool awaits_parent;
	/* Names the cgroup of a step's parent, once the parent has ended. */
	struct launch *parent_launch;
	char *kill_reason, *decline_reason;
	/* It is killed only to run again. */
	bool is_requeued;
	/* Of the last request to signal it. */
	u64 signal_nonce;
	/* The state and wait(2) status that it ended with, if its supervisor or spool has said. */
	Wire__Record__State outcome;
	int status;
	/* How many commands a pilot job has started. */
	u32 commands;
	/* When the supervisor must have ended the job, for its lease and for a kill. Or zero. */
	u64 lease_deadline_ns, kill_deadline_ns;
	struct watch timer;

	/* Zero unless it is in the journal. Detached jobs and those with GPUs are. */
	u64 serial;
	struct spool_files spool;
	struct flush flush;
	UT_hash_handle hh;
};

/* Takes over @spec. The job is EXEC_NEW, and the caller takes its claim. */
struct exec_job *exec_job_new(struct exec *exec, struct member *origin, struct job_key key,
			      u32 attempt, Wire__JobSpec *spec);
/* Tells no one. Outside job.c it is only for an agent that exits, whose jobs run on. */
void exec_job_free(struct exec_job *job);

/* Moves @job to @next, and updates the ledger and the load to match. */
void exec_job_transition(struct exec_job *job, enum exec_state next);
/*
 * The one place where a job finishes. It tells the origin what the origin needs to know, and frees
 * the job. A job in the journal stays until its spool has an outcome and the journal has that too.
 */
void exec_job_finish(struct exec_job *job);

/* Whether a job that was postponed keeps the jobs of @user out for now. */
bool exec_is_backing_off(const struct exec *exec, const char *user);

/* The job has not run and will not. This and the next three may finish it. */
void exec_job_decline(struct exec_job *job, const char *why);
/*
 * The same, for a cause that passes. The job goes back to its queue, and may come here again. For a
 * moment no job of @user is admitted, or none at all if @user is empty.
 */
void exec_job_postpone(struct exec_job *job, const char *user, const char *why);
/* The origin no longer wants the job. */
void exec_job_cancel(struct exec_job *job);
/* The supervisor has gone, or has missed a deadline. */
void exec_job_lose_supervisor(struct exec_job *job);

void exec_job_kill(struct exec_job *job, const char *why);
/* The same, but its outcome is "lost" however it ends. A kill overrides that. */
void exec_job_requeue(struct exec_job *job, const char *why);
/* Passes a kill or a cancellation on to the supervisor, if there has been one. */
void exec_job_signal_supervisor(struct exec_job *job);
/* Starts the lease, and the timer that renews it. */
void exec_job_start_lease(struct exec_job *job);
struct launch exec_job_launch_args(const struct exec_job *job);

static inline struct exec_job *exec_job_find(const struct exec *exec, u64 id, const char *user)
{
	struct job_key key = job_key(id, user);
	struct exec_job *job;

	HASH_FIND(hh, exec->jobs, &key, job_key_size(&key), job);
	return job;
}

/* NULL unless the job is in a gang that has an allocation here. */
static inline struct gang_alloc *exec_job_gang(const struct exec_job *job)
{
	return gang_alloc_find(job->exec->gangs, job->resources->gang, job->key.user);
}

/* The record of a job that has had its Start. One that was recovered may have no spec of its own.
 */
static inline Wire__Record exec_job_record(const struct exec_job *job)
{
	Wire__Record record = *job->start->record;

	record.spec = job->spec;
	return record;
}

/* What the job counts for in the node's load. */
static inline u32 exec_job_cpus(const struct exec_job *job)
{
	return max(job->resources->cpus, 1U);
}

/* Whether no supervisor has had the command. If so, the job has certainly not run. */
static inline bool exec_job_has_unsent_start(const struct exec_job *job)
{
	return job->start->command.len;
}

static inline bool exec_job_is_terminal(const struct exec_job *job)
{
	return job->state == EXEC_FINISHED;
}

#endif
