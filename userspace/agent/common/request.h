/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A request as its handler gets it. agent/dispatch.c has the table of all requests. */
#ifndef LOADSHARE_AGENT_COMMON_REQUEST_H
#define LOADSHARE_AGENT_COMMON_REQUEST_H

#include "agent/common/server.h"
#include "base/json.h"
#include "base/program.h"
#include "cluster/cluster.h"

struct request {
	/* Who asks, and from where. .rights and .is_admin are set only if the access needs them. */
	const char *user;
	struct user_rights rights;
	bool is_admin;
	const struct member *from;
	/* NULL if the request came as an RPC. */
	struct client *client;

	/* NULL for the few requests that are not a Query. */
	const Wire__Query *query;
	/* A message of the type that the table's row names. */
	void *args;

	/* The user who started the agent. */
	uid_t owner;
	/* For user_rights_get(). If that sets .pending, the request is handled again later. */
	struct nss_cache *users;
	struct nss_entry *pending;

	/* The handler fills in one of these. The answer's members must be from malloc(). */
	Wire__Answer *answer;
	struct error error;
};

/*
 * @part is the part of the agent that the table's row names. A handler returns 0 to send the
 * answer, or -errno to send the error. With -EINPROGRESS nothing is sent: the handler has taken
 * over the client, has set .pending, or wants the RPC to be repeated.
 */
typedef int request_fn(void *part, struct request *request);

/* A limited node's users are administrators at most on that node itself. */
static inline bool request_is_from_limited_node(const struct request *request)
{
	return request->from->index && member_is_limited(request->from);
}

/* Once the rights are known. */
static inline bool request_is_root(const struct request *request)
{
	const struct user_rights *rights = &request->rights;

	return rights->has_account && !request_is_from_limited_node(request) &&
	       (!rights->account.uid || rights->account.uid == request->owner);
}

/* Sets .rights and .is_admin. Returns as a handler does. */
static inline int request_find_rights(struct request *request, const struct config *config)
{
	int err = user_rights_get(request->users, config, request->user, &request->rights,
				  &request->pending, &request->error);

	request->is_admin = !err && !request_is_from_limited_node(request) &&
			    (request_is_root(request) || request->rights.in_admin_group);
	return err;
}

/* Each takes over @value and returns 0. Local answers have JSON as text, and RPCs' as data. */
static inline int answer_json_text(struct request *request, json_t *value)
{
	request->answer->text = must(json_dumps(value, JSON_REAL_PRECISION(15)));
	json_decref(value);
	return 0;
}

static inline int answer_json_data(struct request *request, json_t *value)
{
	char *text = must(json_dumps(value, JSON_COMPACT));

	request->answer->data = (ProtobufCBinaryData){ .len = strlen(text), .data = (u8 *)text };
	json_decref(value);
	return 0;
}

#endif
