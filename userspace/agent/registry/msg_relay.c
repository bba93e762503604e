// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/registry/msg_relay.h"

#include "agent/common/direct_setup.h"
#include "base/program.h"

/* A node is reported unreachable only after this long, so that a restart goes unnoticed. */
#define OUTAGE_NS (250 * NSEC_PER_MSEC)

/* For all of one user's processes on a node. */
#define USER_CONNECTIONS_MAX (64 * PROCESS_CONNECTIONS_MAX)
/* Foreign connections to one public process: from all other users, and from each. */
#define FOREIGN_MAX (PROCESS_CONNECTIONS_MAX * 3 / 4)
#define FOREIGN_PER_USER_MAX (PROCESS_CONNECTIONS_MAX / 4)
/* Other users' messages are dropped while this many bytes are queued for the process. */
#define FOREIGN_BACKLOG_MAX (8U << 20)

struct relayed_connection {
	/* The other end. */
	struct address_key key;
	struct member *node;
	/* Another user's process opened it. */
	bool is_foreign;
	UT_hash_handle hh;
};

static struct relayed_connection *find(const struct local_process *process,
				       const struct address_key *key)
{
	struct relayed_connection *connection;

	HASH_FIND(hh, process->connections, key, address_key_size(key), connection);
	return connection;
}

static void untrack(struct local_process *process, struct relayed_connection *connection)
{
	process->client->quota->process_connections -= !connection->is_foreign;
	member_release(connection->node);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash. */
	HASH_DEL(process->connections, connection);
	free(connection);
}

static bool has_room(const struct local_process *process, const char *user, bool is_foreign)
{
	unsigned int all = 0, theirs = 0;

	if (HASH_COUNT(process->connections) >= PROCESS_CONNECTIONS_MAX)
		return false;
	if (!is_foreign)
		return process->client->quota->process_connections < USER_CONNECTIONS_MAX;
	/* To another user, a private process does not exist. */
	if (!process->is_public)
		return false;
	for (const struct relayed_connection *it = process->connections; it; it = it->hh.next) {
		all += it->is_foreign;
		theirs += it->is_foreign && !strcmp(it->key.user, user);
	}
	return all < FOREIGN_MAX && theirs < FOREIGN_PER_USER_MAX;
}

/*
 * Records that @msg passes between @process and @other. @node is the node of @other, or NULL if
 * that is unknown. Returns whether the message may pass.
 */
static bool track(struct local_process *process, const Wire__Address *other, struct member *node,
		  const Wire__ProcessMsg *msg, bool is_foreign)
{
	struct address_key key = address_key(other);
	struct relayed_connection *connection = find(process, &key);

	if (connection && (msg->status || !node)) {
		untrack(process, connection);
		return node;
	}
	if (connection)
		return true;
	if (msg->status || !node || !has_room(process, key.user, is_foreign))
		return false;
	connection = allocate(struct relayed_connection);
	*connection =
		(struct relayed_connection){ .key = key, .node = node, .is_foreign = is_foreign };
	HASH_ADD(hh, process->connections, key, address_key_size(&key), connection);
	process->client->quota->process_connections += !is_foreign;
	member_hold(node);
	return true;
}

static void send_status(struct local_process *process, Wire__Address *other,
			Wire__ProcessMsg__Status status)
{
	Wire__ProcessMsg msg = WIRE(process_msg, .from = other, .status = status);

	link_tell(process->client->link, .process_msg = &msg);
}

static void send_gone(struct member *node, Wire__Address *to, Wire__Address *from)
{
	Wire__ProcessMsg msg = WIRE(process_msg, .to = to, .from = from,
				    .status = WIRE__PROCESS_MSG__STATUS__GONE);

	cluster_tell(node, .process_msg = &msg);
}

/* Just after a restart, an end of an established connection may not have rejoined yet. */
static bool may_yet_appear(const struct registry *registry, const Wire__ProcessMsg *msg)
{
	return msg->destination_id && clock_ns() - registry->start_ns < ADOPTION_NS;
}

void msg_relay_send(struct local_process *sender, const Wire__ProcessMsg *msg)
{
	struct registry *registry = sender->registry;
	struct address_key key = address_key(msg->to);
	struct member *node = cluster_find(registry->cluster, key.node);
	Wire__Address to = address_from_key(&key);
	Wire__ProcessMsg sanitized = WIRE(process_msg, .to = &to, .from = &sender->address,
					  .source_id = msg->source_id,
					  .destination_id = msg->destination_id);
	Wire__Relay relay;

	if (msg->relay) {
		relay = wire_sanitize_relay(msg->relay);
		sanitized.relay = &relay;
	} else {
		sanitized.status = WIRE__PROCESS_MSG__STATUS__GONE;
	}
	if (track(sender, &to, node, &sanitized, false)) {
		msg_relay_member_changed(registry, node);
		cluster_tell(node, .process_msg = &sanitized);
	} else if (msg->relay && !may_yet_appear(registry, msg)) {
		send_status(sender, &to, WIRE__PROCESS_MSG__STATUS__GONE);
	}
}

/* Of two processes, the one whose node's name sorts first dials, and the other listens. */
static void pass_on(struct local_process *receiver, const struct member *from, Wire__ProcessMsg msg)
{
	const struct config *config = receiver->registry->config;
	int order = strcmp(receiver->address.node, from->name);
	Wire__DirectPorts ports;
	struct host_port address;

	msg.direct_host = order < 0 ? direct_setup_host(config, from, &address) : NULL;
	msg.direct_ports = order > 0 ? direct_setup_ports(config, &ports) : NULL;
	link_tell(receiver->client->link, .process_msg = &msg);
}

void msg_relay_receive(struct registry *registry, struct member *from, const Wire__ProcessMsg *msg)
{
	struct local_process *receiver = msg->to ? process_table_find(registry, msg->to) : NULL;
	bool is_foreign;

	if (!msg->to || !msg->from || strcmp(msg->from->node, from->name) != 0)
		return;
	is_foreign = receiver && strcmp(msg->from->user, receiver->name.user) != 0;
	if (is_foreign && msg->relay && link_backlog(receiver->client->link) > FOREIGN_BACKLOG_MAX)
		return;
	if (receiver && track(receiver, msg->from, from, msg, is_foreign))
		pass_on(receiver, from, *msg);
	else if (msg->relay && !may_yet_appear(registry, msg))
		send_gone(from, msg->from, msg->to);
}

void msg_relay_disconnect(struct local_process *process, bool has_gone)
{
	struct relayed_connection *connection, *next;

	HASH_ITER(hh, process->connections, connection, next) {
		Wire__Address to = address_from_key(&connection->key);

		if (has_gone)
			send_gone(connection->node, &to, &process->address);
		untrack(process, connection);
	}
}

void msg_relay_member_changed(struct registry *registry, const struct member *member)
{
	if (!member->up && registry->processes)
		watch_within(&registry->outage_timer, OUTAGE_NS);
}

void msg_relay_report_outages(void *context)
{
	struct registry *registry = context;
	struct relayed_connection *connection, *next;

	for (struct local_process *it = registry->processes; it; it = it->hh.next) {
		HASH_ITER(hh, it->connections, connection, next) {
			Wire__Address other = address_from_key(&connection->key);

			if (!connection->node->up)
				send_status(it, &other, WIRE__PROCESS_MSG__STATUS__UNREACHABLE);
		}
	}
}
