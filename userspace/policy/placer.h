/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The placer decides where the jobs submitted on one node go. It is told of events, and
 * placer_next() returns the actions that follow. It has no I/O, clock or globals, and the same
 * seed and events give the same actions.
 *
 * Nodes are numbered densely by the caller, and a number is never reused.
 */
#ifndef LOADSHARE_POLICY_PLACER_H
#define LOADSHARE_POLICY_PLACER_H

#include "policy/job_keys.h"
#include "policy/node_stats.h"
#include "policy/prob_vector.h"
#include "policy/run_stats.h"
#include "policy/tuning.h"

/* The node that the placer is on. */
#define PLACER_SELF 0
#define PLACER_NOWHERE (~0U)
/* How many of the latest jobs' lengths it remembers. */
#define PLACER_HISTORY 31
/* For how long a retry waits for another node than the one that it failed on. */
#define RETRY_AVOIDS_NS (60 * NSEC_PER_SEC)

/* What a node last said of itself. */
struct node_view {
	/* The node is up, we hear from it, and it takes jobs. */
	bool available;
	bool underloaded, lacks_memory;
	/* An administrator has set .speed, so it is not to be corrected. */
	bool is_speed_set;
	/* Relative to a typical node. This and the available memory are zero if not known. */
	float speed;
	u32 cpus, free_mib;
	/* The tasks that a new job would share the CPUs with. */
	u32 backlog;
	/* The node's position among all nodes by name, and the group_of() that position. */
	u32 rank, group;
};

struct placer_node {
	struct node_view view;
	/* Our offers that the node has yet to answer, and that its view therefore does not show. */
	u32 offers;
	float log_speed;
	struct node_stats stats;
	/* Our jobs there, oldest first; and suspects.h's list. */
	struct placement *running;
	struct suspicion *suspicions;
};

/* Whose past runs a prediction is from, by the keys of job_keys.h. A higher one is better. */
enum basis {
	BASIS_NONE,
	BASIS_USER,
	BASIS_SIMILAR,
	BASIS_COMMAND,
};

/* How a job, or one command of a pilot job, has ended by itself. */
struct outcome {
	bool has_succeeded;
	/* The last two are zero if they were not measured. */
	u64 length_ns, cpu_ns, memory;
};

struct decision {
	enum {
		DECISION_OFFER,
		/* Ask the node for its status and its placer_advise(). */
		DECISION_ASK,
		/* Decide again when a node is free, or the hold is over. */
		DECISION_HOLD,
		/* No node may run the job. */
		DECISION_FAIL,
	} kind;
	unsigned int node;
	/* The node must report whether it was underloaded, but not refuse the job for load. */
	bool force;
	/* An automaton chose the node, in @state, and learns from the outcome. */
	bool drawn;
	unsigned int state;
	/* Completes "it went there because". */
	const char *reason;
	/* If there is a basis: the lengths that were expected there and here, and the memory. */
	enum basis basis;
	u64 length_ns, length_here_ns, memory;
};

enum placement_stage {
	PLACEMENT_IDLE,
	PLACEMENT_AWAITING_ANSWER,
	PLACEMENT_RUNNING,
	/* Jobs in the remaining stages wait for a decision, and get one in this order. */
	PLACEMENT_ANSWERED,
	PLACEMENT_HELD,
	PLACEMENT_NEW,
	PLACEMENT_STAGES
};

/* A job that is being placed, or runs. The caller owns it, and fills in the first two groups. */
struct placement {
	const struct policy *policy;
	/* Whether the job can run on @node, load aside. */
	bool (*suits)(void *context, unsigned int node);
	/* Optional. The same with free resources aside too, if that differs. */
	bool (*allows)(void *context, unsigned int node);
	void *context;
	/* Optional. Only the free nodes with the lowest score are chosen from. */
	double (*score)(void *context, unsigned int node);
	/* Optional. Whether the job's files would have to be brought to @node. */
	bool (*lacks_files)(void *context, unsigned int node);

	const char *user;
	struct job_keys keys;
	/* The job has a queue to wait in, so it fails rather than be held, be forced or ask. */
	bool has_queue;
	/* No terminal waits for it; and it is likely to be long even if it has not run before. */
	bool is_unattended, is_presumed_long;
	/* Its user chose the node, so a failure is not held against the node. */
	bool is_pinned;
	/* A retry keeps from the node of its last try until this time. Zero for any other job. */
	unsigned int failed_node;
	u64 avoid_until_ns;

	/* The node that was last asked has answered, with the advice below. */
	bool advised;
	/* It runs, and found its node busy. */
	bool was_forced;
	/* During a decision: another node than this one is free, and has the job's files. */
	bool has_free_sharer;
	enum placement_stage stage;
	u64 hold_until_ns, longest_hold_until_ns, expected_memory;
	/* Once it runs. */
	u64 started_ns;
	/* The first nodes that the job was offered to or that were asked, and their number. */
	unsigned int tried[TRIES_MAX], tries;
	/* A node, or PLACER_NOWHERE. */
	unsigned int advice;
	/* During a decision: the lowest score of a free node, or NAN if there is none. */
	double best_score;
	struct decision decision;
	struct placement *prev, *next;
};

struct placer {
	const struct tuning *tuning;
	struct placer_node *nodes;
	unsigned int node_count;
	/* The numbers of the available nodes, which in a large cluster are a small share. */
	unsigned int *available, available_count;
	/* The available node of our group that is first by name, or PLACER_NOWHERE. */
	unsigned int coordinator;

	/* By stage. Held jobs are sorted by deadline, and the others by arrival. */
	struct placement *jobs[PLACEMENT_STAGES];
	/* As of the decision that is being made. */
	u64 now_ns;
	/* For erand48(). Policies draw from nothing else, so that runs repeat. */
	unsigned short random[3];
	u64 finished, median_length_ns, lengths_ns[PLACER_HISTORY], sorted_ns[PLACER_HISTORY];

	struct run_table runs;
	/* How many runs have told of a node's speed. */
	u32 speed_samples;
	unsigned int suspicion_count;
	/* Optional. A confirmed suspicion is new, has changed, or has ended and has no failures. */
	void (*tell)(void *context, unsigned int node, const struct suspicion *suspicion);
	void *context;

	/* For classic.c, by state. */
	struct prob_vector *vectors;
	unsigned int vector_count;
	/* For probing.c: the searches that have failed in a row, and when it searches again. */
	u32 failures;
	u64 backoff_until_ns;
};

/* @tuning stays the caller's, and may change. */
void placer_init(struct placer *placer, u64 seed, const struct tuning *tuning);
void placer_exit(struct placer *placer);

/* @node is a known node's number, or the next unused number. */
void placer_update(struct placer *placer, unsigned int node, struct node_view view);
/* Call when a node stops suiting some jobs, since a held job may have no node left. */
void placer_reconsider(struct placer *placer);

void placer_submit(struct placer *placer, struct placement *job, u64 now_ns);
/* Decides at once to offer a submitted job to @node, even if that node is not available. */
void placer_force(struct placer *placer, struct placement *job, unsigned int node);
/* Call it when a job that runs has ended, too. Harmless on a job that has left the placer. */
void placer_withdraw(struct placer *placer, struct placement *job);

/*
 * Answers an offer, or says that a question went unanswered. Returns true if the job is placed and
 * counts as running; otherwise it is decided again.
 */
bool placer_answer(struct placer *placer, struct placement *job, enum offer_outcome outcome,
		   u64 now_ns);

/* Answers a question with a free node of our group, now counted as taken, or PLACER_NOWHERE. */
unsigned int placer_advise(struct placer *placer);
/* Gives the answer to our own question. Pass the answer's status to placer_update() first. */
void placer_take_advice(struct placer *placer, struct placement *job, unsigned int node);

/* Learns from a job that counts as running. A pilot job has an outcome for each command. */
void placer_learn(struct placer *placer, struct placement *job, struct outcome outcome, u64 now_ns);

/*
 * Returns a job whose decision is to be carried out, or NULL. After any event, call this until it
 * returns NULL. A job that fails has left the placer.
 */
struct placement *placer_next(struct placer *placer, u64 now_ns);

/* When placer_next() will have a decision even with no other event, or zero for never. */
static inline u64 placer_deadline(const struct placer *placer)
{
	return placer->jobs[PLACEMENT_HELD] ? placer->jobs[PLACEMENT_HELD]->hold_until_ns : 0;
}

/* Where @job would go now if it could neither wait nor ask. Nothing is changed by asking. */
struct decision placer_peek(struct placer *placer, struct placement *job, u64 now_ns);

#endif
