// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/link.h"

#include <errno.h>
#include <event2/buffer.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

/* More than two busy streams have in flight. Relays beyond it are dropped, and sent again. */
#define RELAY_QUEUE_MAX (6U << 20)
#define ENLARGED_QUEUE_MAX (64U << 20)
#define CONNECT_TIMEOUT_S 5

struct packet {
	ProtobufCBinaryData bytes;
	struct packet *prev, *next;
};

struct link {
	int fd;
	struct watch readable, writable;
	const struct link_ops *ops;
	void *context;
	struct packet *queue;
	size_t queued, relays_max;
	/* The parts of a large message that have arrived so far. */
	struct evbuffer *parts;
	/* What the queue and the parts are charged to. */
	struct link_budget *budget, own_budget;
};

int link_address(struct sockaddr_un *address, const char *path)
{
	if (strlen(path) >= sizeof(address->sun_path))
		return -ENAMETOOLONG;
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	copy_text(address->sun_path, path);
	return 0;
}

/*
 * In the user namespace of a job with --bring, root and all other users show as one uid. Such a
 * listener is trusted only if no one but the directory's owner could have made the socket.
 */
static bool may_be_root(uid_t listener, const char *path)
{
	struct stat proc, directory;
	char copy[PATH_MAX];

	copy_text(copy, path);
	return !stat("/proc", &proc) && proc.st_uid == listener &&
	       !stat(dirname(copy), &directory) && !(directory.st_mode & (S_IWGRP | S_IWOTH));
}

/* In a directory that others can write to, anyone could have taken the agent's place. */
static int check_owner(int fd, const char *path)
{
	socklen_t size = sizeof(struct ucred);
	struct ucred listener;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &listener, &size))
		return -errno;
	return listener.uid == 0 || listener.uid == geteuid() || may_be_root(listener.uid, path) ?
		       0 :
		       -EPERM;
}

int link_connect(const char *path)
{
	struct timeval timeout = { .tv_sec = CONNECT_TIMEOUT_S };
	struct sockaddr_un address;
	int err = link_address(&address, path), fd;

	if (err)
		return err;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	err = connect(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno :
									  check_owner(fd, path);
	if (err)
		close(fd);
	return err ?: fd;
}

static void drop_first(struct link *link)
{
	struct packet *packet = link->queue;

	DL_DELETE(link->queue, packet);
	link->queued -= packet->bytes.len;
	link->budget->used -= packet->bytes.len;
	free(packet->bytes.data);
	free(packet);
}

static void flush(void *context)
{
	struct link *link = context;

	while (link->queue) {
		ProtobufCBinaryData bytes = link->queue->bytes;

		if (send(link->fd, bytes.data, bytes.len, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
			if (errno == EAGAIN) {
				watch_start(&link->writable);
				return;
			}
			/* receive() reports the failure, after any input that is left. */
			shutdown(link->fd, SHUT_RDWR);
		}
		drop_first(link);
	}
	watch_stop(&link->writable);
}

static int enqueue(struct link *link, ProtobufCBinaryData bytes)
{
	struct packet *packet = bytes.data ? malloc(sizeof(*packet)) : NULL;
	bool blocked = link->queue;

	if (!packet) {
		free(bytes.data);
		return -ENOMEM;
	}
	packet->bytes = bytes;
	DL_APPEND(link->queue, packet);
	link->queued += bytes.len;
	link->budget->used += bytes.len;
	if (!blocked)
		flush(link);
	return 0;
}

int link_send(struct link *link, const Wire__Local *message)
{
	bool is_relay = message->relay || (message->process_msg && message->process_msg->relay) ||
			(message->files && message->files->relay);
	ProtobufCBinaryData whole;
	int err = 0;

	if (link->queued > link->relays_max + (is_relay ? 0 : WIRE_MESSAGE_MAX) ||
	    (link->queue && link->budget->used > LINK_BUDGET))
		return -ENOBUFS;
	whole = wire_pack(&message->base);
	if (!whole.data || whole.len <= LINK_PACKET_MAX)
		return enqueue(link, whole);
	if (link->budget->used > LINK_BUDGET)
		err = -ENOBUFS;

	for (size_t done = 0; !err && done < whole.len; done += WIRE_CHUNK_MAX) {
		ProtobufCBinaryData part = { .len = min(whole.len - done, WIRE_CHUNK_MAX),
					     .data = whole.data + done };
		Wire__Local packet = WIRE(local);

		*(done + part.len < whole.len ? &packet.part : &packet.last_part) = part;
		err = enqueue(link, wire_pack(&packet.base));
	}
	free(whole.data);
	return err;
}

/* Consumes the part in *@message. Leaves the whole message there if complete, or else NULL. */
static int assemble(struct link *link, Wire__Local **message)
{
	bool last = (*message)->last_part.len;
	ProtobufCBinaryData part = last ? (*message)->last_part : (*message)->part;
	int err = evbuffer_add(link->parts, part.data, part.len);
	size_t size = evbuffer_get_length(link->parts);
	const u8 *whole;

	wire__local__free_unpacked(*message, NULL);
	*message = NULL;
	link->budget->used += err ? 0 : part.len;
	if (err || size > WIRE_MESSAGE_MAX || link->budget->used > LINK_BUDGET)
		return -EMSGSIZE;
	if (!last)
		return 0;
	whole = evbuffer_pullup(link->parts, -1);
	*message = whole ? wire_unpack(&wire__local__descriptor, size, whole) : NULL;
	evbuffer_drain(link->parts, size);
	link->budget->used -= size;
	return *message ? 0 : -EBADMSG;
}

static void receive(void *context)
{
	struct link *link = context;
	Wire__Local *message = NULL;
	u8 packet[LINK_PACKET_MAX];
	ssize_t size = recv(link->fd, packet, sizeof(packet), MSG_DONTWAIT | MSG_TRUNC);

	/* A reset is reported before the last messages are read. End of file follows them. */
	if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
		return;
	if (size > 0 && (size_t)size <= sizeof(packet))
		message = wire_unpack(&wire__local__descriptor, size, packet);

	if (!message ||
	    ((message->part.len || message->last_part.len) && assemble(link, &message))) {
		watch_stop(&link->readable);
		link->ops->closed(link->context);
	} else if (message) {
		link->ops->receive(link->context, message);
		wire__local__free_unpacked(message, NULL);
	}
}

struct link *link_new(struct event_base *loop, int fd, const struct link_ops *ops, void *context)
{
	struct link *link = calloc(1, sizeof(*link));

	if (link)
		link->parts = evbuffer_new();
	if (!link || !link->parts) {
		free(link);
		close(fd);
		return NULL;
	}
	link->fd = fd;
	link->relays_max = RELAY_QUEUE_MAX;
	link->budget = &link->own_budget;
	link_hand_over(link, ops, context);
	watch_fd(&link->readable, loop, fd, EV_READ, receive, link);
	watch_fd(&link->writable, loop, fd, EV_WRITE, flush, link);
	watch_start(&link->readable);
	return link;
}

void link_charge_to(struct link *link, struct link_budget *budget)
{
	link->budget = budget;
}

void link_enlarge(struct link *link)
{
	link->relays_max = ENLARGED_QUEUE_MAX;
}

struct pollfd link_pollfd(const struct link *link)
{
	return (struct pollfd){ link->fd, (short)(POLLIN | (link->queue ? POLLOUT : 0)) };
}

void link_hand_over(struct link *link, const struct link_ops *ops, void *context)
{
	link->ops = ops;
	link->context = context;
}

void link_pause(struct link *link)
{
	watch_stop(&link->readable);
}

void link_resume(struct link *link)
{
	watch_start(&link->readable);
}

size_t link_backlog(const struct link *link)
{
	return link->queued;
}

void link_shut(struct link *link)
{
	if (link)
		shutdown(link->fd, SHUT_RDWR);
}

void link_free(struct link *link)
{
	if (!link)
		return;
	watch_stop(&link->readable);
	watch_stop(&link->writable);
	while (link->queue)
		drop_first(link);
	link->budget->used -= evbuffer_get_length(link->parts);
	evbuffer_free(link->parts);
	close(link->fd);
	free(link);
}
