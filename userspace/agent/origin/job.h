/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A job at its origin, and its state machine. The architecture page draws the states.
 *
 * An offer runs nothing, so an offer that goes unanswered can be made elsewhere. A Start may have
 * run the job, so the job goes nowhere else until its node says that it has not, or its lease ends.
 *
 * An attached job has a client waiting and is not stored: if the agent restarts, the client brings
 * the job to the new one. A detached job is written to the journal before anyone is told of a step:
 * before its id is given out, and before its Start is sent. So a restarted agent knows which node
 * to ask, and that node's journal has the answer.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_JOB_H
#define LOADSHARE_AGENT_ORIGIN_JOB_H

#include "agent/common/arbiters.h"
#include "agent/common/job_msg.h"
#include "agent/common/server.h"
#include "agent/origin/constraints.h"
#include "agent/origin/origin.h"
#include "job/id.h"

enum origin_state {
	/* A detached job stays here until its journal entry is on the disk. */
	ORIGIN_NEW,
	/* origin_job_may_start() is false; or it is an array, whose tasks are queued in its place.
	 */
	ORIGIN_BLOCKED,
	/* No node has room for it. */
	ORIGIN_QUEUED,
	/* It was lost on a node that is back. That node is asked how it ended, before a retry. */
	ORIGIN_INQUIRING,
	/* Its policy is choosing a node. */
	ORIGIN_PLACING,
	/* A node has been sent an offer or a question, and has yet to reply. */
	ORIGIN_OFFERED,
	/* A node has admitted it. A part stays here, and renews its admission. */
	ORIGIN_STARTING,
	/* Attached: the node has confirmed the start. Detached: the Start may have been sent. */
	ORIGIN_RUNNING,
	/* The job is freed as soon as the journal has its result. */
	ORIGIN_FINISHED,
};

struct origin_job {
	struct job_key key;
	/* Only origin_job_transition() changes it. */
	enum origin_state state;
	struct origin *origin;
	/* Counts the origin's jobs, so a lower one is older. */
	u64 sequence;

	Wire__JobSpec *spec;
	/* Only an attached job that has not started has the data here. The length always holds. */
	ProtobufCBinaryData command;
	/* The record is what users are shown, and owns its note. Attached jobs have no serial. */
	struct journal_entry entry;
	/* The entry has changed, and the journal does not have that yet. */
	bool is_dirty, save_has_failed;
	struct flush flush;
	/* An attached job always has one. A detached job has one until its id is given out. */
	struct client *client;
	/* For the user, or NULL. */
	char *warning;
	/* Zero unless it is about to be killed. */
	u64 paused_until_ns;
	/* It is about to be handed to another origin; it lacks some of its parts. */
	bool is_leaving, lacks_parts;
	/* For agent/workflow/. Each is NULL unless it applies. A part has its job's .parallel. */
	struct job_array *array;
	struct awaited_job *awaited;
	struct handover *handover;
	struct parallel *parallel;

	struct constraints constraints;
	struct placement placement;
	struct queued_job queued;
	u64 waiting_since_ns;
	/* What it counts for now in its user's allowance. */
	struct resources charge;

	/* The latest offer: its number, its node, and how long the job had waited by then. */
	u32 attempt;
	struct member *node;
	u64 waited_ns;
	/* What we believed of that node's load, and what its reply said. */
	bool seemed_free, was_overloaded;
	u64 resend_ns, started_ns;
	/* The node whose silence lost the last attempt, until it reports or another is admitted. */
	struct member *silent_node;
	/* When this node was last found to be cut off from all the others. */
	u64 cut_off_ns;
	char arbiters[ARBITERS_SIZE];
	/* When an attached job's client last sent anything. */
	u64 client_heard_ns;
	/* For agent/files/: the last attempt that a file server was started for. */
	u32 served_attempt;

	/* .timeout is that of the present state. .lease renews and checks the lease. */
	struct watch timeout, lease;
	UT_hash_handle hh;
};

/* Takes over @spec. @entry has the job's id, user and history. The job is ORIGIN_NEW. */
struct origin_job *origin_job_new(struct origin *origin, Wire__JobSpec *spec,
				  const struct journal_entry *entry);
/* Tells no one. Outside job.c it is only for a job that goes on without this agent. */
void origin_job_free(struct origin_job *job);
struct origin_job *origin_job_find(const struct origin *origin, u64 id, const char *user);

/* Moves @job to @next and does what that state requires. A finished job may be freed. */
void origin_job_transition(struct origin_job *job, enum origin_state next);
/* The one place where a job finishes. A client that waits gets @err, unless that is 0, and @why. */
void origin_job_finish(struct origin_job *job, Wire__Record__State result, int err,
		       const char *why);

/* Whether nothing but a lack of room keeps the job from starting. */
bool origin_job_may_start(const struct origin_job *job);
/* Call it after a change to that. It blocks a waiting job, or queues it. */
void origin_job_review(struct origin_job *job);
/* Queues a new job, unless it has been killed. */
void origin_job_enqueue(struct origin_job *job);
/* Writes the job's entry, after a change that is not one of state. */
int origin_job_store(struct origin_job *job, struct error *error);

/* Takes up a new job that the agent's last run gave to @node. */
void origin_job_restore(struct origin_job *job, struct member *node);
/* The job may have run, but its result will not come. It is retried or finished. */
void origin_job_lose(struct origin_job *job, const char *why);
/* This may finish the job at once. */
void origin_job_kill(struct origin_job *job, const char *why);
/* For an admitted, detached job: ends this attempt, and queues the job once its node has reported.
 */
void origin_job_requeue(struct origin_job *job, const char *why);
void origin_job_warn(struct origin_job *job, const char *warning);

/* submit.c: origin_job_new() for a client's job. */
struct origin_job *origin_job_for_client(struct origin *origin, struct client *client,
					 Wire__JobSpec *spec, u64 id);

#define origin_job_id(job) job_id_text((job)->key.id, (job)->spec)

static inline bool origin_job_is_terminal(const struct origin_job *job)
{
	return job->state == ORIGIN_FINISHED;
}

static inline bool origin_job_is_admitted(const struct origin_job *job)
{
	return job->state == ORIGIN_STARTING || job->state == ORIGIN_RUNNING;
}

static inline bool origin_job_is_waiting(const struct origin_job *job)
{
	return job->state != ORIGIN_NEW && !origin_job_is_admitted(job) &&
	       !origin_job_is_terminal(job);
}

#endif
