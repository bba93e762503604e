/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the nodes that fail what succeeds elsewhere.
 *
 * A broken node fails jobs at once, so it is always free, and would empty a queue before any job on
 * another node had ended. So a program that fails a few times in a row on a node is kept from it
 * while other nodes are tried. If it fails there too, no node is blamed. If it succeeds there, the
 * node becomes a suspect, and only gets a single job now and then, until one succeeds.
 */
#ifndef LOADSHARE_POLICY_SUSPECTS_H
#define LOADSHARE_POLICY_SUSPECTS_H

#include "policy/placer.h"

/* For one node. The one that was tried longest ago is forgotten. */
#define SUSPICIONS_MAX 32

/* One user's program has failed on one node, and not succeeded there since. */
struct suspicion {
	char user[USER_NAME_SIZE];
	u64 program;
	u32 failures;
	/* Whose jobs it is about. A success on the node narrows it. */
	enum scope {
		/* It is not yet known that the program can succeed. */
		SCOPE_UNCONFIRMED,
		SCOPE_PROGRAM,
		SCOPE_USER,
		/* All users', if another user's suspicion of the node has this scope too. */
		SCOPE_ALL,
	} scope;

	/* The program has succeeded on another node since the first failure. */
	bool has_succeeded_elsewhere;
	/* Failures since it was confirmed; and jobs that went elsewhere since the last try. */
	u32 failed_trials, bypassed;
	/* When a job was last tried there, and how long the last failure took. */
	u64 tried_ns, failed_after_ns;
	struct suspicion *prev, *next;
};

/* Whether @job is to be kept from @node now. */
bool suspects_bar(const struct placer *placer, const struct placement *job, unsigned int node);
/* The same, only while the program runs on other nodes. */
bool suspects_bar_for_others(const struct placer *placer, const struct placement *job,
			     unsigned int node);

void suspects_note_start(struct placer *placer, const struct placement *job);
void suspects_note_success(struct placer *placer, const struct placement *job);
void suspects_note_failure(struct placer *placer, const struct placement *job, u64 length_ns);
/* Confirms and ends suspicions as time passes. Call it each second while there are any. */
void suspects_review(struct placer *placer, u64 now_ns);

/* Takes on the user, program, failures and scope of one from elsewhere. No failures ends it. */
void suspects_adopt(struct placer *placer, unsigned int node, const struct suspicion *told,
		    u64 now_ns);
void suspects_exit(struct placer *placer);

#endif
