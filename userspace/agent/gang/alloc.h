/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A gang's allocation on this node: what is set aside for the gang, and its entry in the module.
 *
 * Allocations are not stored. The gang's client keeps resending the spec, and the agent keeps
 * resending it to the module. A restarted agent gets its allocations back that way, and if the
 * client or the agent dies, they expire. Until the client has resent the spec, a restarted agent
 * knows a gang only by its cgroup.
 */
#ifndef LOADSHARE_AGENT_GANG_ALLOC_H
#define LOADSHARE_AGENT_GANG_ALLOC_H

#include "agent/common/job_msg.h"
#include "agent/common/local_node.h"
#include "agent/gang/paging.h"

/* More than a job has between SIGTERM and SIGKILL. */
#define GANG_GRACE_NS (7 * NSEC_PER_SEC)

struct gang_alloc {
	struct gangs *gangs;
	char user[USER_NAME_SIZE];
	Wire__GangSpec *spec;
	/* This node's part of the spec. */
	Wire__GangPart *part;
	struct claim claim;
	/* The gang's first node, with which all the others compare clocks. */
	struct member *first_node;

	/* Until it is committed it is only held, and has no tasks. */
	bool is_committed;
	/* It stands for a cgroup that the agent's last run left, and its spec has only the id. */
	bool is_inherited;
	/* It ends at the earlier of the two deadlines. A renewal moves only the first. */
	u64 since_ns, lease_deadline_ns, kill_deadline_ns;
	/* Whether the module has the gang, and the module's last report on it. */
	bool is_scheduled;
	struct gang_report report;
	/* NULL until the gang has a process here. */
	struct recording *recording;
	struct gang_alloc *prev, *next;
};

struct gangs {
	struct local_node *local;
	struct paging *paging;
	struct gang_alloc *list;
	struct watch timer;
	/* Frees what a queued job's parts hold here, for its gang. Returns whether there were any.
	 */
	bool (*release_parts)(void *context, const char *user, u64 job);
	void *context;
};

void gangs_init(struct gangs *gangs, struct local_node *local, struct paging *paging);
/* The gangs run on, and their clients tell the next agent of them. */
void gangs_exit(struct gangs *gangs);
u32 gangs_count(const struct gangs *gangs);
/* Why the node admits nothing for now, or NULL. @is_new is false for a gang that already runs. */
const char *gangs_why_closed(const struct gangs *gangs, bool is_new);

/* For any user if @user is NULL. */
struct gang_alloc *gang_alloc_find(const struct gangs *gangs, u64 gang, const char *user);
/* @spec must have a part on this node. An inherited allocation of that gang is replaced. */
struct gang_alloc *gang_alloc_new(struct gangs *gangs, const char *user,
				  const Wire__GangSpec *spec);
/* Keeps the allocation for at least @lease_ns from now. */
void gang_alloc_renew(struct gang_alloc *alloc, u64 lease_ns);
/* Ends the allocation within @grace_ns, even if it is renewed. */
void gang_alloc_end_within(struct gang_alloc *alloc, u64 grace_ns);
/* Has the module schedule the gang from now on, taking turns with the rivals in @spec. */
int gang_alloc_commit(struct gang_alloc *alloc, const Wire__GangSpec *spec, struct error *error);
/* Makes a process a member, on the conditions of module_gang_join(). */
int gang_alloc_add_process(struct gang_alloc *alloc, pid_t pid, uid_t uid, u64 born_ns);
/* Kills what is in the gang's cgroup, returns other members to normal scheduling, frees @alloc. */
void gang_alloc_end(struct gang_alloc *alloc);

/* The memory that is set aside for @part, and the CPUs that count towards its user's limit. */
static inline u64 part_memory(const Wire__GangSpec *spec, const Wire__GangPart *part)
{
	return spec->resources->memory * part->ranks;
}

static inline u64 part_cpus(const Wire__GangSpec *spec, const Wire__GangPart *part)
{
	return (u64)max(spec->resources->cpus, 1U) * part->ranks;
}

/* A gang that processes join by name has no cgroup, and lasts as long as it has tasks. */
static inline bool gang_alloc_is_by_name(const struct gang_alloc *alloc)
{
	return alloc->spec->gang & GANG_BY_NAME;
}

/* requests.c */
/* Finds what rules out every user's gangs here. */
int gangs_check_node(const struct gangs *gangs, struct error *why);
request_fn handle_gang_bid, handle_gang_hold, handle_gang_commit, handle_gang_end, handle_gang_list,
	handle_gang_join;

#endif
