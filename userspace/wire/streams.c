// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/streams.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define WINDOW (512L << 10)
/* What an event costs on top of its data. This bounds the number in flight. */
#define EVENT_COST 2048
#define FOREGROUND_POLL_NS (200 * NSEC_PER_MSEC)

static void release(struct stream *stream)
{
	watch_stop(&stream->ready);
	watch_stop(&stream->foreground);
	if (stream->buffer)
		evbuffer_free(stream->buffer);
	if (stream->fd >= 0)
		close(stream->fd);
	stream->buffer = NULL;
	stream->fd = -1;
}

static void close_stream(struct stream *stream, int error)
{
	struct streams *streams = stream->streams;

	streams->error = streams->error ?: error;
	release(stream);
	streams->closed(streams->context);
}

static void end_source(struct stream *source)
{
	channel_tell(source->streams->channel, END, .stream = source->number);
	close_stream(source, 0);
}

static ssize_t send_chunk(struct stream *source)
{
	u8 chunk[WIRE_CHUNK_MAX];
	ssize_t size = read(source->fd, chunk, sizeof(chunk));

	if (size > 0) {
		source->credit -= size + EVENT_COST;
		channel_tell(source->streams->channel, DATA, .stream = source->number,
			     .data = { size, chunk });
	}
	return size;
}

static void resume_source(void *context)
{
	struct stream *source = context;

	if (source->credit > 0)
		watch_start(&source->ready);
}

/* Reading a terminal from the background would stop us, for input that the job may never want. */
static bool is_in_background(const struct stream *source)
{
	pid_t foreground = source->is_terminal ? tcgetpgrp(source->fd) : -1;

	return foreground > 0 && foreground != getpgrp();
}

static void read_source(void *context)
{
	struct stream *source = context;
	ssize_t size;

	if (is_in_background(source)) {
		watch_stop(&source->ready);
		watch_after(&source->foreground, FOREGROUND_POLL_NS);
		return;
	}
	size = send_chunk(source);
	/* An input that cannot be read, such as nohup leaves, is no fault until the job needs it.
	 */
	if (!size || (size < 0 && errno != EAGAIN && errno != EINTR))
		end_source(source);
	else if (source->credit <= 0)
		watch_stop(&source->ready);
}

void streams_add_source(struct streams *streams, u32 number, int fd)
{
	struct stream *source = &streams->stream[number];

	source->fd = fd;
	source->credit = WINDOW;
	source->is_terminal = isatty(fd);
	watch_timer(&source->foreground, streams->loop, resume_source, source);
	watch_fd(&source->ready, streams->loop, fd, EV_READ, read_source, source);
	resume_source(source);
}

void streams_cut_sources(struct streams *streams)
{
	for (u32 i = 0; i < STREAM_COUNT; i++) {
		struct stream *source = &streams->stream[i];
		ssize_t size;
		int left = 0;

		if (source->fd < 0 || source->buffer)
			continue;
		ioctl(source->fd, FIONREAD, &left);
		while (left > 0 && (size = send_chunk(source)) > 0)
			left -= (int)size;
		end_source(source);
	}
}

static void give_credit(struct stream *sink, u32 bytes)
{
	sink->owed += bytes;
	if (sink->owed < WINDOW / 4)
		return;
	channel_tell(sink->streams->channel, CREDIT, .stream = sink->number, .number = sink->owed);
	sink->owed = 0;
}

static void shut_sink(struct stream *sink, int error)
{
	channel_tell(sink->streams->channel, SHUT, .stream = sink->number);
	close_stream(sink, error == EPIPE || error == ECONNRESET ? 0 : error);
}

static void settle_sink(struct stream *sink)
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
	int size = evbuffer_write_atmost(sink->buffer, sink->fd, (ssize_t)sink->write_max);

	if (size >= 0) {
		give_credit(sink, size);
		settle_sink(sink);
	} else if (errno != EAGAIN && errno != EINTR) {
		shut_sink(sink, errno);
	}
}

/* Others share the open file, so it cannot be made non-blocking. PIPE_BUF fits once poll says so.
 */
static size_t safe_write_size(int fd)
{
	struct stat file;

	if ((fcntl(fd, F_GETFL) & O_NONBLOCK) || fstat(fd, &file))
		return WINDOW;
	return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || isatty(fd) ? PIPE_BUF : WINDOW;
}

int streams_add_sink(struct streams *streams, u32 number, int fd)
{
	struct stream *sink = &streams->stream[number];

	sink->fd = fd;
	sink->write_max = safe_write_size(fd);
	watch_fd(&sink->ready, streams->loop, fd, EV_WRITE, write_sink, sink);
	sink->buffer = evbuffer_new();
	return sink->buffer ? 0 : -ENOMEM;
}

static void deliver_to_sink(struct stream *sink, const Wire__Event *event)
{
	if (event->kind == WIRE__EVENT__KIND__END) {
		sink->ending = true;
	} else if (event->kind == WIRE__EVENT__KIND__DATA) {
		if (evbuffer_add(sink->buffer, event->data.data, event->data.len)) {
			shut_sink(sink, ENOMEM);
			return;
		}
		give_credit(sink, EVENT_COST);
	}
	settle_sink(sink);
}

void streams_deliver(struct streams *streams, const Wire__Event *event)
{
	struct stream *stream;

	if (event->stream >= STREAM_COUNT || streams->stream[event->stream].fd < 0)
		return;
	stream = &streams->stream[event->stream];
	if (stream->buffer) {
		deliver_to_sink(stream, event);
	} else if (event->kind == WIRE__EVENT__KIND__CREDIT) {
		stream->credit += event->number;
		resume_source(stream);
	} else if (event->kind == WIRE__EVENT__KIND__SHUT) {
		close_stream(stream, 0);
	}
}

void streams_init(struct streams *streams, struct event_base *loop, struct channel *channel,
		  watch_fn *closed, void *context)
{
	*streams = (struct streams){ loop, channel, closed, context };
	for (u32 i = 0; i < STREAM_COUNT; i++)
		streams->stream[i] = (struct stream){ .streams = streams, .number = i, .fd = -1 };
}

void streams_exit(struct streams *streams)
{
	for (u32 i = 0; i < STREAM_COUNT; i++)
		release(&streams->stream[i]);
}
