// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of requests, and the way from a client's or a peer's message to its handler. */
#include "agent/agent.h"
#include "agent/origin/constraints.h"
#include "agent/origin/waiter.h"
#include "agent/registry/msg_relay.h"
#include "agent/registry/search.h"

/*
 * A limited node may ask only for its own users, who are never administrators. It is asked only for
 * those users too, but for queries that are about no user's things, and those marked OVERSEEN.
 */
enum access {
	ANYONE,
	/* Anyone whose uid has an account, since the request is recorded under the user's name. */
	ACCOUNT,
	/* Anyone, but the handler lets only an administrator reach other users' things. */
	OWN,
	/* The same, and root's query goes to limited nodes too. It tells them no more than names.
	 */
	OVERSEEN,
	/* Root, the user who started the agent, and node.admin_group. */
	ADMIN,
	/* Only the first two. Whoever chooses the key can act as any user. */
	ROOT,
};

enum request_route {
	/* The client's own agent handles it. */
	LOCAL,
	/* The same, after fetching all nodes' status: always, or if a requirement needs it. */
	SURVEY,
	SURVEY_IF_NEEDED,
	/* The same with the very latest status, or a scheduler would overfill one node. */
	SURVEY_LATEST,
	/* The nodes that the query names handle it, and check the access. It may repeat. */
	RPC,
};

/* A query is known by its topic. These are the requests that are no query. */
enum {
	REQUEST_SUBMIT = -1,
	REQUEST_RESUME = -2,
	REQUEST_ADOPT = -3,
	REQUEST_REGISTER = -4,
	REQUEST_FILES = -5,
};

#define QUERY(topic) WIRE__QUERY__TOPIC__##topic
#define PART(member) offsetof(struct agent, member)
#define ARGS(type) &wire__##type##__descriptor

static int handle_ping(void *part, struct request *request)
{
	return 0;
}

static const struct request_type {
	long long id;
	enum access access;
	enum request_route route;
	/* The handler, and the one part of the agent that it is given. */
	request_fn *handle;
	size_t part;
	/* The type of a query's arguments, or NULL if it has none. */
	const ProtobufCMessageDescriptor *args;
	/* For a change to the node, which is logged: the words before the arguments' key. */
	const char *verb;
} request_types[] = {
	{ REQUEST_SUBMIT, ACCOUNT, SURVEY_IF_NEEDED, handle_submit, PART(origin) },
	{ REQUEST_RESUME, ANYONE, LOCAL, handle_resume, PART(origin) },
	{ REQUEST_ADOPT, ANYONE, LOCAL, handle_adopt, PART(exec) },
	{ REQUEST_FILES, ACCOUNT, LOCAL, handle_files, PART(files) },
	{ QUERY(JOBS), OVERSEEN, RPC, handle_jobs, PART(jobs), ARGS(job_selector) },
	{ QUERY(KILL), OVERSEEN, RPC, handle_kill, PART(jobs), ARGS(job_selector) },
	{ QUERY(CONTROL), OVERSEEN, RPC, handle_control, PART(jobs), ARGS(control_args) },
	{ QUERY(WHY), OVERSEEN, RPC, handle_why, PART(origin), ARGS(job_selector) },
	{ QUERY(RERUN), ACCOUNT, RPC, handle_rerun, PART(origin), ARGS(rerun_args) },
	{ QUERY(USAGE), OVERSEEN, RPC, handle_usage, PART(exec), ARGS(usage_args) },
	{ QUERY(LOGS), OVERSEEN, RPC, handle_logs, PART(local), ARGS(logs_args) },
	{ QUERY(WAIT), ANYONE, LOCAL, handle_wait, PART(followers), ARGS(wait_args) },
	{ QUERY(SUBSCRIBE), OVERSEEN, RPC, handle_subscribe, PART(subscriptions), ARGS(wait_args) },
	{ QUERY(LEARN), ACCOUNT, LOCAL, handle_learn, PART(local), ARGS(runtime_list) },
	{ QUERY(RECALL), ACCOUNT, LOCAL, handle_recall, PART(local), ARGS(runtime_list) },

	{ QUERY(NODES), ANYONE, SURVEY, handle_nodes, PART(origin) },
	{ QUERY(CANDIDATES), ANYONE, SURVEY_LATEST, handle_candidates, PART(origin) },
	{ QUERY(PLACE), ANYONE, SURVEY_IF_NEEDED, handle_place, PART(origin), ARGS(key_value) },
	{ QUERY(AUTOMATON), ANYONE, LOCAL, handle_automaton, PART(origin), ARGS(key_value) },

	{ QUERY(GANG_BID), OWN, RPC, handle_gang_bid, PART(gangs) },
	{ QUERY(GANG_HOLD), OWN, RPC, handle_gang_hold, PART(gangs) },
	{ QUERY(GANG_COMMIT), OWN, RPC, handle_gang_commit, PART(gangs) },
	{ QUERY(GANG_END), OWN, RPC, handle_gang_end, PART(gangs) },
	{ QUERY(GANG_LIST), OVERSEEN, RPC, handle_gang_list, PART(gangs) },
	{ QUERY(GANG_JOIN), OWN, LOCAL, handle_gang_join, PART(gangs), ARGS(gang_join_args) },
	{ QUERY(GANG_PAGING), OWN, RPC, handle_gang_paging, PART(paging), ARGS(job_selector) },

	{ REQUEST_REGISTER, ACCOUNT, LOCAL, handle_register, PART(registry) },
	{ QUERY(FIND), OWN, RPC, handle_find, PART(registry), ARGS(find_args) },

	{ QUERY(PING), ANYONE, RPC, handle_ping },
	{ QUERY(STATUS), ANYONE, LOCAL, handle_status, PART(local) },
	{ QUERY(METRICS), ANYONE, LOCAL, handle_metrics, PART(jobs), ARGS(key_value) },
	{ QUERY(DOCTOR), OVERSEEN, RPC, handle_doctor, PART(local), ARGS(job_selector) },
	{ QUERY(GET), ANYONE, LOCAL, handle_get, PART(settings), ARGS(key_value) },
	{ QUERY(SET), ADMIN, RPC, handle_set, PART(settings), ARGS(key_value), "set " },
	{ QUERY(SAVE), ADMIN, RPC, handle_save, PART(settings), ARGS(key_value), "save " },
	{ QUERY(DRAIN), ADMIN, RPC, handle_drain, PART(jobs), ARGS(key_value), "drain" },
	{ QUERY(UNDRAIN), ADMIN, RPC, handle_undrain, PART(local), ARGS(key_value), "undrain" },
	{ QUERY(FORGET), ADMIN, RPC, handle_forget, PART(cluster), ARGS(key_value), "forget " },
	{ QUERY(REKEY), ROOT, RPC, handle_rekey, PART(rekey), ARGS(key_value), "rekey: " },
	{ QUERY(REVOKE), ROOT, RPC, handle_revoke, PART(cluster), ARGS(key_value), "revoke " },
};

static const struct request_type *find_type(long long id)
{
	for (size_t i = 0; i < ARRAY_SIZE(request_types); i++)
		if (request_types[i].id == id)
			return &request_types[i];
	return NULL;
}

bool dispatch_may_ask(const struct member *node, const char *user, Wire__Query__Topic topic)
{
	const struct request_type *type = find_type((u32)topic);
	enum access access = type ? type->access : OWN;

	if (access == ANYONE || access == ADMIN || access == ROOT || member_serves(node, user))
		return true;
	return access == OVERSEEN && !strcmp(user, "root") &&
	       !member_is_limited(node->cluster->self);
}

static Wire__JobSpec *spec_of(const Wire__Local *message)
{
	return message->new_spec ?: message->spec;
}

/* NULL for a request of a later release. */
static const struct request_type *type_of(Wire__Local *message, struct request *request)
{
	request->args = spec_of(message);
	if (request->args)
		return find_type(REQUEST_SUBMIT);
	request->args = message->notice;
	if (is_notice(message->notice, RESUME))
		return find_type(REQUEST_RESUME);
	if (is_notice(message->notice, ADOPT))
		return find_type(REQUEST_ADOPT);
	request->args = message->registry_request;
	if (message->registry_request)
		return find_type(REQUEST_REGISTER);
	request->args = message->files;
	if (message->files)
		return find_type(REQUEST_FILES);
	request->query = message->query;
	return message->query ? find_type((u32)message->query->topic) : NULL;
}

static int check_access(const struct local_node *local, enum access access, struct request *request)
{
	int err;

	if (access != ANYONE && request_is_from_limited_node(request) &&
	    !member_speaks_for(request->from, request->user))
		return error_set(&request->error, EPERM, "%s does not speak for %s",
				 request->from->name, request->user);
	if (access == ACCOUNT && !*request->user)
		return error_set(&request->error, EPERM,
				 "uid %u has no account, and users go by name",
				 request->client ? request->client->uid : -1U);
	/* The name service can be slow, so it is asked only where its answer matters. */
	if (access == ANYONE || access == ACCOUNT)
		return 0;
	err = request_find_rights(request, local->config);
	if (err)
		return err;
	if (access == OWN || access == OVERSEEN ||
	    (access == ADMIN ? request->is_admin : request_is_root(request)))
		return 0;
	if (request_is_from_limited_node(request))
		return error_set(&request->error, EPERM, "%s is not fully trusted",
				 request->from->name);
	return error_set(&request->error, EPERM, "only root%s may; try sudo",
			 access == ADMIN ? " and node.admin_group" : "");
}

static void log_change(const struct request_type *type, struct request *request, int err)
{
	const Wire__KeyValue *args = request->args;

	if (err)
		error_prefix(&request->error, err, "cannot %s%s on %s: ", type->verb, args->key,
			     request->from->cluster->self->name);
	else
		/* The value of a rekey is the key itself. */
		say("%s on %s: %s%s %s", request->user, request->from->name, type->verb, args->key,
		    type->access == ROOT ? "" : args->value);
}

static Wire__Answer *error_answer(int err, const char *text)
{
	return must(
		wire_copy(&(Wire__Answer)WIRE(answer, .error = -err, .text = (char *)text).base));
}

/* The only caller of handlers. Returns the answer, to be freed; or NULL if none is to be sent. */
static Wire__Answer *handle(struct agent *agent, const struct request_type *type,
			    struct request *request)
{
	int err;

	if (type->args)
		request->args = wire_convert(&request->query->base, type->args);
	if (type->args && !request->args)
		return error_answer(-EINVAL, "the request is garbled");
	request->answer = allocate(Wire__Answer);
	wire__answer__init(request->answer);
	request->users = &agent->users;
	request->owner = agent->local.owner;

	err = check_access(&agent->local, type->access, request);
	err = err ?: type->handle((char *)agent + type->part, request);
	if (type->verb && !request->pending)
		log_change(type, request, err);
	if (type->args)
		protobuf_c_message_free_unpacked(request->args, NULL);
	if (!err)
		return request->answer;
	wire__answer__free_unpacked(request->answer, NULL);
	return err == -EINPROGRESS ? NULL : error_answer(err, request->error.text);
}

static void handle_locally(void *context, struct client *client, Wire__Local *message)
{
	struct agent *agent = context;
	struct request request = { .user = client->user,
				   .from = agent->cluster.self,
				   .client = client };
	Wire__Answer *answer = handle(agent, type_of(message, &request), &request);

	if (answer)
		client_reply(client, answer);
	else if (request.pending)
		defer_request(request.pending, client, message, handle_locally, agent);
	wire__answer__free_unpacked(answer, NULL);
}

/* A node of release 0.1.0 would ignore the whole RPC, and seem to be down. */
static bool has_valid_args(const struct request_type *type, const Wire__Query *query)
{
	ProtobufCMessage *args = wire_convert(&query->base, type->args);
	bool is_valid = args;

	protobuf_c_message_free_unpacked(args, NULL);
	return is_valid;
}

void dispatch_request(void *context, struct client *client, Wire__Local *message)
{
	struct request request = {};
	const struct request_type *type = type_of(message, &request);
	/* Another node may know a topic that this one does not. */
	enum request_route route = type ? type->route : RPC;
	Wire__Query *query = message->query;
	Wire__JobSpec *spec = spec_of(message);
	Wire__Constraints *constraints = spec  ? spec->constraints :
					 query ? query->constraints :
						 NULL;
	struct agent *agent = context;

	/* A user must not be able to set a field that only a later release would check. */
	if (!request.query)
		wire_drop_unknown(&message->base);
	if (message->waiter)
		waiter_start(client, &agent->cluster, message->waiter);
	if (route == SURVEY_IF_NEEDED)
		route = constraints && constraints_need_survey(constraints, &agent->cluster) ?
				SURVEY :
				LOCAL;

	if (route == LOCAL) {
		handle_locally(agent, client, message);
	} else if (route != RPC) {
		rpc_survey(&agent->rpc, client, message, route == SURVEY_LATEST, handle_locally,
			   agent);
	} else if (!query || !query->topic) {
		client_answer(client, -EOPNOTSUPP,
			      "the agent does not know this request; upgrade it");
	} else if (type && type->args && !has_valid_args(type, query)) {
		client_answer(client, -EINVAL, "the request is garbled");
	} else {
		/* It is the client's node that knows which directories are shared. */
		if (constraints)
			constraints->any_directory = constraints_may_travel(constraints,
									    agent->local.config);
		rpc_forward(&agent->rpc, client, query);
	}
}

static void serve_rpc(void *context, struct member *from, const Wire__Rpc *rpc)
{
	struct agent *agent = context;
	struct request request = { .user = rpc->user, .from = from, .query = rpc->query };
	const struct request_type *type = find_type((u32)rpc->query->topic);
	Wire__Answer *answer, reply;

	if (type && type->route == RPC)
		answer = handle(agent, type, &request);
	else
		answer = error_answer(error_set(&request.error, EOPNOTSUPP,
						"%s does not know this request; upgrade it",
						agent->cluster.self->name),
				      request.error.text);
	if (request.pending)
		defer_rpc(&agent->deferred_rpcs, request.pending, from, rpc, serve_rpc, agent);
	if (!answer)
		return;
	reply = *answer;
	reply.error_name = (char *)error_name((int)reply.error);
	/* With no answer the query is repeated, and a descriptor may be free by then. */
	if (reply.error != EMFILE && reply.error != ENFILE)
		cluster_tell(from, .rpc = &(Wire__Rpc)WIRE(rpc, .id = rpc->id, .answer = &reply));
	wire__answer__free_unpacked(answer, NULL);
}

void dispatch_peer_message(void *context, struct member *from, Wire__Peer *message)
{
	struct agent *agent = context;

	if (message->job_msg) {
		followers_receive(&agent->followers, message->job_msg);
		tracker_receive(&agent->workflow.tracker, message->job_msg);
		exec_receive(&agent->exec, from, message->job_msg);
		origin_receive(&agent->origin, from, message->job_msg);
	}
	if (message->files)
		files_receive(&agent->files, from, message->files);
	if (message->handover)
		workflow_receive(&agent->workflow, from, message->handover);
	if (message->pending)
		local_node_set_pending(&agent->local, from, message->pending);
	if (message->suspicion)
		learning_receive(&agent->origin.learning, message->suspicion);
	if (message->rpc && message->rpc->query)
		serve_rpc(agent, from, message->rpc);
	else if (message->rpc)
		rpc_receive_answer(&agent->rpc, from, message->rpc);
	if (message->process_msg)
		msg_relay_receive(&agent->registry, from, message->process_msg);
}
