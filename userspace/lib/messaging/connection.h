/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A connection between two processes: a channel whose events hold fragments of messages. Each end
 * sends a hello first, and nothing more until it has the other's.
 *
 * Two limits hold a sender back. Only a few events are in flight at once, which bounds the agents'
 * queues and lets small messages share an event. And a message is begun only while the receiver has
 * less than a window unread, which bounds its memory whichever messages it selects.
 *
 * A connection that has carried enough moves from the agents to a direct connection. Its close
 * always goes through the agents.
 *
 * A connection can be freed whenever the lock is dropped, so a waiter keeps only its ID.
 */
#ifndef LOADSHARE_LIB_MESSAGING_CONNECTION_H
#define LOADSHARE_LIB_MESSAGING_CONNECTION_H

#include "lib/messaging/msg_buf.h"
#include "wire/direct.h"

/* The most calls that a server is believed to have waiting. */
#define BACKLOG_MAX 1000
/* The most events with fragments or credit that are unacknowledged. */
#define IN_FLIGHT_MAX 32

struct connection {
	struct loadshare_process *process;
	/* The index and id are empty until the hello arrives. */
	struct full_name remote;
	u64 application;
	/* A ProcessMsg's source_id and destination_id. A mismatch means that one end forgot. */
	u64 local_id, remote_id;
	struct channel channel;
	struct direct direct;
	/* Due once the other end has closed, while its last events may be on the direct path. */
	struct watch linger;
	bool is_established, is_broken;
	/* NULL if the other end belongs to the process's own user. */
	struct foreign_user *foreign;
	/* Since when the other node is known to be down, or zero. */
	u64 unreachable_ns;

	struct msg_buf *outbox;
	/* Sums of msg_buf_cost(): in the outbox now, and the rest since the start. */
	u64 queued, sent, remote_read, received, read, read_reported;
	/* Our last event with any fragment, and the last that ended a message or log line. */
	u64 last_fragment, last_message;
	struct msg_buf *partial;
	/* Our last acknowledgement that went through the agents. */
	u64 relayed_acknowledgement;

	/* For choosing a replica: our open calls to it, its backlog, and our latest call. */
	u32 calls, backlog;
	u64 backlog_until_ns, called_ns;
	UT_hash_handle by_address, by_id;
};

/* What a caller sends. The data has been checked, and may be NULL. */
struct outgoing {
	Wire__Fragment__Kind kind;
	const struct loadshare_data *data;
	size_t size;
	u64 call;
	int error;
};

struct call {
	struct loadshare_name server;
	u64 conn_id;
	struct outgoing outgoing;
	bool is_sent;
	/* The outcome: a reply, which may be a refusal, or else -errno. */
	struct msg_buf *reply;
	int err;
	struct call *prev, *next;
};

/* Both return NULL if there is no such connection. */
struct connection *connection_find(const struct loadshare_process *process, u64 conn_id);
struct connection *connection_to(const struct loadshare_process *process,
				 const struct address_key *address);

/* Stores the ID of the connection to @address, and opens one if there is none. */
int connection_open(struct loadshare_process *process, const struct address_key *address,
		    u64 *conn_id);
/* The same for a @name that has a serial, and waits for the other end's hello. */
int connection_establish(struct loadshare_process *process, const struct loadshare_name *name,
			 u64 *conn_id, struct deadline deadline);
/* Returns 0, or why @conn, which may be NULL, is unusable. @name is for the error text. */
int connection_check(const struct connection *conn, const struct loadshare_name *name);
/* Waits for room, and then sends. */
int connection_send(struct loadshare_process *process, u64 conn_id,
		    const struct loadshare_name *name, const struct outgoing *outgoing,
		    struct deadline deadline);
/* Takes @buf out of its queue, and credits its sender. */
void connection_consume(struct loadshare_process *process, struct msg_buf *buf);

/* Waits until everything sent to a living process has arrived. */
int connections_flush(struct loadshare_process *process, struct deadline deadline);
void connections_exit(struct loadshare_process *process);
/* agent_link.c calls these for each message, after reconnecting, and at each tick. */
void connections_receive(struct loadshare_process *process, const Wire__ProcessMsg *msg);
void connections_resume(struct loadshare_process *process);
void connections_expire(struct loadshare_process *process);

/* fragment.c. Enqueue a message only if there is room for it. */
bool fragments_have_room(const struct connection *conn, Wire__Fragment__Kind kind);
int fragments_enqueue(struct connection *conn, const struct outgoing *outgoing);
/* Turns the outbox into events, as far as there is room in flight. */
void fragments_send(struct connection *conn);
/* Whether the next event must be refused for now, because its user has too much unread. */
bool fragments_must_wait(const struct connection *conn);
void fragments_deliver(void *conn, const Wire__Event *event);

#endif
