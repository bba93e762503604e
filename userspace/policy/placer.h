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

#include "policy/odds.h"
#include "policy/standing.h"
#include "policy/tuning.h"

/* The node that the placer is on. */
#define PLACER_SELF 0
#define PLACER_NOWHERE (~0U)
/* How many of the latest jobs' lengths it remembers. */
#define PLACER_HISTORY 31

/* What a node last said of itself. */
struct node_view {
	/* It is up, we hear from it, and it takes jobs. */
	bool available;
	bool underloaded;
	u32 cpus;
	/* The tasks that a new job would share the CPUs with. */
	u32 backlog;
	/* Its place among all the nodes by name, and its group_of() that. */
	u32 rank, group;
};

struct placer_node {
	struct node_view view;
	/* Ours that it has yet to answer, and that its view therefore does not show. */
	u32 offers;
	struct standing standing;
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
	/* The node is to grade its load, but not refuse for it. */
	bool force;
	/* An automaton chose the node, in that state, and learns from what follows. */
	bool drawn;
	unsigned int state;
	/* Completes "it went there because". */
	const char *reason;
};

enum placement_stage {
	PLACEMENT_IDLE,
	PLACEMENT_AWAITING_ANSWER,
	/* The rest wait for a decision, which they get in this order. */
	PLACEMENT_ANSWERED,
	PLACEMENT_HELD,
	PLACEMENT_NEW,
	PLACEMENT_STAGES
};

/* A job that is being placed. The caller owns it, and fills in the first five fields. */
struct placement {
	const struct policy *policy;
	/* Whether the job can run on @node, load aside. */
	bool (*suits)(void *context, unsigned int node);
	void *context;
	/* If there is one, only the free nodes with the lowest are chosen from. */
	double (*score)(void *context, unsigned int node);
	/* It is never held or forced, and asks no one, but fails, to wait elsewhere. */
	bool patient;

	/* The node that was last asked has answered, with the advice below. */
	bool advised;
	enum placement_stage stage;
	u64 hold_until_ns;
	/* The first nodes that it was offered to or that were asked, and how many those are. */
	unsigned int tried[TRIES_MAX], tries;
	/* A node, or PLACER_NOWHERE. */
	unsigned int advice;
	/* During a decision: the lowest score of a free node, or NAN if there is none. */
	double best_score;
	/* The latest. */
	struct decision decision;
	struct placement *prev, *next;
};

struct placer {
	const struct tuning *tuning;
	struct placer_node *nodes;
	unsigned int node_count;
	/* The numbers of those that are available, which in a large cluster are few. */
	unsigned int *available, available_count;
	/* The first of those in our group, or PLACER_NOWHERE. */
	unsigned int coordinator;

	/* By stage. Held jobs are in order of deadline, and the others of coming. */
	struct placement *jobs[PLACEMENT_STAGES];
	/* As of the decision that is being made. */
	u64 now_ns;
	unsigned short random[3];
	u64 finished, median_length_ns, lengths_ns[PLACER_HISTORY], sorted_ns[PLACER_HISTORY];

	/* For classic.c, by state. */
	struct odds *odds;
	unsigned int odds_count;
	/* For probing.c: the searches that have failed in a row, and when it searches again. */
	u32 failures;
	u64 quiet_until_ns;
};

/* @tuning stays the caller's, and may change. */
void placer_init(struct placer *placer, u64 seed, const struct tuning *tuning);
void placer_exit(struct placer *placer);

/* @node is a known one, or the next number. */
void placer_update(struct placer *placer, unsigned int node, struct node_view view);
/* Some node no longer suits the jobs that it did, so those that are held may have none left. */
void placer_reconsider(struct placer *placer);

void placer_submit(struct placer *placer, struct placement *job, u64 now_ns);
/* Harmless on a job that has left the placer. */
void placer_withdraw(struct placer *placer, struct placement *job);

/*
 * Answers an offer, or says that a question went unanswered. Returns true if the job is placed and
 * has left; otherwise it is decided again.
 */
bool placer_answer(struct placer *placer, struct placement *job, enum offer_outcome outcome);

/* For another node's question: a free node of our group, or PLACER_NOWHERE. It counts as taken. */
unsigned int placer_advise(struct placer *placer);
/* Answers our own, after the status that came with that. */
void placer_take_advice(struct placer *placer, struct placement *job, unsigned int node);

/* A job that was placed from here has ended. */
void placer_finished(struct placer *placer, const struct placement *job, u64 length_ns);

/*
 * Returns a job whose decision is to be carried out, or NULL. After any event, call this until it
 * returns NULL. A job that fails has left the placer.
 */
struct placement *placer_next(struct placer *placer, u64 now_ns);

/* When placer_next() will have more to say with no other event, or zero. */
static inline u64 placer_deadline(const struct placer *placer)
{
	return placer->jobs[PLACEMENT_HELD] ? placer->jobs[PLACEMENT_HELD]->hold_until_ns : 0;
}

/* Where @job would go now if it could neither wait nor ask. Nothing is changed by asking. */
struct decision placer_peek(struct placer *placer, struct placement *job, u64 now_ns);

#endif
