// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/streams.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WINDOW (3L << 20)
/*
 * The credit that an event costs on top of its data. Small events soon use up the window. The
 * writer's output then gathers in the pipe, and goes in large events.
 */
#define EVENT_COST (32L << 10)
/* A user's pipes hold 64 MiB in all by default, and beyond that new ones are tiny. */
#define BUSY_PIPE_SIZE (256 << 10)
/* The most that a terminal holds. FIONREAD counts only what it has processed. */
#define TERMINAL_BYTES_MAX (128 << 10)
#define FOREGROUND_POLL_NS (200 * NSEC_PER_MSEC)

#define tell(streams, what, ...) \
	channel_tell((streams)->channel, what, .connection = (streams)->connection, __VA_ARGS__)

static void release(struct stream *stream)
{
	watch_stop(&stream->ready);
	watch_stop(&stream->foreground);
	watch_stop(&stream->reader_gone);
	if (stream->buffer)
		evbuffer_free(stream->buffer);
	stream->buffer = NULL;
	stream->marked = 0;
	file_close(&stream->file);
}

static void notify_owner(struct streams *streams)
{
	if (streams->progressed)
		streams->progressed(streams->context);
}

static void close_stream(struct stream *stream, int error)
{
	struct streams *streams = stream->streams;

	if (error && !streams->error) {
		streams->error = error;
		streams->error_in_source = !stream->buffer;
	}
	release(stream);
	notify_owner(streams);
}

u64 streams_take_ends(struct streams *streams)
{
	u64 ends = streams->pending_ends;

	streams->pending_ends = 0;
	watch_stop(&streams->send_ends);
	return ends;
}

static void send_ends(void *context)
{
	struct streams *streams = context;

	tell(streams, END, .ended = streams_take_ends(streams));
}

/* Returns the bytes sent: zero if there is nothing to read now, or the source has ended. */
static size_t send_chunk(struct stream *source)
{
	u8 chunk[WIRE_CHUNK_MAX];
	ssize_t size = file_read(&source->file, chunk, sizeof(chunk));
	int error = size < 0 ? errno : 0;

	if (size > 0) {
		source->credit -= size + EVENT_COST;
		tell(source->streams, DATA, .stream = source->number, .data.len = size,
		     .data.data = chunk);
		return size;
	}
	if (error == EAGAIN || error == EINTR)
		return 0;
	source->streams->pending_ends |= 1ULL << source->number;
	watch_within(&source->streams->send_ends, source->streams->end_delay_ns);
	if (!error && source->file.offset >= 0) {
		source->ended = true;
		watch_stop(&source->ready);
		return 0;
	}
	/* No data is lost by the unreadable stdin of nohup, or by the EIO that ends a terminal. */
	close_stream(source, error == EBADF || source->file.is_terminal ? 0 : error);
	return 0;
}

static void resume_source(void *context)
{
	struct stream *source = context;

	if (source->credit > 0 && !source->ended)
		watch_start(&source->ready);
}

/* Reading a terminal from the background would stop us, for input that the job may never want. */
static bool is_in_background(const struct stream *source)
{
	bool is_callers = source->file.is_terminal && source->number != STREAM_SCREEN;
	pid_t foreground = is_callers ? tcgetpgrp(source->file.fd) : -1;

	return foreground > 0 && foreground != getpgrp();
}

/* Only a busy pipe is enlarged, since the total size of a user's pipes is limited. */
static void enlarge_pipe(struct stream *stream)
{
	if (!stream->file.is_pipe || stream->is_enlarged)
		return;
	stream->is_enlarged = true;
	if (fcntl(stream->file.fd, F_GETPIPE_SZ) < BUSY_PIPE_SIZE)
		fcntl(stream->file.fd, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
}

static void read_source(void *context)
{
	struct stream *source = context;

	if (is_in_background(source)) {
		watch_stop(&source->ready);
		watch_after(&source->foreground, FOREGROUND_POLL_NS);
		return;
	}
	if (!send_chunk(source) || source->credit > 0)
		return;
	watch_stop(&source->ready);
	enlarge_pipe(source);
}

void streams_add_source(struct streams *streams, u32 number, int fd)
{
	struct stream *source = &streams->stream[number];

	file_open(&source->file, fd, O_RDONLY);
	source->credit = WINDOW;
	watch_timer(&source->foreground, streams->loop, resume_source, source);
	watch_fd(&source->ready, streams->loop, fd, EV_READ, read_source, source);
	resume_source(source);
}

void streams_flush_sources(struct streams *streams)
{
	for (u32 i = 0; i < STREAM_COUNT; i++) {
		struct stream *source = &streams->stream[i];
		int held = 0, size = 1;

		if (source->file.fd < 0 || source->buffer)
			continue;
		/* One extra read finds the end. The bound keeps a writer from holding us here. */
		if (source->file.is_terminal)
			held = TERMINAL_BYTES_MAX;
		else
			ioctl(source->file.fd, FIONREAD, &held);
		for (; held >= 0 && size; held -= size)
			size = (int)send_chunk(source);
	}
}

static void give_credit(struct stream *sink, u32 bytes)
{
	sink->owed += bytes;
	if (sink->owed < WINDOW / 4)
		return;
	tell(sink->streams, CREDIT, .stream = sink->number, .number = sink->owed);
	sink->owed = 0;
}

void streams_return_credit(struct streams *streams, const Wire__Event *event)
{
	if (event->stream < STREAM_COUNT)
		give_credit(&streams->stream[event->stream], event->data.len + EVENT_COST);
}

static void shut_sink(struct stream *sink, int error)
{
	tell(sink->streams, SHUT, .stream = sink->number);
	close_stream(sink, error == EPIPE || error == ECONNRESET ? 0 : error);
}

static void update_sink(struct stream *sink)
{
	if (evbuffer_get_length(sink->buffer))
		watch_start(&sink->ready);
	else if (sink->ending)
		close_stream(sink, 0);
	else
		watch_stop(&sink->ready);
}

static void write_sink(void *context)
{
	struct stream *sink = context;
	struct iovec parts[16];
	int count = evbuffer_peek(sink->buffer, -1, NULL, parts, ARRAY_SIZE(parts));
	ssize_t size = file_write(&sink->file, parts, count);
	bool was_marked = sink->marked;

	if (size < 0) {
		if (errno != EAGAIN && errno != EINTR)
			shut_sink(sink, errno);
		return;
	}
	evbuffer_drain(sink->buffer, size);
	sink->written += size;
	sink->marked -= min(sink->marked, (size_t)size);
	give_credit(sink, size);
	update_sink(sink);
	if (was_marked && !sink->marked)
		notify_owner(sink->streams);
}

static void reader_closed(void *context)
{
	shut_sink(context, EPIPE);
}

int streams_add_sink(struct streams *streams, u32 number, int fd)
{
	struct stream *sink = &streams->stream[number];

	file_open(&sink->file, fd, O_WRONLY);
	watch_fd(&sink->ready, streams->loop, fd, EV_WRITE, write_sink, sink);
	/* The write end of a pipe polls readable only when its reader has gone. */
	watch_fd(&sink->reader_gone, streams->loop, fd, EV_READ, reader_closed, sink);
	if (sink->file.is_pipe && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
		watch_start(&sink->reader_gone);
	sink->buffer = evbuffer_new();
	return sink->buffer ? 0 : -ENOMEM;
}

void streams_mark(struct streams *streams)
{
	for (struct stream *sink = streams->stream; sink < streams->stream + STREAM_COUNT; sink++)
		sink->marked = sink->buffer ? evbuffer_get_length(sink->buffer) : 0;
}

bool streams_reached_mark(const struct streams *streams)
{
	for (u32 i = 0; i < STREAM_COUNT; i++)
		if (streams->stream[i].marked)
			return false;
	return true;
}

static void end_sink(struct stream *sink)
{
	sink->ending = true;
	/* A terminal has no EOF but Ctrl-D, which counts only on an empty line. */
	if (sink->number == STREAM_KEYS)
		evbuffer_add(sink->buffer, "\4\4", 2);
	update_sink(sink);
}

static void fill_sink(struct stream *sink, ProtobufCBinaryData data)
{
	size_t done = 0;

	/* An error here will recur in write_sink(), which handles it. */
	if (!sink->file.may_block && !evbuffer_get_length(sink->buffer))
		done = max(file_write(&sink->file, &(struct iovec){ data.data, data.len }, 1), 0);
	sink->written += done;
	if (done < data.len && evbuffer_add(sink->buffer, data.data + done, data.len - done)) {
		shut_sink(sink, ENOMEM);
		return;
	}
	if (done < data.len && sink->written > WINDOW)
		enlarge_pipe(sink);
	give_credit(sink, done + EVENT_COST);
	update_sink(sink);
}

void streams_deliver(struct streams *streams, const Wire__Event *event)
{
	struct stream *stream;

	for (u32 i = 0; event->ended && i < STREAM_COUNT; i++)
		if ((event->ended >> i & 1) && streams->stream[i].buffer)
			end_sink(&streams->stream[i]);
	if (event->stream >= STREAM_COUNT || streams->stream[event->stream].file.fd < 0)
		return;
	stream = &streams->stream[event->stream];
	if (stream->buffer) {
		if (event->kind == WIRE__EVENT__KIND__DATA)
			fill_sink(stream, event->data);
	} else if (event->kind == WIRE__EVENT__KIND__CREDIT) {
		stream->credit += (long)min(event->number, 2UL * WINDOW);
		resume_source(stream);
	} else if (event->kind == WIRE__EVENT__KIND__SHUT) {
		close_stream(stream, 0);
	} else if (event->kind == WIRE__EVENT__KIND__CONSUMED) {
		lseek(stream->file.fd, (off_t)event->number, SEEK_CUR);
	}
}

void streams_init(struct streams *streams, struct event_base *loop, struct channel *channel,
		  watch_fn *progressed, void *context)
{
	*streams = (struct streams){
		.loop = loop, .channel = channel, .progressed = progressed, .context = context
	};
	watch_timer(&streams->send_ends, loop, send_ends, streams);
	for (u32 i = 0; i < STREAM_COUNT; i++)
		streams->stream[i] =
			(struct stream){ .streams = streams, .number = i, .file.fd = -1 };
}

void streams_close_sources(struct streams *streams)
{
	for (u32 i = 0; i < STREAM_COUNT; i++)
		if (!streams->stream[i].buffer)
			release(&streams->stream[i]);
}

void streams_close_sinks(struct streams *streams)
{
	for (u32 i = 0; i < STREAM_COUNT; i++)
		if (streams->stream[i].buffer)
			release(&streams->stream[i]);
}

bool streams_have_sinks(const struct streams *streams)
{
	for (u32 i = 0; i < STREAM_COUNT; i++)
		if (streams->stream[i].buffer)
			return true;
	return false;
}

void streams_exit(struct streams *streams)
{
	watch_stop(&streams->send_ends);
	streams_close_sinks(streams);
	streams_close_sources(streams);
}
