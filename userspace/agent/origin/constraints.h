/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which nodes a job could run on if they had room, and the reason when there is none.
 *
 * One path can name different files on different machines, and a job would use the wrong files
 * without any error. So a job leaves its machine only if its directory is on a network mount or
 * under jobs.shared_dirs, or the user gave --any-dir, or the job brings it along.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_CONSTRAINTS_H
#define LOADSHARE_AGENT_ORIGIN_CONSTRAINTS_H

#include "agent/common/config.h"
#include "cluster/cluster.h"
#include "policy/placer.h"

/* What a user asked for, resolved against this cluster and this node's settings. */
struct constraints {
	const Wire__Constraints *asked;
	struct cluster *cluster;
	const struct config *config;
	const struct policy *policy;
	/* The only node that the job may go to, or NULL. */
	struct member *only;
	/* If .only is a scheduler's suggestion: the policy that takes over should that fail. */
	const struct policy *fallback;
	struct resources resources;
	/* Of the job's spec, and its user or NULL. The caller sets them. */
	u32 features;
	const char *user;
	bool stays_on_machine;
	/* The node must check that its directory of that path is the caller's own. */
	bool verify_directory;
	/* The user has named the node, so neither the directory nor the program is checked. */
	bool is_pinned;

	/* The nodes that refused the job, and the reason that the first gave. */
	unsigned int *excluded, excluded_count;
	char *first_reason;
};

/* Refuses constraints that are garbled, or name what the cluster does not have. */
int constraints_validate(const Wire__Constraints *asked, const struct cluster *cluster,
			 struct error *error);

/* Whether only the status of nodes that we do not watch can tell if any meets the requirement. */
bool constraints_need_survey(const Wire__Constraints *asked, const struct cluster *cluster);

/* Whether the directory lets the job leave this machine. */
bool constraints_may_travel(const Wire__Constraints *asked, const struct config *config);

/*
 * Decides what a new job brings. Marks the directories under jobs.shared_dirs, and returns NULL if
 * it brings none. The result is for @asked->bring.
 */
Wire__Bring *constraints_settle_bring(const Wire__Constraints *asked, const struct config *config);

/* @asked stays the caller's, and must outlast @constraints. */
void constraints_init(struct constraints *constraints, const Wire__Constraints *asked,
		      struct cluster *cluster, const struct config *config);
void constraints_exit(struct constraints *constraints);

/* A placement with no callbacks yet. It points to @user. @summary is that of the job's spec. */
struct placement constraints_placement(const struct constraints *constraints, const char *user,
				       const char *summary);

/* Makes @node the only one, or with NULL lifts that. The other constraints stay. */
void constraints_confine(struct constraints *constraints, struct member *node);

/* Gives up a suggestion that cannot be met, and says so in @warning. */
void constraints_fall_back(struct constraints *constraints, char warning[TEXT_SIZE]);

/* Whether the job's directories may have to be mounted on @node. */
bool constraints_brings_to(const struct constraints *constraints, const struct member *node);

/* Whether the node must check the program's architecture, as it must where nodes differ. */
bool constraints_verify_program(const struct constraints *constraints);

/* Whether @node could take the job if it were up and not draining. */
bool constraints_allow(const struct constraints *constraints, const struct member *node);
/* NULL if that is so. Otherwise the words that follow the node's name. */
const char *constraints_why_not(const struct constraints *constraints, const struct member *node);
/* Whether some node could, under some load. With @now that node must be up and not draining. */
bool constraints_can_be_met(const struct constraints *constraints, bool now);

/* Refuses a new job whose requirement no node meets now. An accepted job may wait for that. */
int constraints_check_requirement(const struct constraints *constraints, struct error *error);

/* The job's own order, or else the cluster's. It is empty where there is no choice. */
const char *constraints_order(const struct constraints *constraints);

void constraints_exclude(struct constraints *constraints, const struct member *node,
			 const char *why);

/* Says why the constraints cannot be met, and returns -errno. */
int constraints_explain(const struct constraints *constraints, struct error *error);

/* Whether the directory keeps the job from a free node; if so, says that in @warning. */
bool constraints_kept_local(const struct constraints *constraints, char warning[TEXT_SIZE]);
/* If it keeps the job from any node, free or not, says that in @warning. */
void constraints_warn_if_confined(const struct constraints *constraints, char warning[TEXT_SIZE]);

#endif
