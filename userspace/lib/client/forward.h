/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The client's end of --forward: loopback ports here that lead to ports on the job's node. */
#ifndef LOADSHARE_LIB_CLIENT_FORWARD_H
#define LOADSHARE_LIB_CLIENT_FORWARD_H

#include "base/error.h"
#include "wire/bridge.h"

#define FORWARDS_MAX 16

struct forwards {
	struct forward {
		struct forwards *forwards;
		u32 local_port, port;
		/* For IPv4 and for IPv6. Negative if it does not listen. */
		int fds[2];
		struct watch incoming[2];
	} list[FORWARDS_MAX];
	size_t count;
	struct bridges bridges;
	u32 last_connection;
	/* Told when a connection has closed. The owner sets these. */
	watch_fn *closed;
	void *context;
	struct watch resume;
};

/* @text is "[LOCAL:]PORT". It fails if the local port cannot be had now. */
int forwards_add(struct forwards *forwards, const char *text, struct error *error);

/* With @is_same_machine, a port that would lead to itself is left for the job. */
int forwards_start(struct forwards *forwards, struct event_base *loop, struct channel *channel,
		   bool is_same_machine, struct error *error);
/* The connections go on. */
void forwards_close_ports(struct forwards *forwards);
void forwards_exit(struct forwards *forwards);

#endif
