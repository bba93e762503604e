/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One end of a job's descriptors. A source reads a descriptor into the channel, and the sink at the
 * other end writes it out. The source reads only as far as the sink has given credit, so a slow
 * reader slows the writer and memory stays bounded.
 */
#ifndef LOADSHARE_WIRE_STREAMS_H
#define LOADSHARE_WIRE_STREAMS_H

#include "wire/channel.h"
#include "wire/file.h"

#define DESCRIPTORS_MAX 32

enum {
	/* To and from the job's terminal, if it has one. */
	STREAM_KEYS,
	STREAM_SCREEN,
	STREAM_FIRST_PIPE,
	STREAM_COUNT = STREAM_FIRST_PIPE + DESCRIPTORS_MAX
};

struct stream {
	struct streams *streams;
	u32 number;
	struct file file;
	struct watch ready;

	/* For a source, in bytes. One read may overdraw the credit. */
	long credit;
	struct watch foreground;
	/* A file stays open after its end, until the job has said how much it read. */
	bool ended;
	bool is_enlarged;

	/* For a sink. Only a sink has a buffer. */
	struct evbuffer *buffer;
	/* Bytes in the buffer that arrived before streams_mark(). */
	size_t marked;
	u64 written;
	u32 owed;
	struct watch reader_gone;
	bool ending;
};

struct streams {
	struct event_base *loop;
	struct channel *channel;
	/* For the events that are sent. Zero unless these are the streams of a bridge. */
	u32 connection;
	/* Called, if set, when a stream has closed, or a sink has been written up to its mark. */
	watch_fn *progressed;
	void *context;
	/* The first errno that lost data, except by a reader closing, and on which side. */
	int error;
	bool error_in_source;
	/* A bit for each source whose end is not yet reported, and how long that may wait. */
	u64 pending_ends, end_delay_ns;
	struct watch send_ends;
	struct stream stream[STREAM_COUNT];
};

void streams_init(struct streams *streams, struct event_base *loop, struct channel *channel,
		  watch_fn *progressed, void *context);
void streams_exit(struct streams *streams);

/* Both take over @fd, which may be blocking. SIGPIPE must be blocked or ignored. */
void streams_add_source(struct streams *streams, u32 number, int fd);
int streams_add_sink(struct streams *streams, u32 number, int fd);

/* Ignores events that are not about an open stream. */
void streams_deliver(struct streams *streams, const Wire__Event *event);

/* Returns the credit for a DATA event that the owner has consumed without a sink. */
void streams_return_credit(struct streams *streams, const Wire__Event *event);

/* Sends what the sources hold now, whatever their credit, and their end if that has come. */
void streams_flush_sources(struct streams *streams);

/* Returns and clears .pending_ends, for the .ended of an event that is being sent anyway. */
u64 streams_take_ends(struct streams *streams);

/* Marks what the sinks hold now. The mark is reached when all of that is written. */
void streams_mark(struct streams *streams);
bool streams_reached_mark(const struct streams *streams);

/* These do not tell the other end. */
void streams_close_sources(struct streams *streams);
void streams_close_sinks(struct streams *streams);

bool streams_have_sinks(const struct streams *streams);

#endif
