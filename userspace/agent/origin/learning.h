/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives the placer the outcomes of our jobs, and tells the nodes that watch us of the suspects that
 * it finds. What it has learned is in the journal within a second, and is read back at the start.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_LEARNING_H
#define LOADSHARE_AGENT_ORIGIN_LEARNING_H

#include "cluster/cluster.h"
#include "policy/placer.h"
#include "store/journal.h"

struct learning {
	struct cluster *cluster;
	struct journal *journal;
	struct placer *placer;
	struct watch save;
	/* Since the journal's rows were last pruned. */
	unsigned int writes;
};

void learning_init(struct learning *learning, struct cluster *cluster, struct journal *journal,
		   struct placer *placer);
/* Call it once this node is a member, and before any job is placed. */
void learning_restore(struct learning *learning);
void learning_exit(struct learning *learning);

/* @end has the state, status and usage of a job that ended by itself or by its limits. */
void learning_add_outcome(struct learning *learning, struct placement *job, const Wire__Record *end,
			  u64 length_ns, u64 limit_ns);
void learning_receive(struct learning *learning, const Wire__Suspicion *suspicion);

/* Says whose jobs fail on @node. Returns false if it is no suspect. */
bool learning_describe_suspect(const struct learning *learning, const struct member *node,
			       char text[TEXT_SIZE]);

#endif
