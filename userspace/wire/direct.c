// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/direct.h"

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <event2/util.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/embedded.h"

/* The agents carry this much in about the time that a connection takes to make. */
#define WORTHWHILE_BYTES (2U << 20)
#define PAUSE_FIRST_NS NSEC_PER_SEC
#define PAUSE_LONGEST_NS (300 * NSEC_PER_SEC)

static_assert(TUNNEL_PACKET_MAX >= LINK_PACKET_MAX, "a link's packets must fit in the tunnel");

extern const char tunnel_image[], tunnel_image_end[];

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

#define tell(direct, ...)                       \
	channel_tell((direct)->channel, DIRECT, \
		     .direct = &(Wire__DirectCall)WIRE(direct_call, __VA_ARGS__))

static void set_state(struct direct *direct, enum direct_state state)
{
	direct->state = state;
	if (direct->changed)
		direct->changed(direct->context);
}

static void unmap_memory(struct direct *direct)
{
	if (direct->memory)
		munmap(direct->memory, sizeof(*direct->memory));
	direct->memory = NULL;
}

static void close_link(struct direct *direct)
{
	set_state(direct, DIRECT_DOWN);
	link_free(direct->link);
	direct->link = NULL;
	unmap_memory(direct);
}

static void give_up(struct direct *direct, const char *why)
{
	copy_text(direct->failure, why);
	direct->carried = 0;
	direct->pause_ns = min(2 * direct->pause_ns ?: PAUSE_FIRST_NS, PAUSE_LONGEST_NS);
	direct->next_attempt_ns = clock_ns() + direct->pause_ns;
	close_link(direct);
}

static void fail(struct direct *direct, const char *why)
{
	bool was_up = direct->state == DIRECT_UP;

	give_up(direct, why);
	if (was_up)
		channel_resend(direct->channel);
}

static void receive_relay(struct direct *direct, const Wire__Local *message)
{
	if (!message || !message->relay)
		return;
	if (direct->state != DIRECT_UP) {
		direct->pause_ns = 0;
		direct->round = direct->channel->round + 1;
		set_state(direct, DIRECT_UP);
		channel_resend(direct->channel);
	}
	if (direct->receive)
		direct->receive(direct->context, message->relay);
	else
		channel_receive(direct->channel, message->relay);
}

static void tunnel_receive(void *context, Wire__Local *message)
{
	struct direct *direct = context;
	struct tunnel_slots *slots = &direct->memory->inward;
	u32 size;
	int slot = tunnel_dereference(message->slot, &size);

	if (!message->slot || slot < 0) {
		receive_relay(direct, message);
		return;
	}
	message = wire_unpack(&wire__local__descriptor, size, slots->frames[slot].packet);
	slots->is_busy[slot] = false;
	receive_relay(direct, message);
	wire__local__free_unpacked(message, NULL);
}

static void tunnel_send(struct direct *direct, Wire__Relay *relay)
{
	struct tunnel_slots *slots = &direct->memory->outward;
	Wire__Local message = WIRE(local, .relay = relay);
	int slot = tunnel_take_slot(slots, wire__local__get_packed_size(&message));

	if (slot >= 0)
		message = (Wire__Local)WIRE(
			local,
			.slot = tunnel_reference(
				slot, wire__local__pack(&message, slots->frames[slot].packet)));
	link_send(direct->link, &message);
}

/* Returns its descriptor, or -1. */
static int map_memory(struct direct *direct)
{
	int fd = memfd_create("ls-tunnel", MFD_CLOEXEC);
	void *memory = MAP_FAILED;

	if (fd >= 0 && !ftruncate(fd, sizeof(*direct->memory)))
		memory = mmap(NULL, sizeof(*direct->memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			      0);
	if (memory != MAP_FAILED) {
		direct->memory = memory;
		return fd;
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

static void tunnel_closed(void *context)
{
	fail(context, "no connection could be made, or it was lost");
}

/* Takes over @fd. Each end's first relay, which is empty, shows the other that the path works. */
static int start_tunnel(struct direct *direct, int fd)
{
	static const struct link_ops ops = { .receive = tunnel_receive, .closed = tunnel_closed };
	struct embedded tunnel = { .name = "ls-tunnel",
				   .image = tunnel_image,
				   .image_end = tunnel_image_end,
				   .environment = (char *[]){ NULL },
				   .fd_count = 3,
				   .passes_subreaper = direct->is_subreaper };
	int memory = map_memory(direct), pair[2], err = 0;

	if (memory < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)) {
		err = -errno;
	} else {
		send(pair[0], direct->key, sizeof(direct->key), MSG_NOSIGNAL);
		tunnel.fds[0] = pair[1];
		tunnel.fds[1] = fd;
		tunnel.fds[2] = memory;
		embedded_spawn(&tunnel);
		close(pair[1]);
		direct->link = link_new(direct->loop, pair[0], &ops, direct);
	}
	close(fd);
	if (memory >= 0)
		close(memory);
	if (!direct->link) {
		unmap_memory(direct);
		return err ?: -ENOMEM;
	}
	link_enlarge(direct->link);
	link_tell(direct->link, .relay = &(Wire__Relay)WIRE(relay));
	set_state(direct, DIRECT_CONNECTING);
	return 0;
}

/* Returns a socket for that address, or -errno. */
static int open_socket(const char *host, u32 port, union address *address)
{
	int fd;

	*address = (union address){ .v6 = { .sin6_port = htons(port) } };
	if (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1)
		address->any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1)
		address->any.sa_family = AF_INET6;
	fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

static int dial(struct direct *direct, u32 port)
{
	union address address;
	int fd = open_socket(direct->host, port, &address), err;

	if (fd < 0)
		return fd;
	if (!connect(fd, &address.any, sizeof(address)) || errno == EINPROGRESS)
		return start_tunnel(direct, fd);
	err = -errno;
	close(fd);
	return err;
}

/* Returns the port that it listens on, or -errno. */
static int listen_at(struct direct *direct, const char *host, u32 port)
{
	union address address;
	int fd = open_socket(host, port, &address), err;

	if (fd < 0)
		return fd;
	/* A port is needed only until its one connection is made. */
	evutil_make_listen_socket_reuseable(fd);
	if (!bind(fd, &address.any, sizeof(address)) && !listen(fd, 4) &&
	    !getsockname(fd, &address.any, &(socklen_t){ sizeof(address) }))
		return start_tunnel(direct, fd) ?: ntohs(address.v4.sin_port);
	err = -errno;
	close(fd);
	return err;
}

static void answer(struct direct *direct, const Wire__DirectCall *call)
{
	int port = -EADDRINUSE;

	if (!direct->listens || call->key.len != sizeof(direct->key)) {
		tell(direct, .refusal = DIRECT_TURNED_OFF);
		return;
	}
	/* Each attempt costs a process, so the other end cannot have them as often as it likes. */
	if (clock_ns() < direct->answered_ns + PAUSE_FIRST_NS / 2) {
		tell(direct, .refusal = "it was asked too often");
		return;
	}
	direct->answered_ns = clock_ns();
	if (direct->link)
		fail(direct, "the other end gave it up");
	memcpy(direct->key, call->key.data, sizeof(direct->key));
	for (u32 next = direct->first_port; port == -EADDRINUSE && next <= direct->last_port;
	     next++)
		port = listen_at(direct, call->host, next);
	tell(direct, .port = max(port, 0), .refusal = port < 0 ? strerror(-port) : "");
}

void direct_ask(void *context)
{
	struct direct *direct = context;

	if (direct->state != DIRECT_DOWN)
		return;
	arc4random_buf(direct->key, sizeof(direct->key));
	set_state(direct, DIRECT_ASKED);
	tell(direct, .host = direct->host, .key = { sizeof(direct->key), direct->key });
}

static void take_answer(struct direct *direct, const Wire__DirectCall *call)
{
	int err = call->port ? dial(direct, call->port) : 0;

	if (err || !call->port)
		fail(direct, err ? strerror(-err) : call->refusal);
}

static void count(struct direct *direct, size_t size)
{
	if (direct->state != DIRECT_DOWN || !*direct->host)
		return;
	direct->carried += max(size, direct->event_weight);
	if (direct->carried >= WORTHWHILE_BYTES && clock_ns() >= direct->next_attempt_ns)
		watch_within(&direct->ask, 0);
}

static void deliver(void *context, const Wire__Event *event)
{
	struct direct *direct = context;

	if (!event->direct) {
		count(direct,
		      direct->state == DIRECT_DOWN ? wire__event__get_packed_size(event) : 0);
		direct->ops->deliver(direct->context, event);
	} else if (event->direct->key.len) {
		answer(direct, event->direct);
	} else if (direct->state == DIRECT_ASKED) {
		take_answer(direct, event->direct);
	}
}

static void transmit(void *context, Wire__Relay *relay)
{
	struct direct *direct = context;
	bool is_question = relay->sent || relay->missed_round;
	bool is_news = relay->sequence || relay->acknowledged != direct->acknowledged;

	direct->acknowledged = relay->acknowledged;
	/* The channel has begun to send its events again, since they did not all arrive. */
	if (direct->state == DIRECT_UP && direct->round != direct->channel->round)
		give_up(direct, "it stalled");
	if (direct->state == DIRECT_UP && is_news && !is_question) {
		tunnel_send(direct, relay);
		return;
	}
	if (relay->sequence)
		count(direct, relay->event.len);
	direct->ops->transmit(direct->context, relay);
}

static void channel_broke(void *context, int err)
{
	struct direct *direct = context;

	direct->ops->broken(direct->context, err);
}

void direct_init(struct direct *direct, struct event_base *loop, struct channel *channel)
{
	static const struct channel_ops ops = { .transmit = transmit,
						.deliver = deliver,
						.broken = channel_broke };

	*direct = (struct direct){
		.loop = loop, .channel = channel, .ops = channel->ops, .context = channel->context
	};
	channel->ops = &ops;
	channel->context = direct;
	watch_timer(&direct->ask, loop, direct_ask, direct);
}

void direct_may_dial(struct direct *direct, const char *host)
{
	copy_text(direct->host, host);
}

void direct_may_listen(struct direct *direct, const Wire__DirectPorts *ports)
{
	direct->listens = ports;
	direct->first_port = ports ? ports->first : 0;
	direct->last_port = ports ? min(ports->last, 65535U) : 0;
}

void direct_exit(struct direct *direct)
{
	watch_stop(&direct->ask);
	*direct->host = '\0';
	direct->listens = false;
	if (direct->link)
		close_link(direct);
}
