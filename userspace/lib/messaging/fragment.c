// SPDX-License-Identifier: LGPL-2.1-or-later
/* Cuts messages into the fragments of a connection's events, and reassembles them. */
#include "lib/messaging/connection.h"

#define WINDOW (4U << 20)
/* Unread bytes at which another user must wait, and at which their connection is closed. */
#define FOREIGN_WINDOW (128U << 20)
#define FOREIGN_MAX (1U << 30)

#define ACKNOWLEDGE_EVERY 8
/* This leaves room in a packet for the addresses. */
#define EVENT_BYTES (WIRE_CHUNK_MAX - 1024)
#define FRAGMENT_HEADER_BYTES 96
#define EVENT_FRAGMENTS 128
/* How long a server's report of its backlog is used. */
#define BACKLOG_TTL_NS NSEC_PER_SEC

struct event_draft {
	Wire__Fragment fragments[EVENT_FRAGMENTS], *pointers[EVENT_FRAGMENTS];
	size_t count, bytes;
};

static bool is_reply(const struct msg_buf *buf)
{
	return buf->kind == WIRE__FRAGMENT__KIND__REPLY;
}

/* Adds the next fragment of @buf. During fragments_enqueue() the items are still the caller's. */
static void add_fragment(struct event_draft *draft, struct msg_buf *buf, u32 backlog)
{
	size_t size = min(buf->size - buf->done,
			  EVENT_BYTES - FRAGMENT_HEADER_BYTES - draft->bytes);
	Wire__Fragment *fragment = &draft->fragments[draft->count];

	*fragment = buf->is_begun ? (Wire__Fragment)WIRE(fragment) : msg_buf_to_fragment(buf);
	fragment->backlog = is_reply(buf) ? backlog : 0;
	fragment->data.data = (u8 *)buf->message.data.items + buf->done;
	fragment->data.len = size;
	buf->is_begun = true;
	buf->done += size;
	draft->pointers[draft->count++] = fragment;
	draft->bytes += FRAGMENT_HEADER_BYTES + size;
}

static void send_event(struct connection *conn)
{
	struct msg_buf *buf, *next;
	struct event_draft draft;

	draft.count = draft.bytes = 0;
	DL_FOREACH(conn->outbox, buf) {
		if (draft.count == EVENT_FRAGMENTS ||
		    draft.bytes + FRAGMENT_HEADER_BYTES >= EVENT_BYTES)
			break;
		add_fragment(&draft, buf, conn->process->calls_waiting);
	}
	conn->read_reported = conn->read;
	channel_tell(&conn->channel, FRAGMENTS, .number = conn->read, .fragments = draft.pointers,
		     .n_fragments = draft.count);
	if (draft.count)
		conn->last_fragment = conn->channel.sent;

	DL_FOREACH_SAFE(conn->outbox, buf, next) {
		if (!buf->is_begun || buf->done < buf->size)
			break;
		if (!buf->call)
			conn->last_message = conn->channel.sent;
		if (conn->queued >= WINDOW)
			process_wake(conn->process);
		conn->queued -= msg_buf_cost(buf);
		DL_DELETE(conn->outbox, buf);
		free(buf);
	}
}

/* Credit goes out every quarter window, and at once if it would unblock the sender. */
static bool owes_credit(const struct connection *conn)
{
	return conn->read - conn->read_reported >= WINDOW / 4 ||
	       (conn->received - conn->read_reported >= WINDOW &&
		conn->received - conn->read < WINDOW);
}

void fragments_send(struct connection *conn)
{
	while (!conn->is_broken && channel_in_flight(&conn->channel) < IN_FLIGHT_MAX &&
	       (conn->outbox || owes_credit(conn)))
		send_event(conn);
	if (conn->channel.received - conn->direct.acknowledged >= ACKNOWLEDGE_EVERY)
		channel_acknowledge(&conn->channel);
}

/* A reply is either awaited or dropped, so it need not wait for other messages to be read. */
bool fragments_have_room(const struct connection *conn, Wire__Fragment__Kind kind)
{
	return conn->is_established && conn->queued < WINDOW &&
	       (kind == WIRE__FRAGMENT__KIND__REPLY || conn->sent - conn->remote_read < WINDOW);
}

int fragments_enqueue(struct connection *conn, const struct outgoing *outgoing)
{
	struct msg_buf *buf = msg_buf_new(outgoing->kind, outgoing->size);
	Wire__Counts *counts = &conn->process->counts;

	if (!buf)
		return fail_for_memory();
	if (outgoing->data)
		buf->message.data = *outgoing->data;
	buf->message.data.items = buf->message.data.items ?: buf->bytes;
	buf->message.error = outgoing->error;
	buf->call = outgoing->call;
	conn->queued += msg_buf_cost(buf);
	conn->sent += is_reply(buf) ? 0 : msg_buf_cost(buf);
	counts->sent += outgoing->kind != WIRE__FRAGMENT__KIND__LOG;
	counts->sent_bytes += outgoing->kind != WIRE__FRAGMENT__KIND__LOG ? outgoing->size : 0;
	DL_APPEND(conn->outbox, buf);
	fragments_send(conn);

	/* Copy only what could not be sent at once. Any buffer left at the tail is this one. */
	buf = conn->outbox ? conn->outbox->prev : NULL;
	if (buf && buf->size)
		memcpy(buf->bytes + buf->done, (const u8 *)buf->message.data.items + buf->done,
		       buf->size - buf->done);
	if (buf)
		buf->message.data.items = buf->bytes;
	return conn->is_broken ? fail_for_memory() : 0;
}

bool fragments_must_wait(const struct connection *conn)
{
	return conn->foreign && conn->foreign->unread >= FOREIGN_WINDOW && conn->is_established &&
	       !conn->partial && !conn->calls;
}

/* The other end may be any program of any user, so every limit is checked again here. */
static bool begin_message(struct connection *conn, const Wire__Fragment *fragment)
{
	u32 kind = fragment->kind;
	struct msg_buf *buf;

	if (conn->partial || kind > WIRE__FRAGMENT__KIND__LOG ||
	    (kind != WIRE__FRAGMENT__KIND__REPLY && conn->received - conn->read >= WINDOW) ||
	    (conn->foreign &&
	     (kind == WIRE__FRAGMENT__KIND__LOG || conn->foreign->unread >= FOREIGN_MAX)))
		return false;
	buf = conn->partial = msg_buf_from_fragment(fragment);
	if (!buf)
		return false;
	full_name_set(&buf->from, &conn->remote.address, conn->remote.index, conn->remote.id);
	buf->application = conn->application;
	buf->conn_id = conn->local_id;
	conn->received += is_reply(buf) ? 0 : msg_buf_cost(buf);
	buf->foreign = conn->foreign;
	if (buf->foreign)
		buf->foreign->unread += msg_buf_cost(buf);
	return true;
}

/* Takes over @reply, and gives it to the call that waits for it. */
static void reply_receive(struct connection *conn, struct msg_buf *reply, u32 backlog)
{
	struct call *call;

	conn->backlog = min(backlog, (u32)BACKLOG_MAX);
	conn->backlog_until_ns = clock_ns() + BACKLOG_TTL_NS;
	DL_SEARCH_SCALAR(conn->process->calls, call, outgoing.call, reply->call);
	if (!call || call->conn_id != conn->local_id || call->reply) {
		free(reply);
		return;
	}
	call->reply = reply;
	full_name_set(&reply->from, &reply->from.address, call->server.index, call->server.id);
	process_wake(conn->process);
}

static bool fragment_receive(struct connection *conn, const Wire__Fragment *fragment)
{
	struct loadshare_process *process = conn->process;
	struct msg_buf *buf;

	if (fragment->kind != WIRE__FRAGMENT__KIND__MORE && !begin_message(conn, fragment))
		return false;
	buf = conn->partial;
	if (!buf || fragment->data.len > buf->size - buf->done)
		return false;
	if (fragment->data.len)
		memcpy(buf->bytes + buf->done, fragment->data.data, fragment->data.len);
	buf->done += fragment->data.len;
	if (buf->done < buf->size)
		return true;

	conn->partial = NULL;
	process->counts.received += buf->kind != WIRE__FRAGMENT__KIND__LOG;
	process->counts.received_bytes += buf->kind != WIRE__FRAGMENT__KIND__LOG ? buf->size : 0;
	if (is_reply(buf)) {
		msg_buf_uncharge(buf);
		reply_receive(conn, buf, fragment->backlog);
	} else {
		inbox_add(process, buf);
	}
	return true;
}

static bool hello_receive(struct connection *conn, const Wire__Hello *hello)
{
	struct error error;

	if (!hello || name_check("index", hello->index, &error) ||
	    name_check("id", hello->id, &error))
		return false;
	full_name_set(&conn->remote, &conn->remote.address, hello->index, hello->id);
	conn->application = conn->foreign ? 0 : hello->application;
	conn->is_established = true;
	if (conn->process->established)
		conn->process->established(conn);
	process_wake(conn->process);
	return true;
}

void fragments_deliver(void *context, const Wire__Event *event)
{
	struct connection *conn = context;
	bool is_valid = conn->is_established || hello_receive(conn, event->hello);

	if (event->number > conn->remote_read && event->number <= conn->sent) {
		if (conn->sent - conn->remote_read >= WINDOW)
			process_wake(conn->process);
		conn->remote_read = event->number;
	}
	for (size_t i = 0; is_valid && i < event->n_fragments; i++)
		is_valid = fragment_receive(conn, event->fragments[i]);
	conn->is_broken |= !is_valid;
}
