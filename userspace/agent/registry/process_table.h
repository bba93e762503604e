/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The processes that have joined on this node, and their entries. No other node stores an entry,
 * and it lasts only as long as its process's link. So nothing needs cleaning up when a process or a
 * node dies, and a restarted agent learns everything from the processes that reconnect.
 *
 * An entry belongs to the user at the other end of the socket. Each user has a namespace of their
 * own, so no one can take or replace another's entry.
 */
#ifndef LOADSHARE_AGENT_REGISTRY_PROCESS_TABLE_H
#define LOADSHARE_AGENT_REGISTRY_PROCESS_TABLE_H

#include "agent/common/config.h"
#include "agent/common/job_msg.h"
#include "agent/common/server.h"
#include "agent/registry/lookup_cache.h"
#include "wire/naming.h"

struct registry {
	struct cluster *cluster;
	const struct config *config;
	struct lookup_cache cache;
	struct local_process *processes;
	u64 start_ns;
	/* For search.c. */
	struct search_budget *budgets;
	/* For msg_relay.c. */
	struct watch outage_timer;
};

struct local_process {
	/* The serial and the user. */
	struct job_key name;
	struct registry *registry;
	struct client *client;
	/* Shows the exit even if a forked child holds the link open. Negative if unavailable. */
	int pid_fd;
	struct watch exited;
	Wire__Address address;
	Wire__Counts counts;
	u64 application, job;

	/* Ready to be sent: each points to the address and counts above. */
	Wire__Entry *entries;
	size_t entry_count;
	bool is_public;

	struct relayed_connection *connections;
	UT_hash_handle hh;
};

struct local_process *process_table_find(const struct registry *registry,
					 const Wire__Address *address);

/* Replaces all the entries of @process, or on failure changes nothing. */
int process_table_register(struct local_process *process, const Wire__Registration *registration,
			   struct error *error);
void process_table_unregister(struct local_process *process);

#endif
