// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening, checking and closing connections. fragment.c handles the data that they carry. */
#include "lib/messaging/connection.h"

#include <sys/prctl.h>
#include <unistd.h>

/* For all other users together: their share of the tunnels, and the least time between starts. */
#define FOREIGN_TUNNELS_MAX (TUNNELS_MAX / 4)
#define FOREIGN_TUNNEL_PAUSE_NS (100 * NSEC_PER_MSEC)
#define LINGER_NS NSEC_PER_SEC

#define for_each_connection(conn, next, process) HASH_ITER(by_id, (process)->by_id, conn, next)

struct connection *connection_find(const struct loadshare_process *process, u64 conn_id)
{
	struct connection *conn;

	HASH_FIND(by_id, process->by_id, &conn_id, sizeof(conn_id), conn);
	return conn;
}

struct connection *connection_to(const struct loadshare_process *process,
				 const struct address_key *address)
{
	struct connection *conn;

	HASH_FIND(by_address, process->by_address, address, address_key_size(address), conn);
	return conn;
}

/* A NULL @relay closes the connection. The message is lost while there is no agent. */
static void send_msg(struct loadshare_process *process, const struct address_key *address,
		     u64 source_id, u64 destination_id, Wire__Relay *relay)
{
	Wire__Address to = address_from_key(address);
	Wire__ProcessMsg msg = WIRE(process_msg, .to = &to, .relay = relay, .source_id = source_id,
				    .destination_id = destination_id);

	if (process->link)
		link_tell(process->link, .process_msg = &msg);
}

static void transmit(void *context, Wire__Relay *relay)
{
	struct connection *conn = context;

	conn->relayed_acknowledgement = relay->acknowledged;
	send_msg(conn->process, &conn->remote.address, conn->local_id, conn->remote_id, relay);
}

static void acknowledge_through_agents(struct connection *conn)
{
	transmit(conn, &(Wire__Relay)WIRE(relay, .acknowledged = conn->channel.received));
}

static void channel_broke(void *context, int err)
{
	struct connection *conn = context;

	conn->is_broken = true;
}

static u64 acknowledged(const struct connection *conn)
{
	return conn->channel.sent - channel_in_flight(&conn->channel);
}

/* Only plain messages count: a call reports its own failure, and a dead caller needs no reply. */
static void note_loss(const struct connection *conn)
{
	bool is_lost = acknowledged(conn) < conn->last_message;
	const struct msg_buf *buf;

	DL_FOREACH(conn->outbox, buf)
		is_lost |= !buf->call;
	if (is_lost)
		format_into(conn->process->loss,
			    "(%s, %s) has ended, and may not have had all that it was sent",
			    conn->remote.index, conn->remote.id);
}

static void connection_free(void *context)
{
	struct connection *conn = context;
	struct loadshare_process *process = conn->process;
	struct msg_buf *buf, *next;

	/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash. */
	if (conn->by_address.tbl)
		HASH_DELETE(by_address, process->by_address, conn);
	if (conn->by_id.tbl)
		HASH_DELETE(by_id, process->by_id, conn);
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
	note_loss(conn);
	direct_exit(&conn->direct);
	watch_stop(&conn->linger);
	channel_exit(&conn->channel);
	DL_FOREACH_SAFE(conn->outbox, buf, next)
		free(buf);
	if (conn->partial)
		msg_buf_uncharge(conn->partial);
	free(conn->partial);
	free(conn);
	process_wake(process);
}

static void connection_abort(struct connection *conn)
{
	send_msg(conn->process, &conn->remote.address, conn->local_id, conn->remote_id, NULL);
	connection_free(conn);
}

/*
 * Retransmits at once whatever an outage has lost, rather than after a timeout. The acknowledgement
 * also tells a restarted agent of the connection.
 */
static void resume(struct connection *conn)
{
	conn->unreachable_ns = 0;
	if (conn->direct.state != DIRECT_UP)
		channel_resend(&conn->channel);
	acknowledge_through_agents(conn);
}

/* Takes a relay from either path. It may free the connection. */
static void relay_receive(void *context, const Wire__Relay *received)
{
	struct connection *conn = context;
	Wire__Relay relay = wire_sanitize_relay(received);

	/* Only the acknowledgements are taken. The sender will retransmit the event. */
	if (fragments_must_wait(conn))
		relay.sequence = 0;
	channel_receive(&conn->channel, &relay);
	/* Each request for a direct connection is answered, and the answers must not pile up. */
	if (conn->is_broken || channel_in_flight(&conn->channel) > 2ULL * IN_FLIGHT_MAX) {
		connection_abort(conn);
		return;
	}
	if (conn->unreachable_ns)
		resume(conn);
	fragments_send(conn);
	if (conn->process->is_leaving)
		process_wake(conn->process);
}

static void direct_changed(void *context)
{
	struct connection *conn = context;
	struct loadshare_process *process = conn->process;
	struct link *link = conn->direct.link;

	if (conn->direct.state == DIRECT_CONNECTING) {
		io_thread_add_link(process, link);
		process->tunnels++;
		process->foreign_tunnels += !!conn->foreign;
		if (conn->foreign)
			process->foreign_tunnel_ns = clock_ns();
	} else if (conn->direct.state == DIRECT_DOWN && link) {
		io_thread_remove_link(process, link);
		link_shut(link);
		process->tunnels--;
		process->foreign_tunnels -= !!conn->foreign;
		if (watch_is_due(&conn->linger))
			watch_soon(&conn->linger);
	}
}

/* A tunnel is an orphan. A program that adopts orphans would get a SIGCHLD and a zombie from it. */
static bool adopts_orphans(void)
{
	int is_subreaper = 0;

	prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
	return is_subreaper || getpid() == 1;
}

static bool may_start_tunnel(const struct connection *conn)
{
	const struct loadshare_process *process = conn->process;

	if (conn->foreign && (process->foreign_tunnels >= FOREIGN_TUNNELS_MAX ||
			      clock_ns() - process->foreign_tunnel_ns < FOREIGN_TUNNEL_PAUSE_NS))
		return false;
	return process->tunnels < TUNNELS_MAX && !adopts_orphans();
}

/* Only a received event starts a tunnel, and it replaces any that the connection has. */
static void permit_direct(struct connection *conn, const Wire__ProcessMsg *msg)
{
	bool is_allowed = (*msg->direct_host || msg->direct_ports) &&
			  (conn->direct.link || may_start_tunnel(conn));

	direct_may_dial(&conn->direct, is_allowed ? msg->direct_host : "");
	direct_may_listen(&conn->direct, is_allowed ? msg->direct_ports : NULL);
}

/* NULL if memory runs out. */
static struct foreign_user *foreign_user_get(struct loadshare_process *process, const char *user)
{
	struct foreign_user *foreign;

	LL_FOREACH(process->foreign_users, foreign)
		if (!strcmp(foreign->user, user))
			return foreign;
	foreign = calloc(1, sizeof(*foreign));
	if (!foreign)
		return NULL;
	copy_text(foreign->user, user);
	LL_PREPEND(process->foreign_users, foreign);
	return foreign;
}

static struct connection *connection_new(struct loadshare_process *process,
					 const struct address_key *address, u64 remote_id)
{
	static const struct channel_ops ops = { .transmit = transmit,
						.deliver = fragments_deliver,
						.broken = channel_broke };
	bool is_own = !strcmp(address->user, process->self.address.user);
	struct foreign_user *foreign = is_own ? NULL : foreign_user_get(process, address->user);
	struct connection *conn = is_own || foreign ? calloc(1, sizeof(*conn)) : NULL;
	Wire__Hello hello = WIRE(hello, .index = process->self.index, .id = process->self.id,
				 .application = process->application);

	if (!conn)
		return NULL;
	conn->process = process;
	conn->local_id = random_serial();
	conn->remote_id = remote_id;
	conn->foreign = foreign;
	full_name_set(&conn->remote, address, "", "");
	channel_init(&conn->channel, process->loop, &ops, conn);
	direct_init(&conn->direct, process->loop, &conn->channel);
	conn->direct.receive = relay_receive;
	conn->direct.changed = direct_changed;
	watch_timer(&conn->linger, process->loop, connection_free, conn);
	HASH_ADD(by_address, process->by_address, remote.address, address_key_size(address), conn);
	HASH_ADD(by_id, process->by_id, local_id, sizeof(u64), conn);
	if (!conn->by_address.tbl || !conn->by_id.tbl) {
		connection_free(conn);
		return NULL;
	}
	channel_tell(&conn->channel, FRAGMENTS, .hello = &hello);
	return conn;
}

int connection_open(struct loadshare_process *process, const struct address_key *address,
		    u64 *conn_id)
{
	struct connection *conn = connection_to(process, address);

	if (!conn && HASH_CNT(by_id, process->by_id) >= PROCESS_CONNECTIONS_MAX)
		return fail(EMFILE, "a process talks to at most %d others at a time",
			    PROCESS_CONNECTIONS_MAX);
	conn = conn ?: connection_new(process, address, 0);
	if (!conn)
		return fail_for_memory();
	*conn_id = conn->local_id;
	return 0;
}

int connection_check(const struct connection *conn, const struct loadshare_name *name)
{
	if (!conn || conn->is_broken)
		return fail(ESRCH, "(%s, %s) has ended", name->index ?: "*", name->id ?: "*");
	if (conn->unreachable_ns)
		return fail(EHOSTDOWN, "(%s, %s) is on %s, which is down", name->index ?: "*",
			    name->id ?: "*", conn->remote.address.node);
	return 0;
}

int connection_establish(struct loadshare_process *process, const struct loadshare_name *name,
			 u64 *conn_id, struct deadline deadline)
{
	Wire__Address wire = WIRE(address, .node = (char *)name->node, .user = (char *)name->user,
				  .serial = name->serial);
	struct address_key address = address_key(&wire);
	int err = connection_open(process, &address, conn_id);

	while (!err) {
		const struct connection *conn = connection_find(process, *conn_id);

		err = connection_check(conn, name);
		if (err || conn->is_established)
			break;
		err = process_wait(process, deadline_for_setup(deadline), "a process to answer");
	}
	return err;
}

int connection_send(struct loadshare_process *process, u64 conn_id,
		    const struct loadshare_name *name, const struct outgoing *outgoing,
		    struct deadline deadline)
{
	for (;;) {
		struct connection *conn = connection_find(process, conn_id);
		int err = connection_check(conn, name);

		if (!err && fragments_have_room(conn, outgoing->kind))
			return fragments_enqueue(conn, outgoing);
		err = err ?: process_wait(process, deadline, "the receiver to read");
		if (err)
			return err;
	}
}

void connection_consume(struct loadshare_process *process, struct msg_buf *buf)
{
	struct connection *conn = connection_find(process, buf->conn_id);

	inbox_remove(process, buf);
	msg_buf_uncharge(buf);
	if (!conn)
		return;
	conn->read += msg_buf_cost(buf);
	fragments_send(conn);
}

static void status_receive(struct connection *conn, const Wire__ProcessMsg *msg)
{
	if (msg->status == WIRE__PROCESS_MSG__STATUS__UNREACHABLE) {
		conn->unreachable_ns = conn->unreachable_ns ?: clock_ns();
		process_wake(conn->process);
	} else if (!msg->source_id || msg->source_id == conn->remote_id ||
		   msg->destination_id == conn->local_id) {
		if (conn->direct.state == DIRECT_UP)
			watch_within(&conn->linger, LINGER_NS);
		else
			connection_free(conn);
	}
}

static bool has_reopened(const struct connection *conn, const Wire__ProcessMsg *msg)
{
	return conn->remote_id && msg->source_id != conn->remote_id &&
	       (!msg->destination_id || msg->destination_id == conn->local_id);
}

void connections_receive(struct loadshare_process *process, const Wire__ProcessMsg *msg)
{
	struct address_key address = address_key(msg->from);
	struct connection *conn = connection_to(process, &address);

	if (conn && msg->status)
		status_receive(conn, msg);
	if (msg->status || !msg->relay || !msg->source_id)
		return;
	if (conn && has_reopened(conn, msg)) {
		connection_free(conn);
		conn = NULL;
	}
	if (!conn && !msg->destination_id)
		conn = connection_new(process, &address, msg->source_id);
	if (!conn || (msg->destination_id && msg->destination_id != conn->local_id)) {
		send_msg(process, &address, msg->destination_id ?: random_serial(), msg->source_id,
			 NULL);
		return;
	}
	conn->remote_id = msg->source_id;
	permit_direct(conn, msg);
	relay_receive(conn, msg->relay);
}

void connections_resume(struct loadshare_process *process)
{
	struct connection *conn, *next;

	for_each_connection(conn, next, process)
		resume(conn);
}

void connections_expire(struct loadshare_process *process)
{
	struct connection *conn, *next;

	for_each_connection(conn, next, process)
		if (conn->is_broken ||
		    (conn->unreachable_ns && clock_ns() - conn->unreachable_ns >= OUTAGE_MAX_NS))
			connection_abort(conn);
}

static struct connection *find_undelivered(struct loadshare_process *process, bool unreachable)
{
	struct connection *conn, *next;

	for_each_connection(conn, next, process)
		if (!!conn->unreachable_ns == unreachable &&
		    (conn->outbox || acknowledged(conn) < conn->last_fragment))
			return conn;
	return NULL;
}

int connections_flush(struct loadshare_process *process, struct deadline deadline)
{
	struct connection *conn;
	int err = 0;

	while (!err && find_undelivered(process, false))
		err = process_wait(process, deadline, "messages to arrive");
	conn = find_undelivered(process, true);
	if (!err && conn)
		err = connection_check(conn, &conn->remote.name);
	return err ?: *process->loss ? fail(ESRCH, "%s", process->loss) : 0;
}

void connections_exit(struct loadshare_process *process)
{
	struct connection *conn, *next;
	struct foreign_user *foreign, *following;

	for_each_connection(conn, next, process) {
		/* Otherwise the other end would think that its last messages were lost. */
		if (conn->direct.acknowledged < conn->channel.received)
			channel_acknowledge(&conn->channel);
		/* The close cannot overtake this one, and it needs no tunnel. */
		if (conn->relayed_acknowledgement < conn->channel.received)
			acknowledge_through_agents(conn);
		connection_free(conn);
	}
	LL_FOREACH_SAFE(process->foreign_users, foreign, following)
		free(foreign);
}
