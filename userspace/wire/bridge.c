// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/bridge.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "wire/streams.h"

struct bridge {
	struct bridges *bridges;
	struct streams streams;
	/* Each of the two streams has a copy of it, and may close first. */
	int fd;
	struct watch review;
	struct bridge *prev, *next;
};

static u32 source_number(const struct bridges *bridges)
{
	return STREAM_FIRST_PIPE + bridges->is_client;
}

static u32 sink_number(const struct bridges *bridges)
{
	return STREAM_FIRST_PIPE + !bridges->is_client;
}

static void bridge_free(struct bridge *bridge)
{
	DL_DELETE(bridge->bridges->list, bridge);
	bridge->bridges->count--;
	watch_stop(&bridge->review);
	streams_exit(&bridge->streams);
	close(bridge->fd);
	free(bridge);
}

/* Tells the other end that both streams are over. It ignores that of one that it knows is. */
static void tell_closed(struct bridges *bridges, u32 connection)
{
	channel_tell(bridges->channel, SHUT, .connection = connection,
		     .stream = sink_number(bridges), .ended = 1ULL << source_number(bridges));
}

static void review(void *context)
{
	struct bridge *bridge = context;
	struct bridges *bridges = bridge->bridges;

	if (streams_have_sinks(&bridge->streams))
		return;
	shutdown(bridge->fd, SHUT_WR);
	if (bridge->streams.stream[source_number(bridges)].file.fd >= 0)
		return;
	tell_closed(bridges, bridge->streams.connection);
	bridge_free(bridge);
	if (bridges->closed)
		bridges->closed(bridges->context);
}

static void stream_closed(void *context)
{
	struct bridge *bridge = context;

	watch_soon(&bridge->review);
}

static bool add_streams(struct bridge *bridge)
{
	int fd = fcntl(bridge->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return false;
	streams_add_source(&bridge->streams, source_number(bridge->bridges), fd);
	fd = fcntl(bridge->fd, F_DUPFD_CLOEXEC, 0);
	return fd >= 0 && !streams_add_sink(&bridge->streams, sink_number(bridge->bridges), fd);
}

void bridge_open(struct bridges *bridges, u32 connection, int fd)
{
	struct bridge *bridge = fd >= 0 ? calloc(1, sizeof(*bridge)) : NULL;

	if (bridge) {
		bridge->bridges = bridges;
		bridge->fd = fd;
		DL_APPEND(bridges->list, bridge);
		bridges->count++;
		watch_timer(&bridge->review, bridges->loop, review, bridge);
		streams_init(&bridge->streams, bridges->loop, bridges->channel, stream_closed,
			     bridge);
		bridge->streams.connection = connection;
		if (add_streams(bridge))
			return;
		bridge_free(bridge);
	} else if (fd >= 0) {
		close(fd);
	}
	tell_closed(bridges, connection);
}

void bridges_deliver(struct bridges *bridges, const Wire__Event *event)
{
	struct bridge *bridge;

	DL_SEARCH_SCALAR(bridges->list, bridge, streams.connection, event->connection);
	if (bridge)
		streams_deliver(&bridge->streams, event);
}

void bridges_exit(struct bridges *bridges)
{
	struct bridge *bridge, *next;

	DL_FOREACH_SAFE(bridges->list, bridge, next)
		bridge_free(bridge);
}
