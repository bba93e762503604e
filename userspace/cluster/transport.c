// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/transport.h"

#include <errno.h>
#include <zmq.h>

#include "base/hash.h"
#include "base/program.h"
#include "cluster/keys/inbound.h"
#include "cluster/keys/statement.h"
#include "wire/wire.h"

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
#define SOCKETS_MAX 16384
#define QUEUE_MESSAGES 4096
#define RECONNECT_SLOWEST_MS 1000
#define HANDSHAKE_MS 10000
#define RELISTEN_NS (5 * NSEC_PER_MSEC)
#define REDIAL_AFTER_NS (5 * NSEC_PER_SEC)
/* Messages to read before the loop's other callbacks run. */
#define BATCH 64
#define Z85_SIZE 41

struct key_pair {
	u8 secret[KEY_SIZE], public[KEY_SIZE];
	u64 id;
};

struct transport {
	void *zmq, *router, *zap;
	char address[ADDRESS_SIZE];
	struct watch router_ready, zap_ready, more, relisten;
	const struct keys *keys;
	/* The shared keys, which are the same when there is one; and the node's own. */
	struct key_pair pairs[2], own;
	/* What the router was opened with. */
	struct key_pair listening;
	key_refused_fn *refuses;
	struct inbound *inbound;
	transport_receive_fn *receive;
	transport_forwarded_fn *receive_forwarded;
	void *context;
};

struct dialer {
	struct transport *transport;
	char endpoint[ADDRESS_SIZE + 8];
	void *socket[TRAFFIC_CLASSES];
	/* Zero unless it is to use a shared key. */
	u64 key_id;
	bool has_node_key;
	u8 node_key[KEY_SIZE];
	u64 dialed_ns;
};

struct payload {
	zmq_msg_t frame;
};

static int set_option(void *socket, int option, int value)
{
	return zmq_setsockopt(socket, option, &value, sizeof(value));
}

/* Reads one message, and keeps its first @count frames. Returns how many it had, or 0 for none. */
static size_t receive_frames(void *socket, zmq_msg_t *frames, size_t count)
{
	size_t received = 0;
	zmq_msg_t frame;

	for (size_t i = 0; i < count; i++)
		zmq_msg_init(&frames[i]);
	zmq_msg_init(&frame);
	for (bool more = true; more; received++) {
		int size;

		while ((size = zmq_msg_recv(&frame, socket, ZMQ_DONTWAIT)) < 0 && errno == EINTR)
			;
		if (size < 0)
			break;
		more = zmq_msg_more(&frame);
		if (received < count)
			zmq_msg_move(&frames[received], &frame);
	}
	zmq_msg_close(&frame);
	return received;
}

static void close_frames(zmq_msg_t *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		zmq_msg_close(&frames[i]);
}

static bool listens_with_own_key(const struct transport *transport)
{
	return transport->keys->has_node_key && transport->listening.id == transport->own.id;
}

static bool may_connect(const struct transport *transport, const u8 key[KEY_SIZE])
{
	if (!listens_with_own_key(transport))
		return !memcmp(key, transport->listening.public, KEY_SIZE);
	return !transport->refuses || !transport->refuses(transport->context, key);
}

/*
 * CURVE proves that a client holds some key. That becomes the user of its connection, which ZeroMQ
 * attaches to each message, and which no property that the client sends can replace.
 */
static void authenticate(void *context)
{
	enum {
		ZAP_VERSION,
		ZAP_ID,
		ZAP_CREDENTIAL = 6,
		ZAP_FRAMES
	};
	struct transport *transport = context;
	zmq_msg_t request[ZAP_FRAMES];
	size_t count;

	while ((count = receive_frames(transport->zap, request, ZAP_FRAMES))) {
		zmq_msg_t *key = &request[ZAP_CREDENTIAL];
		bool member = count == ZAP_FRAMES && zmq_msg_size(key) == KEY_SIZE &&
			      may_connect(transport, zmq_msg_data(key));
		char user[Z85_SIZE] = "";

		if (member)
			zmq_z85_encode(user, zmq_msg_data(key), KEY_SIZE);

		zmq_msg_send(&request[ZAP_VERSION], transport->zap, ZMQ_SNDMORE);
		zmq_msg_send(&request[ZAP_ID], transport->zap, ZMQ_SNDMORE);
		zmq_send(transport->zap, member ? "200" : "400", 3, ZMQ_SNDMORE);
		/* The status text, the user and the metadata. */
		zmq_send(transport->zap, "", 0, ZMQ_SNDMORE);
		zmq_send(transport->zap, user, strlen(user), ZMQ_SNDMORE);
		zmq_send(transport->zap, "", 0, 0);
		close_frames(request, ZAP_FRAMES);
	}
}

static void close_refused(struct transport *transport)
{
	struct host_port own;

	if (address_parse(transport->address, &own))
		inbound_close_refused(&transport->inbound, own.port, transport->refuses,
				      transport->context);
}

/* A connection that had sent nothing when its key was refused is closed at its first message. */
static void record_sender(struct transport *transport, const zmq_msg_t *frame,
			  const u8 key[KEY_SIZE])
{
	if (!listens_with_own_key(transport))
		return;
	inbound_record(&transport->inbound, zmq_msg_get(frame, ZMQ_SRCFD), key);
	if (!may_connect(transport, key))
		close_refused(transport);
}

/* The descriptor is edge-triggered, so either empty the socket or schedule another batch. */
static void receive_batch(void *context)
{
	enum {
		IDENTITY,
		BODY,
		PAYLOAD,
		FRAMES
	};
	struct transport *transport = context;
	zmq_msg_t frames[FRAMES];

	for (unsigned int i = 0; i < BATCH; i++) {
		size_t count = receive_frames(transport->router, frames, FRAMES);
		const char *user = zmq_msg_gets(&frames[BODY], "User-Id") ?: "";
		struct sender sender = { .host = zmq_msg_gets(&frames[BODY], "Peer-Address") ?:
											       "" };
		u8 key[KEY_SIZE];
		bool has_key = strlen(user) == Z85_SIZE - 1 && zmq_z85_decode(key, user);
		const u8 *bytes = zmq_msg_data(&frames[BODY]);
		size_t size = zmq_msg_size(&frames[BODY]);

		sender.key = listens_with_own_key(transport) ? key : NULL;
		if (has_key)
			record_sender(transport, &frames[BODY], key);
		if (has_key && count == BODY + 1)
			transport->receive(transport->context, bytes, size, sender);
		else if (has_key && count == PAYLOAD + 1 && transport->receive_forwarded)
			transport->receive_forwarded(transport->context, bytes, size,
						     (struct payload *)&frames[PAYLOAD], sender);
		close_frames(frames, FRAMES);
		if (!count)
			return;
	}
	watch_after(&transport->more, 0);
}

static void watch_socket(struct watch *watch, struct event_base *loop, void *socket, watch_fn *fire,
			 void *context)
{
	size_t size = sizeof(int);
	int fd = -1;

	zmq_getsockopt(socket, ZMQ_FD, &fd, &size);
	watch_fd(watch, loop, fd, EV_READ, fire, context);
	watch_start(watch);
	watch_soon(watch);
}

static struct key_pair pair_of(const u8 key[KEY_SIZE])
{
	char secret[Z85_SIZE], public[Z85_SIZE];
	struct key_pair pair;

	memcpy(pair.secret, key, KEY_SIZE);
	zmq_curve_public(public, zmq_z85_encode(secret, key, KEY_SIZE));
	zmq_z85_decode(pair.public, public);
	pair.id = hash_text(public, 0);
	return pair;
}

u64 key_id(const u8 key[KEY_SIZE])
{
	return pair_of(key).id;
}

static void close_router(struct transport *transport)
{
	watch_stop(&transport->router_ready);
	watch_stop(&transport->more);
	zmq_close(transport->router);
	transport->router = NULL;
	inbound_clear(&transport->inbound);
}

static const struct key_pair *wanted_pair(const struct transport *transport)
{
	const struct keys *keys = transport->keys;

	return keys->has_node_key && (keys->listens_with_node_key || !keys->count) ?
		       &transport->own :
		       &transport->pairs[0];
}

static int open_router(struct transport *transport)
{
	void *router = transport->router = zmq_socket(transport->zmq, ZMQ_ROUTER);
	int64_t size_max = WIRE_MESSAGE_MAX;
	char endpoint[ADDRESS_SIZE + 8];

	format_into(endpoint, "tcp://%s", transport->address);
	transport->listening = *wanted_pair(transport);
	/* With a domain, a missing handler refuses everyone rather than no one. */
	if (zmq_setsockopt(router, ZMQ_ZAP_DOMAIN, "loadshare", 9) ||
	    set_option(router, ZMQ_CURVE_SERVER, 1) ||
	    zmq_setsockopt(router, ZMQ_CURVE_SECRETKEY, transport->listening.secret, KEY_SIZE) ||
	    zmq_setsockopt(router, ZMQ_MAXMSGSIZE, &size_max, sizeof(size_max)) ||
	    set_option(router, ZMQ_HANDSHAKE_IVL, HANDSHAKE_MS) ||
	    set_option(router, ZMQ_TCP_KEEPALIVE, 1) || set_option(router, ZMQ_BACKLOG, 4096) ||
	    set_option(router, ZMQ_IPV6, *transport->address == '[') || zmq_bind(router, endpoint))
		return -errno;
	watch_socket(&transport->router_ready, event_get_base(&transport->more.event), router,
		     receive_batch, transport);
	return 0;
}

/* Closing frees the port only a moment later, on another thread. */
static void relisten(void *context)
{
	struct transport *transport = context;

	close_router(transport);
	if (open_router(transport))
		watch_after(&transport->relisten, RELISTEN_NS);
}

u64 transport_update_keys(struct transport *transport)
{
	const struct keys *keys = transport->keys;

	for (unsigned int i = 0; i < ARRAY_SIZE(transport->pairs); i++)
		transport->pairs[i] = keys->count ? pair_of(keys->key[min(i, keys->count - 1)]) :
						    (struct key_pair){};
	if (keys->has_node_key && !transport->own.id)
		transport->own = pair_of(key_pairs_derive(keys->node_key).curve_secret);
	/* From the loop, since we may be in the middle of one of the router's messages. */
	if (transport->router && wanted_pair(transport)->id != transport->listening.id)
		watch_after(&transport->relisten, 0);
	return wanted_pair(transport)->id;
}

void transport_refuse(struct transport *transport, key_refused_fn *refuses)
{
	transport->refuses = refuses;
	close_refused(transport);
}

struct transport *transport_new(struct event_base *loop, const struct keys *keys,
				const char *address, transport_receive_fn *receive, void *context,
				struct error *error)
{
	struct transport *transport = allocate(struct transport);

	transport->receive = receive;
	transport->context = context;
	transport->keys = keys;
	copy_text(transport->address, address);
	transport->zmq = must(zmq_ctx_new());
	zmq_ctx_set(transport->zmq, ZMQ_MAX_SOCKETS, SOCKETS_MAX);
	zmq_ctx_set(transport->zmq, ZMQ_BLOCKY, false);
	transport_update_keys(transport);
	watch_timer(&transport->more, loop, receive_batch, transport);
	watch_timer(&transport->relisten, loop, relisten, transport);
	transport->zap = zmq_socket(transport->zmq, ZMQ_REP);
	if (zmq_bind(transport->zap, ZAP_ENDPOINT) || open_router(transport)) {
		error_set(error, errno, "cannot listen on %s: %s; check cluster.listen", address,
			  zmq_strerror(errno));
		transport_free(transport);
		return NULL;
	}
	watch_socket(&transport->zap_ready, loop, transport->zap, authenticate, transport);
	return transport;
}

void transport_accept_forwarded(struct transport *transport, transport_forwarded_fn *receive)
{
	transport->receive_forwarded = receive;
}

void transport_free(struct transport *transport)
{
	if (!transport)
		return;
	watch_stop(&transport->relisten);
	watch_stop(&transport->zap_ready);
	close_router(transport);
	zmq_close(transport->zap);
	while (zmq_ctx_term(transport->zmq) && errno == EINTR)
		;
	free(transport);
}

void *dialer_new_socket(const struct dialer *dialer)
{
	const struct transport *transport = dialer->transport;
	const struct key_pair *pair =
		dialer->has_node_key ? &transport->own :
				       &transport->pairs[dialer->key_id == transport->pairs[1].id];
	bool has_key = pair->id && (dialer->has_node_key || dialer->key_id);
	void *socket = has_key ? zmq_socket(transport->zmq, ZMQ_DEALER) : NULL;
	int64_t size_max = 1024;

	if (!socket ||
	    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY,
			   dialer->has_node_key ? dialer->node_key : pair->public, KEY_SIZE) ||
	    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, pair->public, KEY_SIZE) ||
	    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, pair->secret, KEY_SIZE) ||
	    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &size_max, sizeof(size_max)) ||
	    set_option(socket, ZMQ_SNDHWM, QUEUE_MESSAGES) ||
	    set_option(socket, ZMQ_RECONNECT_IVL_MAX, RECONNECT_SLOWEST_MS) ||
	    set_option(socket, ZMQ_IPV6, !!strchr(dialer->endpoint, '['))) {
		if (socket)
			zmq_close(socket);
		return NULL;
	}
	return socket;
}

void *transport_context(const struct transport *transport)
{
	return transport->zmq;
}

static void *dial(const struct dialer *dialer)
{
	void *socket;

	if (!dialer->has_node_key && !(dialer->key_id && dialer->transport->keys->count))
		return NULL;
	socket = dialer_new_socket(dialer);
	if (!socket || zmq_connect(socket, dialer->endpoint)) {
		say("cannot dial %s: %s", dialer->endpoint, zmq_strerror(errno));
		zmq_close(socket);
		return NULL;
	}
	return socket;
}

static void disconnect(struct dialer *dialer)
{
	for (unsigned int class = 0; class < TRAFFIC_CLASSES; class ++) {
		zmq_close(dialer->socket[class]);
		dialer->socket[class] = NULL;
	}
	dialer->dialed_ns = clock_ns();
}

struct dialer *dialer_new(struct transport *transport, const char *address)
{
	struct dialer *dialer = allocate(struct dialer);

	dialer->transport = transport;
	dialer->key_id = transport->pairs[0].id;
	dialer->dialed_ns = clock_ns();
	format_into(dialer->endpoint, "tcp://%s", address);
	return dialer;
}

void dialer_free(struct dialer *dialer)
{
	if (dialer)
		disconnect(dialer);
	free(dialer);
}

void dialer_refresh(struct dialer *dialer)
{
	const struct key_pair *pairs = dialer->transport->pairs;

	if (clock_ns() - dialer->dialed_ns < REDIAL_AFTER_NS)
		return;
	disconnect(dialer);
	if (dialer->key_id)
		dialer->key_id = pairs[dialer->key_id == pairs[0].id].id;
}

void dialer_use_key(struct dialer *dialer, u64 id)
{
	/* A profile that names no key means the first. */
	id = id ?: dialer->transport->pairs[0].id;
	if (dialer->key_id != id)
		disconnect(dialer);
	dialer->key_id = id;
	dialer->has_node_key = false;
}

void dialer_use_node_key(struct dialer *dialer, const u8 *key)
{
	if (!key || !dialer->has_node_key || memcmp(dialer->node_key, key, KEY_SIZE) != 0)
		disconnect(dialer);
	dialer->key_id = 0;
	dialer->has_node_key = key;
	if (key)
		memcpy(dialer->node_key, key, KEY_SIZE);
}

static void free_bytes(void *bytes, void *hint)
{
	free(bytes);
}

static bool send_frame(struct dialer *dialer, enum traffic_class class, u8 *bytes, size_t size,
		       int flags)
{
	void **socket = &dialer->socket[class];
	zmq_msg_t frame;

	*socket = *socket ?: dial(dialer);
	if (zmq_msg_init_data(&frame, bytes, size, free_bytes, NULL))
		free(bytes);
	else if (zmq_msg_send(&frame, *socket, ZMQ_DONTWAIT | flags) < 0)
		zmq_msg_close(&frame);
	else
		return true;
	return false;
}

void dialer_send(struct dialer *dialer, enum traffic_class class, u8 *bytes, size_t size)
{
	send_frame(dialer, class, bytes, size, 0);
}

void dialer_forward(struct dialer *dialer, enum traffic_class class, u8 *header, size_t header_size,
		    const struct payload *payload)
{
	zmq_msg_t shared;
	int sent;

	if (!send_frame(dialer, class, header, header_size, ZMQ_SNDMORE))
		return;
	/* This only counts a reference. */
	zmq_msg_init(&shared);
	zmq_msg_copy(&shared, (zmq_msg_t *)&payload->frame);
	/* Retry, or the next message would be read as this header's payload. */
	while ((sent = zmq_msg_send(&shared, dialer->socket[class], ZMQ_DONTWAIT)) < 0 &&
	       errno == EINTR)
		;
	if (sent < 0) {
		zmq_msg_close(&shared);
		disconnect(dialer);
	}
}

struct payload *payload_new(u8 *bytes, size_t size)
{
	struct payload *payload = allocate(struct payload);

	if (zmq_msg_init_data(&payload->frame, bytes, size, free_bytes, NULL)) {
		free(bytes);
		zmq_msg_init(&payload->frame);
	}
	return payload;
}

void payload_free(struct payload *payload)
{
	zmq_msg_close(&payload->frame);
	free(payload);
}

const u8 *payload_bytes(const struct payload *payload, size_t *size)
{
	*size = zmq_msg_size(&payload->frame);
	return zmq_msg_data((zmq_msg_t *)&payload->frame);
}
