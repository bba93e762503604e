/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One end of a job's stdin, stdout and stderr. A source reads a descriptor into the channel, and
 * the sink at the other end writes it out. The source reads only as far as the sink has given
 * credit, so a slow reader slows the writer and memory stays bounded.
 */
#ifndef LOADSHARE_WIRE_STREAMS_H
#define LOADSHARE_WIRE_STREAMS_H

#include "wire/channel.h"

#define STREAM_COUNT 3

struct stream {
	struct streams *streams;
	u32 number;
	/* Negative unless open. */
	int fd;
	struct watch ready;

	/* A source's. One read may overdraw the credit. */
	long credit;
	bool is_terminal;
	struct watch foreground;

	/* A sink's, and only a sink has a buffer. */
	struct evbuffer *buffer;
	size_t write_max;
	u32 owed;
	bool ending;
};

struct streams {
	struct event_base *loop;
	struct channel *channel;
	/* Called when a stream has closed. */
	watch_fn *closed;
	void *context;
	/* The first errno that lost data, other than by the reader's going away. */
	int error;
	struct stream stream[STREAM_COUNT];
};

void streams_init(struct streams *streams, struct event_base *loop, struct channel *channel,
		  watch_fn *closed, void *context);
void streams_exit(struct streams *streams);

/* Both take over @fd, which may be blocking. SIGPIPE must be blocked or ignored. */
void streams_add_source(struct streams *streams, u32 number, int fd);
int streams_add_sink(struct streams *streams, u32 number, int fd);

/* Ignores events that are not about an open stream. */
void streams_deliver(struct streams *streams, const Wire__Event *event);

/* Sends what the sources, which are pipes, hold now, and ends them whoever may still write. */
void streams_cut_sources(struct streams *streams);

static inline bool streams_have_output(const struct streams *streams)
{
	return streams->stream[1].fd >= 0 || streams->stream[2].fd >= 0;
}

#endif
