/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Serves the link of each process that joins here: its registrations, lookups and messages. */
#ifndef LOADSHARE_AGENT_REGISTRY_REGISTRY_H
#define LOADSHARE_AGENT_REGISTRY_REGISTRY_H

#include "agent/registry/process_table.h"

void registry_init(struct registry *registry, struct cluster *cluster, const struct config *config,
		   struct rpc_client *rpcs);
/* The processes keep running and rejoin the next agent, so they are not reported as gone. */
void registry_exit(struct registry *registry);

/* Takes over the client, which is a process that joins. */
request_fn handle_register;

#endif
