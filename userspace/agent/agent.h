/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's parts, on one loop. Only agent.c and dispatch.c see them all. */
#ifndef LOADSHARE_AGENT_AGENT_H
#define LOADSHARE_AGENT_AGENT_H

#include "agent/admin/admin.h"
#include "agent/admin/rename.h"
#include "agent/admin/wait.h"
#include "agent/deferred.h"
#include "agent/files/files.h"
#include "agent/peer_cache.h"
#include "agent/registry/registry.h"

/* What startup.c opens while it is still root. */
struct agent_setup {
	struct event_base *loop;
	struct config *config;
	struct node_info info;
	int launcher, key_fd;
	struct keys keys;
	struct roster roster;
	struct server server;
	struct journal journal;
	struct telemetry *telemetry;
	struct faults faults;
};

struct agent {
	struct agent_setup *setup;
	struct cluster cluster;
	struct peer_cache peer_cache;
	struct rpc_client rpc;
	struct nss_cache users;
	struct deferred_rpc *deferred_rpcs;
	struct load load;
	struct shares shares;
	struct local_node local;

	struct origin origin;
	struct workflow workflow;
	struct exec exec;
	struct files files;
	struct gangs gangs;
	struct paging paging;
	struct registry registry;

	struct job_tables jobs;
	struct followers followers;
	struct subscriptions subscriptions;
	struct settings settings;
	struct rekey rekey;
	struct rename rename;
	struct metrics_http *metrics_http;
	struct watch hangup;
	bool serving;
};

/* Takes up the journal's jobs and joins the cluster. Call agent_exit() even if this fails. */
int agent_init(struct agent *agent, struct agent_setup *setup, struct error *error);
void agent_exit(struct agent *agent);

/* startup.c: runs until SIGINT or SIGTERM. With no @launcher_socket, it forks the launcher. */
int agent_run(struct config *config, const char *launcher_socket, struct error *error);

/* dispatch.c. The first is for struct rpc_client, and the others have a struct agent as context. */
bool dispatch_may_ask(const struct member *node, const char *user, Wire__Query__Topic topic);
server_request_fn dispatch_request;
void dispatch_peer_message(void *context, struct member *from, Wire__Peer *message);

#endif
