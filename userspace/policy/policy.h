/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policies, and what the placer offers them. A new one is a file and a row in policy.c. */
#ifndef LOADSHARE_POLICY_POLICY_H
#define LOADSHARE_POLICY_POLICY_H

#include "base/error.h"
#include "policy/placer.h"

/* Who is told of a change in a node's load before its next heartbeat. */
enum audience {
	AUDIENCE_NOBODY,
	AUDIENCE_WATCHERS,
	/* With these two, a node watches every node of its group. */
	AUDIENCE_GROUP,
	AUDIENCE_COORDINATOR,
};

struct hold {
	u64 usual_ns;
	/* If it is longer: for how long the policy may go on holding the job after that. */
	u64 longest_ns;
};

struct policy {
	const char *name;
	struct decision (*choose)(struct placer *placer, const struct placement *job,
				  bool may_hold);
	enum audience audience;
	/* The audience is told of every change in the backlog, not only of changes of state. */
	bool counts_tasks;
	bool holds_for_ever;

	/* The rest may be NULL. */
	/* Whether the job should rather wait for another node than go to this one. */
	bool (*avoids)(const struct placer *placer, const struct placement *job, unsigned int node);
	/* For how long a new job may be held. */
	struct hold (*hold)(const struct placer *placer, const struct placement *job);
	void (*learn)(struct placer *placer, const struct decision *decision,
		      enum offer_outcome outcome);
	/* For an automaton: how many states it has now, and every node's probability in one. */
	unsigned int (*states)(const struct placer *placer);
	void (*probabilities)(struct placer *placer, unsigned int state,
			      struct action_stats *by_node);
	/* For an automaton with several states: the node whose being free defines @state. */
	unsigned int (*state_node)(const struct placer *placer, unsigned int state);
};

extern const struct policy policy_automaton, policy_automaton_classic, policy_local, policy_random,
	policy_threshold, policy_shortest, policy_broadcast, policy_central, policy_immediate,
	policy_delay;
/* Users cannot choose these by name. The last never forces a job. */
extern const struct policy policy_pinned, policy_suggested, policy_automaton_for_batch;

/* The default is first, and NULL last. */
extern const struct policy *const policies[];

const struct policy *policy_find(const char *name);
/* Returns -EINVAL, and the names of the policies, unless @name is one. */
int check_policy(const char *name, struct error *why);

/* The least time from this node's last status update to one for this change, or zero for none. */
u64 policy_update_gap_ns(const struct policy *policy, struct node_view old, struct node_view new);
/* Whether @node, which watches us, gets such updates between heartbeats. */
bool policy_updates(const struct policy *policy, const struct placer *placer, unsigned int node);

static inline bool policy_has_groups(const struct policy *policy)
{
	return policy->audience >= AUDIENCE_GROUP;
}

#define for_each_available(node, placer)                                                          \
	for (unsigned int node##_at = 0, node;                                                    \
	     node##_at < (placer)->available_count && (node = (placer)->available[node##_at], 1); \
	     node##_at++)

static inline bool node_is_in_group(const struct placer *placer, unsigned int node)
{
	return placer->nodes[node].view.group == placer->nodes[PLACER_SELF].view.group;
}

/* Underloaded, and not about to be filled by our own offers. */
static inline bool node_lacks_files(const struct placement *job, unsigned int node)
{
	return job->lacks_files && job->lacks_files(job->context, node);
}

static inline bool node_has_room(const struct placer *placer, unsigned int node)
{
	const struct placer_node *known = &placer->nodes[node];

	/* An underloaded node is worth one offer, whatever its backlog: its rule may allow more. */
	return known->view.underloaded &&
	       (!known->offers || known->view.backlog + known->offers < known->view.cpus);
}

typedef bool node_filter(const struct placer *placer, const struct placement *job,
			 unsigned int node);

/* Free is eligible and with room. Untried is eligible, not this node, and new to the job. */
node_filter node_is_eligible, node_is_free, node_is_untried;

/* Whether at least @count nodes, which is not zero, pass @filter. */
bool policy_finds(const struct placer *placer, const struct placement *job, node_filter *filter,
		  unsigned int count);
bool placement_has_tried(const struct placement *job, unsigned int node);
/* Whether there is something against @node, and some other node that would do for @job. */
node_filter placer_avoids;

/* The choices that policies are made of. Those that find no node return PLACER_NOWHERE. */
#define REASON_LOCAL "it is local and was free"

static inline struct decision policy_offer(unsigned int node, bool force, const char *reason)
{
	return (struct decision){ .node = node, .force = force, .reason = reason };
}

/* Draws at random among the nodes that pass @filter: evenly, or in proportion to @weight. */
unsigned int policy_draw(struct placer *placer, const struct placement *job, node_filter *filter,
			 double (*weight)(const struct placer *placer, const void *context,
					  unsigned int node),
			 const void *context);

/* The node where a job would get the largest share of a CPU. */
unsigned int policy_least_loaded(struct placer *placer, const struct placement *job,
				 node_filter *filter);

/* Forces the job on the least loaded eligible node, or fails it. */
struct decision policy_share_least_loaded(struct placer *placer, const struct placement *job);
/* Forces the job on this node if that is eligible, or else on the least loaded. */
struct decision policy_stay(struct placer *placer, const struct placement *job, const char *reason);

#endif
