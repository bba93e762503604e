/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Carries a user's query to some nodes, and their answers back. A query is repeated until it is
 * answered, so handling one twice must be harmless. Each node checks the user's access for itself.
 */
#ifndef LOADSHARE_AGENT_COMMON_RPC_CLIENT_H
#define LOADSHARE_AGENT_COMMON_RPC_CLIENT_H

#include "agent/common/request.h"

struct rpc_client {
	struct cluster *cluster;
	struct rpc *calls;
	/* From the table of requests: whether @user's query of that topic may go to @node. */
	bool (*may_ask)(const struct member *node, const char *user, Wire__Query__Topic topic);
};

typedef void rpc_answer_fn(void *context, const Wire__Answer *answer);

/* Sends @query to the nodes that it names, and passes their answers to @client. */
void rpc_forward(struct rpc_client *rpcs, struct client *client, const Wire__Query *query);
void rpc_receive_answer(struct rpc_client *rpcs, struct member *from, const Wire__Rpc *message);

/*
 * For the agent's own use: asks the nodes that @query names and that are up, of which there must be
 * one. @take is called from the loop, and the RPC is freed after the answer that has no .more.
 * Until then anyone but @take can cancel it.
 */
struct rpc *rpc_ask(struct rpc_client *rpcs, const char *user, const Wire__Query *query,
		    rpc_answer_fn *take, void *context);
watch_fn rpc_cancel;

/*
 * Pings the nodes whose status we do not have, or with @refreshes all nodes. Calls @done with a
 * copy of @request when each has answered or timed out.
 */
void rpc_survey(struct rpc_client *rpcs, struct client *client, const Wire__Local *request,
		bool refreshes, server_request_fn *done, void *context);

#endif
