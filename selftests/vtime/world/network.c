// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In place of cluster/transport.c. As there, a dialer has a connection for each class of traffic,
 * which keeps its order; messages to an address where no one listens wait until someone does; and
 * those on their way to an agent that ends are lost.
 */
#include <netdb.h>
#include <utlist.h>

#include "base/program.h"
#include "cluster/transport.h"
#include "kernel.h"

#define RETRANSMIT_NS MS(200)
/* As in cluster/transport.c: dialer_refresh() spares connections that are younger. */
#define REFRESH_AGE_NS SECONDS(5)

struct transport {
	struct proc *proc;
	transport_receive_fn *receive;
	transport_forwarded_fn *receive_forwarded;
	void *context;
};

struct payload {
	u8 *bytes;
	size_t size;
};

struct packet {
	/* Only one that goes through a third node has a header. */
	struct payload header, payload;
	u64 due_ns;
	/* Who listened when it was sent, or NULL. */
	struct transport *receiver;
	struct packet *prev, *next;
};

struct connection {
	struct proc *sender;
	struct test_node *to;
	/* What an established connection has sent may arrive after it is closed. */
	bool is_established, is_closed;
	struct packet *queue;
	struct watch deliver;
};

struct dialer {
	struct test_node *to;
	u64 dialed_ns;
	struct connection *connections[TRAFFIC_CLASSES];
};

struct network network;

static struct transport *listeners[NODES];

/* For network_repeat(). */
static struct {
	struct connection *connection;
	struct payload payload;
} last_sent[MESSAGE_KINDS];

struct network_path *network_path(const struct test_node *from, const struct test_node *to)
{
	return &network.paths[node_index(from)][node_index(to)];
}

void network_set_paths(const struct test_node *node, struct network_path path)
{
	for (const struct test_node *other = world.nodes; other < world.nodes + NODES; other++)
		*network_path(node, other) = *network_path(other, node) = path;
}

static struct transport *listener_at(const struct test_node *node)
{
	struct transport *transport = listeners[node_index(node)];

	return transport && !transport->proc->has_ended ? transport : NULL;
}

static struct payload copy_of(struct payload payload)
{
	payload.bytes = memcpy(must(malloc(payload.size + 1)), payload.bytes, payload.size);
	return payload;
}

static void free_packet(struct packet *packet)
{
	free(packet->header.bytes);
	free(packet->payload.bytes);
	free(packet);
}

static void receive_first(void *context)
{
	struct connection *connection = context;
	struct transport *transport = listener_at(connection->to);
	const struct packet *packet = connection->queue;
	struct sender sender = { .host = connection->sender->node->host };

	if (packet->header.bytes)
		transport->receive_forwarded(transport->context, packet->header.bytes,
					     packet->header.size, &packet->payload, sender);
	else
		transport->receive(transport->context, packet->payload.bytes, packet->payload.size,
				   sender);
}

static void deliver_first(void *context)
{
	struct connection *connection = context;
	struct transport *receiver = listener_at(connection->to);
	struct packet *packet = connection->queue;
	bool stalled = network_path(connection->sender->node, connection->to)->stalled;
	bool abandoned = connection->is_closed || connection->sender->has_ended;

	if ((packet->receiver && packet->receiver != receiver) ||
	    (abandoned && (!packet->receiver || (stalled && !connection->is_established)))) {
		network.lost++;
	} else if (!receiver || stalled) {
		watch_after(&connection->deliver, RETRANSMIT_NS);
		return;
	} else if (receiver->proc->paused_until_ns > world.now_ns) {
		watch_after(&connection->deliver, receiver->proc->paused_until_ns - world.now_ns);
		return;
	} else {
		connection->is_established = true;
		proc_call(receiver->proc, receive_first, connection);
	}
	DL_DELETE(connection->queue, packet);
	free_packet(packet);
	if (connection->queue)
		watch_after(&connection->deliver,
			    max(connection->queue->due_ns, world.now_ns) - world.now_ns);
}

static void enqueue(struct connection *connection, struct packet *packet)
{
	u64 delay_ns = random_delay(world.network) +
		       network_path(connection->sender->node, connection->to)->extra_delay_ns;

	packet->due_ns = world.now_ns + delay_ns;
	packet->receiver = listener_at(connection->to);
	if (!connection->queue)
		watch_after(&connection->deliver, delay_ns);
	DL_APPEND(connection->queue, packet);
}

void network_repeat(enum message_kind kind)
{
	struct packet *packet = allocate(struct packet);

	expect(last_sent[kind].connection);
	trace("repeats a message");
	packet->payload = copy_of(last_sent[kind].payload);
	enqueue(last_sent[kind].connection, packet);
}

static void send_packet(struct dialer *dialer, enum traffic_class class, struct packet *packet)
{
	struct connection *connection = dialer->connections[class];
	bool is_lost = random_chance(network_path(current->node, dialer->to)->loss_percent);
	u32 kinds;

	if (!connection) {
		connection = dialer->connections[class] = allocate(struct connection);
		connection->sender = current;
		connection->to = dialer->to;
		watch_timer(&connection->deliver, loop_of(&world_proc), deliver_first, connection);
	}
	digest_add(packet->payload.bytes, packet->payload.size);
	kinds = message_observe(packet->payload.bytes, packet->payload.size, dialer->to);
	for (enum message_kind kind = 0; kind < MESSAGE_KINDS; kind++) {
		if (!(kinds & BIT(kind)) || packet->header.bytes)
			continue;
		network.kinds[kind].sent++;
		network.kinds[kind].last_sent_ns = world.now_ns;
		free(last_sent[kind].payload.bytes);
		last_sent[kind].payload = copy_of(packet->payload);
		last_sent[kind].connection = connection;
		if (network.kinds[kind].to_drop) {
			network.kinds[kind].to_drop--;
			is_lost = true;
		}
	}
	network.lost += is_lost;
	if (is_lost && kinds)
		trace("that message is lost");
	if (is_lost)
		free_packet(packet);
	else
		enqueue(connection, packet);
	if (kinds)
		proc_did_effect();
}

void dialer_send(struct dialer *dialer, enum traffic_class class, u8 *bytes, size_t size)
{
	struct packet *packet = allocate(struct packet);

	packet->payload = (struct payload){ .bytes = bytes, .size = size };
	send_packet(dialer, class, packet);
}

void dialer_forward(struct dialer *dialer, enum traffic_class class, u8 *header, size_t header_size,
		    const struct payload *payload)
{
	struct packet *packet = allocate(struct packet);

	network.forwarded++;
	packet->header = (struct payload){ .bytes = header, .size = header_size };
	packet->payload = copy_of(*payload);
	send_packet(dialer, class, packet);
}

struct dialer *dialer_new(struct transport *transport, const char *address)
{
	struct dialer *dialer = allocate(struct dialer);

	for (struct test_node *node = world.nodes; node < world.nodes + NODES; node++)
		if (!strncmp(address, node->host, strlen(node->host)))
			dialer->to = node;
	if (!dialer->to)
		fail("%s dials '%s', which is no node's address", current->name, address);
	dialer->dialed_ns = world.now_ns;
	return dialer;
}

static void hang_up(struct dialer *dialer)
{
	for (enum traffic_class class = 0; class < TRAFFIC_CLASSES; class ++) {
		if (dialer->connections[class])
			dialer->connections[class]->is_closed = true;
		dialer->connections[class] = NULL;
	}
	dialer->dialed_ns = world.now_ns;
}

void dialer_refresh(struct dialer *dialer)
{
	if (world.now_ns - dialer->dialed_ns >= REFRESH_AGE_NS)
		hang_up(dialer);
}

void dialer_free(struct dialer *dialer)
{
	if (dialer)
		hang_up(dialer);
	free(dialer);
}

struct transport *transport_new(struct event_base *loop, const struct keys *keys,
				const char *address, transport_receive_fn *receive, void *context,
				struct error *error)
{
	struct transport *transport = allocate(struct transport);

	*transport = (struct transport){ .proc = current, .receive = receive, .context = context };
	listeners[node_index(current->node)] = transport;
	return transport;
}

void transport_accept_forwarded(struct transport *transport, transport_forwarded_fn *receive)
{
	transport->receive_forwarded = receive;
}

/* Packets still point to it. It stops listening when its process ends. */
void transport_free(struct transport *transport)
{
}

struct payload *payload_new(u8 *bytes, size_t size)
{
	struct payload *payload = allocate(struct payload);

	*payload = (struct payload){ .bytes = bytes, .size = size };
	return payload;
}

void payload_free(struct payload *payload)
{
	free(payload->bytes);
	free(payload);
}

const u8 *payload_bytes(const struct payload *payload, size_t *size)
{
	*size = payload->size;
	return payload->bytes;
}

/* There is one key, and nothing is encrypted. */

u64 key_id(const u8 key[KEY_SIZE])
{
	return 1;
}

u64 transport_update_keys(struct transport *transport)
{
	return 1;
}

void transport_refuse(struct transport *transport, key_refused_fn *refuses)
{
}

void dialer_use_node_key(struct dialer *dialer, const u8 *key)
{
}

void dialer_use_key(struct dialer *dialer, u64 id)
{
}

/* Only 'lsctl doctor' has an agent make probes. */

void *transport_context(const struct transport *transport)
{
	return NULL;
}

void *dialer_new_socket(const struct dialer *dialer)
{
	return NULL;
}

/* Peers' addresses are numeric. They are parsed at once, since a thread would take real time. */

WRAP(int, getaddrinfo_a, int mode, struct gaicb *lookups[], int count, struct sigevent *event)
{
	return getaddrinfo(lookups[0]->ar_name, NULL, lookups[0]->ar_request,
			   &lookups[0]->ar_result);
}

WRAP(int, gai_error, struct gaicb *lookup)
{
	return 0;
}
