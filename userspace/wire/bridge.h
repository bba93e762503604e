/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Connections that a channel carries. A bridge joins a stream socket at this end to one at the
 * other, in both directions, with flow control and half-closes. Both ends give it the same number.
 */
#ifndef LOADSHARE_WIRE_BRIDGE_H
#define LOADSHARE_WIRE_BRIDGE_H

#include "wire/channel.h"

#define BRIDGES_MAX 128

struct bridges {
	/* The owner sets these. The two ends differ in .is_client. .closed is optional. */
	struct event_base *loop;
	struct channel *channel;
	bool is_client;
	watch_fn *closed;
	void *context;

	struct bridge *list;
	unsigned int count;
};

/* Takes over @fd. If it is negative, or anything fails, the other end's socket is just closed. */
void bridge_open(struct bridges *bridges, u32 connection, int fd);
/* For an event that has a connection. */
void bridges_deliver(struct bridges *bridges, const Wire__Event *event);
/* Closes the sockets, and does not tell the other end. */
void bridges_exit(struct bridges *bridges);

#endif
