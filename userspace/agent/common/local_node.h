/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This node as a place to run things: what jobs and gangs both use, and how much of it is free. */
#ifndef LOADSHARE_AGENT_COMMON_LOCAL_NODE_H
#define LOADSHARE_AGENT_COMMON_LOCAL_NODE_H

#include "agent/common/gpu_pool.h"
#include "agent/common/launcher_client.h"
#include "agent/common/load.h"
#include "policy/queue/ledger.h"
#include "store/journal.h"

struct local_node {
	/* The caller sets these, and then calls local_node_init(). */
	struct cluster *cluster;
	const struct config *config;
	struct load *load;
	struct journal *journal;
	struct shares *shares;
	const struct node_info *info;
	int launcher;
	/* The user who started the agent. */
	uid_t owner;

	/* When the agent started, and when the node began to drain. */
	u64 since_ns, drained_ns;
	/* Of the launcher's monitor, since the launcher was last seen to work. */
	unsigned int launcher_silent_ticks;
	struct gpu_pool gpus;
	struct ledger ledger;
	struct watch epoch, prune;
};

void local_node_init(struct local_node *local);
void local_node_exit(struct local_node *local);

/* Whether @demand could be set aside now. @origin is NULL if no queue has it. */
bool local_node_has_room(struct local_node *local, const struct demand *demand,
			 const struct member *origin);
/* Bytes that are free, beyond the configured reserve for people who log in. May be negative. */
long long local_node_free_memory(const struct local_node *local);
/* An offer was refused for lack of room, so the origins are soon told to try again. */
void local_node_note_full(struct local_node *local);
void local_node_set_pending(struct local_node *local, struct member *from,
			    const Wire__PendingList *list);
/* Tells the cluster what is spare. Call it after each change to the ledger or to node.speed. */
void local_node_publish(struct local_node *local);

/* Stops taking jobs; or with no @reason, takes them again. It lasts over restarts. */
int local_node_drain(struct local_node *local, const char *reason, struct error *error);

#define LAUNCHER_STALLED "its launcher does not answer; is ls-launcher stopped?"

static inline bool launcher_is_stalled(const struct local_node *local)
{
	return local->launcher_silent_ticks >= 4;
}

#endif
