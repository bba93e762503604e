/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which nodes a job can run on, load aside, and the reason when there is none.
 *
 * A path may name different files on different machines, and a job would use the wrong ones without
 * a word. So it leaves its machine only if its directory is on a network mount or under
 * jobs.shared_dirs, or the user has said that the path is enough.
 */
#ifndef LOADSHARE_AGENT_CONSTRAINTS_H
#define LOADSHARE_AGENT_CONSTRAINTS_H

#include "agent/config.h"
#include "cluster/cluster.h"
#include "policy/placer.h"

struct constraints {
	struct cluster *cluster;
	const struct policy *policy;
	/* The node that was asked for, or NULL. */
	struct member *only;

	char *directory;
	bool stays_on_machine;
	/* The node is to check that it has the very same directory. */
	bool verify_directory;

	/* Nodes that were tried, and the first one's reason. */
	unsigned int *excluded, excluded_count;
	struct error first_reason;
};

/* Needs no constraints_exit() if it fails. */
int constraints_init(struct constraints *constraints, const Wire__Wishes *wishes,
		     struct cluster *cluster, const struct config *config, struct error *error);
void constraints_exit(struct constraints *constraints);

/* A job for the placer, which refers to @constraints. */
struct placement constraints_placement(struct constraints *constraints);

void constraints_exclude(struct constraints *constraints, const struct member *node,
			 const char *why);

/* Why no node is eligible. Returns -errno. */
int constraints_explain(const struct constraints *constraints, struct error *error);

/* Whether the directory keeps the job from a free node; if so, says that in @warning. */
bool constraints_kept_local(const struct constraints *constraints, struct error *warning);

#endif
