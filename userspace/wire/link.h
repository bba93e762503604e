/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A connection on one machine: Local messages over a SOCK_SEQPACKET socket, never blocking. */
#ifndef LOADSHARE_WIRE_LINK_H
#define LOADSHARE_WIRE_LINK_H

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/loop.h"
#include "wire/wire.h"

#define LINK_PACKET_MAX (WIRE_EVENT_MAX + 128)

struct link;

/* Called from the loop only, never from link_send(). Either may free the link. */
struct link_ops {
	void (*receive)(void *context, Wire__Local *message);
	/* The other end has gone, or sent an invalid packet. Nothing more arrives. */
	void (*closed)(void *context);
};

/* Bytes buffered for all links of one budget. Beyond it, they lose messages or are closed. */
#define LINK_BUDGET (256U << 20)

struct link_budget {
	size_t used;
};

int link_address(struct sockaddr_un *address, const char *path);
/* Returns a socket or -errno: -EPERM if the listener is neither root nor the caller. */
int link_connect(const char *path);

/* Takes over @fd, even when it fails. */
struct link *link_new(struct event_base *loop, int fd, const struct link_ops *ops, void *context);
/* Call this while the link has nothing queued or partly received. */
void link_charge_to(struct link *link, struct link_budget *budget);
/* Allows a longer queue, for the link of a process that many others may send to at once. */
void link_enlarge(struct link *link);
void link_hand_over(struct link *link, const struct link_ops *ops, void *context);
/* A paused link can send, but receives nothing, and does not notice that it is closed. */
void link_pause(struct link *link);
void link_resume(struct link *link);
/* Ends the link even if a forked child shares the socket. What was sent can still be read. */
void link_shut(struct link *link);
void link_free(struct link *link);

/* Bytes that the socket has yet to take. */
size_t link_backlog(const struct link *link);

/* For an owner that waits by itself, and runs the loop only when there is something to do. */
struct pollfd link_pollfd(const struct link *link);

/* Queues what the socket will not take. A relay is dropped instead once the queue is long. */
int link_send(struct link *link, const Wire__Local *message);

/* link_tell(link, .relay = relay) */
#define link_tell(link, ...) link_send(link, &(Wire__Local)WIRE(local, __VA_ARGS__))

#endif
