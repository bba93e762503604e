/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A direct connection between the two ends of a channel, for bulk data. Each end has an ls-tunnel,
 * and those two speak TLS.
 *
 * A channel starts on the path through the agents. Once it has carried enough, the end that dials
 * sends a new key over it, and the other end answers with the port that it listens on. Events then
 * go directly. Keepalives and questions about lost events still go through the agents, which is how
 * a direct connection that has stalled is found. Whenever the path changes, every unacknowledged
 * event is sent again, so nothing is lost or repeated.
 */
#ifndef LOADSHARE_WIRE_DIRECT_H
#define LOADSHARE_WIRE_DIRECT_H

#include <netinet/in.h>

#include "wire/channel.h"
#include "wire/link.h"
#include "wire/tunnel.h"

#define DIRECT_TURNED_OFF "direct connections are turned off there"

enum direct_state {
	DIRECT_DOWN,
	/* The end that dials waits for the port. */
	DIRECT_ASKED,
	DIRECT_CONNECTING,
	DIRECT_UP,
};

struct direct {
	/* The owner may set these after direct_init(). */
	/* The least that an event counts for, where a short round trip matters as much as a high
	 * rate. */
	size_t event_weight;
	bool is_subreaper;
	/* Takes the relays that come directly, in place of channel_receive(). It may call
	 * direct_exit(). */
	void (*receive)(void *context, const Wire__Relay *relay);
	/* Told of each change of state. .link is still open when that is to DIRECT_DOWN. */
	watch_fn *changed;

	enum direct_state state;
	/* Why the last attempt failed. */
	char failure[128];
	/* To the tunnel, or NULL. */
	struct link *link;

	/* Mapped for as long as there is a link. */
	struct tunnel_memory *memory;
	struct event_base *loop;
	struct channel *channel;
	/* The owner's, which the channel had. */
	const struct channel_ops *ops;
	void *context;

	/* Only the end that dials has a host, and only the other may listen. */
	char host[INET6_ADDRSTRLEN];
	bool listens;
	u32 first_port, last_port;
	u8 key[TUNNEL_KEY_SIZE];
	/* The bytes that the agents have carried since the last attempt, and when the next may be.
	 */
	u64 carried, pause_ns, next_attempt_ns;
	struct watch ask;
	u64 answered_ns;
	/* The channel's round when the connection came up, and our last acknowledgement. */
	u32 round;
	u64 acknowledged;
};

/* Puts itself between @channel and its owner. Call one of the next two as well. */
void direct_init(struct direct *direct, struct event_base *loop, struct channel *channel);
/* @host is the other node's numeric address. If it is empty, no connection is ever tried. */
void direct_may_dial(struct direct *direct, const char *host);
/* If @ports is NULL, every connection is refused. */
void direct_may_listen(struct direct *direct, const Wire__DirectPorts *ports);
/* Until channel_exit(), the channel then uses only the agents. Harmless on all zeros. */
void direct_exit(struct direct *direct);

/* Tries now, whatever the channel has carried. */
watch_fn direct_ask;

#endif
