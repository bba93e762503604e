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

/* The node that the placer is on. */
#define PLACER_SELF 0
#define PLACER_NOWHERE (~0U)
/* How many of the latest jobs' lengths it remembers. */
#define PLACER_HISTORY 31

/* What a node last said of itself. */
struct node_view {
	/* It is up and takes jobs. */
	bool available;
	bool underloaded;
	u32 cpus;
	/* The tasks that a new job would share the CPUs with. */
	u32 backlog;
};

struct placer_node {
	char name[NODE_NAME_SIZE];
	struct node_view view;
	/* Ours that it has yet to answer, and that its view therefore does not show. */
	u32 offers;
};

struct decision {
	enum {
		DECISION_OFFER,
		/* Ask again when a node is free, or the hold is over. */
		DECISION_HOLD,
		/* No node may run the job. */
		DECISION_FAIL,
	} kind;
	unsigned int node;
	/* The node is to grade its load, but not refuse for it. */
	bool force;
	/* The probabilities that chose the node and learn from its answer, if any did. */
	struct odds *odds;
	/* Completes "it went there because". */
	const char *reason;
};

/* A job that is being placed. The caller owns it, and fills in the first four fields. */
struct placement {
	const struct policy *policy;
	/* Whether the job can run on @node, load aside. */
	bool (*suits)(void *context, unsigned int node);
	void *context;
	/* It is never held or forced, but fails, to wait elsewhere. */
	bool patient;

	enum {
		PLACEMENT_IDLE,
		PLACEMENT_NEW,
		PLACEMENT_HELD,
		PLACEMENT_OFFERED
	} stage;
	u64 hold_until_ns;
	/* The latest. */
	struct decision decision;
	struct placement *prev, *next;
};

enum offer_outcome {
	/* The only one that is a reward. */
	OFFER_ADMITTED,
	/* Admitted by a node that was not underloaded. */
	OFFER_FORCED,
	/* Or not answered. */
	OFFER_REFUSED,
};

struct placer {
	struct placer_node *nodes;
	unsigned int node_count;
	/* In order of arrival. */
	struct placement *jobs;
	struct lesson *lessons;
	unsigned short random[3];
	u64 hold_limit_ns;
	u64 lengths_ns[PLACER_HISTORY], finished, median_length_ns;
};

void placer_init(struct placer *placer, u64 seed, u64 hold_limit_ns);
void placer_exit(struct placer *placer);

/* @node is a known one, or the next number. */
void placer_update(struct placer *placer, unsigned int node, const char *name,
		   struct node_view view);

void placer_submit(struct placer *placer, struct placement *job, u64 now_ns);
/* Harmless on a job that has left the placer. */
void placer_withdraw(struct placer *placer, struct placement *job);

/* Answers an offer. Returns true if the job is placed and has left; otherwise it is tried again. */
bool placer_answer(struct placer *placer, struct placement *job, enum offer_outcome outcome);

/* One of the jobs placed from here has ended. */
void placer_finished(struct placer *placer, u64 length_ns);

/*
 * Returns a job whose decision is to be carried out, or NULL. After any event, call this until it
 * returns NULL. A job that fails has left the placer.
 */
struct placement *placer_next(struct placer *placer, u64 now_ns);

/* When placer_next() will have more to say with no other event, or zero. */
u64 placer_deadline(const struct placer *placer);

/* Where @job would go now if it could not wait. Nothing is changed by asking. */
struct decision placer_peek(struct placer *placer, const struct placement *job);

#endif
