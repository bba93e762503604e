// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/rpc_client.h"

#include <utlist.h>

#define REPEAT_NS (500 * NSEC_PER_MSEC)
/* How long a refresh waits for a node whose last status is recent enough to use. */
#define REFRESH_NS (100 * NSEC_PER_MSEC)
#define TIMEOUT_NS (5 * NSEC_PER_SEC)
#define QUERY_MAX 4096
/* A query with a gang's spec may be this much larger. */
#define GANG_SPEC_MAX \
	(PATH_MAX + GANG_NODES_MAX * (NODE_NAME_SIZE + 16) + LOADSHARE_RIVALS_MAX * 16)

struct rpc {
	u64 id, since_ns;
	struct rpc_client *rpcs;
	/* NULL for the agent's own RPC. */
	struct client *client;
	Wire__Query *query;
	/* The nodes that have yet to answer. */
	struct member **nodes;
	unsigned int count;
	char user[USER_NAME_SIZE];
	rpc_answer_fn *take;
	/* For a survey, whose answers the client does not get. */
	server_request_fn *done;
	void *context;
	Wire__Local *request;
	bool refreshes;
	struct watch repeat;
	struct rpc *prev, *next;
};

void rpc_cancel(void *context)
{
	struct rpc *rpc = context;

	if (rpc->client)
		rpc->client->ops = NULL;
	while (rpc->count)
		member_release(rpc->nodes[--rpc->count]);
	DL_DELETE(rpc->rpcs->calls, rpc);
	watch_stop(&rpc->repeat);
	wire__query__free_unpacked(rpc->query, NULL);
	wire__local__free_unpacked(rpc->request, NULL);
	free(rpc->nodes);
	free(rpc);
}

static void take_answer(struct rpc *rpc, unsigned int index, Wire__Answer answer)
{
	struct member *node = rpc->nodes[index];

	rpc->nodes[index] = rpc->nodes[--rpc->count];
	member_release(node);
	answer.node = node->name;
	answer.more = rpc->count > 0;
	/* Architectures number their errors differently. */
	if (answer.error_name && *answer.error_name)
		answer.error = error_by_name(answer.error_name);
	if (rpc->take)
		rpc->take(rpc->context, &answer);
	else if (!rpc->done)
		link_tell(rpc->client->link, .answer = &answer);
}

static void finish_if_answered(struct rpc *rpc)
{
	struct rpc finished = *rpc;

	if (rpc->count)
		return;
	/* The RPC is freed first, since the request's handler may take over the client. */
	rpc->request = NULL;
	rpc_cancel(rpc);
	if (finished.done)
		finished.done(finished.context, finished.client, finished.request);
	wire__local__free_unpacked(finished.request, NULL);
}

static bool may_ask(const struct rpc *rpc, const struct member *node)
{
	return rpc->rpcs->may_ask(node, rpc->user, rpc->query->topic);
}

static void ask(void *context)
{
	struct rpc *rpc = context;
	Wire__Rpc message = WIRE(rpc, .id = rpc->id, .user = rpc->user, .query = rpc->query);
	u64 waited_ns = min(clock_ns() - rpc->since_ns, cluster_listened_ns(rpc->rpcs->cluster));
	char text[TEXT_SIZE];

	for (unsigned int i = rpc->count; i--;) {
		struct member *node = rpc->nodes[i];

		if (!may_ask(rpc, node)) {
			format_into(text, "%s does not speak for %s",
				    member_speaks_for(node, rpc->user) ? "this node" : node->name,
				    rpc->user);
			take_answer(rpc, i,
				    (Wire__Answer)WIRE(answer, .error = EPERM, .text = text));
			continue;
		}
		if (node->up &&
		    waited_ns < (rpc->refreshes && node->fresh ? REFRESH_NS : TIMEOUT_NS)) {
			cluster_tell(node, .rpc = &message);
			continue;
		}
		format_into(text, "%s %s; try again when it is back", node->name,
			    node->up ? "does not answer" : "is down");
		take_answer(rpc, i, (Wire__Answer)WIRE(answer, .error = EHOSTDOWN, .text = text));
	}
	watch_after(&rpc->repeat,
		    rpc->refreshes && waited_ns < REFRESH_NS ? REFRESH_NS : REPEAT_NS);
	finish_if_answered(rpc);
}

static struct rpc *rpc_new(struct rpc_client *rpcs, struct client *client, const Wire__Query *query)
{
	static const struct link_ops client_ops = { .closed = rpc_cancel };
	struct cluster *cluster = rpcs->cluster;
	struct rpc *rpc = allocate(struct rpc);

	*rpc = (struct rpc){ .id = random_u64(),
			     .since_ns = clock_ns(),
			     .rpcs = rpcs,
			     .client = client,
			     .query = must(wire_copy(&query->base)),
			     .nodes = allocate_array(struct member *, cluster->member_count) };
	DL_APPEND(rpcs->calls, rpc);
	watch_timer(&rpc->repeat, cluster->loop, ask, rpc);
	if (client) {
		copy_text(rpc->user, client->user);
		client->ops = &client_ops;
		client->context = rpc;
	}
	return rpc;
}

static void address_to(struct rpc *rpc, struct member *node)
{
	rpc->nodes[rpc->count++] = node;
	member_hold(node);
}

static bool is_for_gang(const Wire__Query *query)
{
	return query->spec && query->spec->n_parts;
}

static bool is_addressed(const struct rpc *rpc, const struct member *node)
{
	const Wire__Query *query = rpc->query;

	if (is_for_gang(query))
		return gang_spec_part(query->spec, node->name);
	if (query->everywhere)
		return member_is_listed(node) && may_ask(rpc, node);
	return *query->node ? !strcmp(query->node, node->name) : node == node->cluster->self;
}

/* The name of a node that @query is for and that the cluster lacks, or NULL. */
static const char *find_unknown_node(const struct cluster *cluster, const Wire__Query *query)
{
	for (size_t i = 0; is_for_gang(query) && i < query->spec->n_parts; i++)
		if (!cluster_find(cluster, query->spec->parts[i]->node))
			return query->spec->parts[i]->node;
	return *query->node && !cluster_find(cluster, query->node) ? query->node : NULL;
}

void rpc_forward(struct rpc_client *rpcs, struct client *client, const Wire__Query *query)
{
	struct cluster *cluster = rpcs->cluster;
	const char *unknown = find_unknown_node(cluster, query);
	struct rpc *rpc;
	struct error error;
	int err = 0;

	if (wire__query__get_packed_size(query) > QUERY_MAX + (query->spec ? GANG_SPEC_MAX : 0))
		err = error_set(&error, E2BIG, "a request's words have at most %d bytes together",
				QUERY_MAX);
	else if (unknown)
		err = error_set(&error, ENOENT, "there is no node '%s'; 'lsctl nodes' lists them",
				unknown);
	if (err) {
		client_answer(client, err, error.text);
		return;
	}
	rpc = rpc_new(rpcs, client, query);
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (is_addressed(rpc, cluster->members[i]))
			address_to(rpc, cluster->members[i]);
	ask(rpc);
}

struct rpc *rpc_ask(struct rpc_client *rpcs, const char *user, const Wire__Query *query,
		    rpc_answer_fn *take, void *context)
{
	struct rpc *rpc = rpc_new(rpcs, NULL, query);
	struct cluster *cluster = rpcs->cluster;

	copy_text(rpc->user, user);
	rpc->take = take;
	rpc->context = context;
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (cluster->members[i]->up && is_addressed(rpc, cluster->members[i]))
			address_to(rpc, cluster->members[i]);
	/* A refusal must come from the loop, as any answer does. */
	if (rpc->count && !may_ask(rpc, rpc->nodes[0]))
		watch_after(&rpc->repeat, REPEAT_NS);
	else
		ask(rpc);
	return rpc;
}

void rpc_survey(struct rpc_client *rpcs, struct client *client, const Wire__Local *request,
		bool refreshes, server_request_fn *done, void *context)
{
	struct rpc *rpc = rpc_new(rpcs, client,
				  &(Wire__Query)WIRE(query, .topic = WIRE__QUERY__TOPIC__PING));
	struct cluster *cluster = rpcs->cluster;

	rpc->refreshes = refreshes;
	rpc->done = done;
	rpc->context = context;
	rpc->request = must(wire_copy(&request->base));
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (cluster->members[i]->up && (refreshes || !cluster->members[i]->fresh))
			address_to(rpc, cluster->members[i]);
	ask(rpc);
}

/* A node waits for its name service, and limits that wait itself. */
static void extend(struct rpc *rpc)
{
	rpc->since_ns = clock_ns();
	if (rpc->client)
		client_tell_delayed(rpc->client);
}

void rpc_receive_answer(struct rpc_client *rpcs, struct member *from, const Wire__Rpc *message)
{
	Wire__Answer answer;
	struct rpc *rpc;

	DL_SEARCH_SCALAR(rpcs->calls, rpc, id, message->id);
	/* A limited node must not keep an administrator's query to all nodes open. */
	if (rpc && message->is_delayed && !member_is_limited(from))
		extend(rpc);
	if (!rpc || !message->answer)
		return;
	answer = *message->answer;
	answer.is_untrusted = !member_speaks_for(from, rpc->user);
	/* Nor must its error fail a query to all nodes, on any page, so it counts as missing. */
	if ((answer.error || *answer.error_name) && answer.is_untrusted &&
	    (rpc->query->everywhere || rpc->query->cursor))
		answer = (Wire__Answer)WIRE(answer, .error = EHOSTDOWN, .text = answer.text);
	for (unsigned int i = rpc->count; i--;)
		if (rpc->nodes[i] == from)
			take_answer(rpc, i, answer);
	finish_if_answered(rpc);
}
