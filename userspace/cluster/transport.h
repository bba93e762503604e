/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Bytes between agents, over ZeroMQ with CURVE. Each agent binds one ROUTER, which only receives,
 * and dials the others with DEALERs, which only send. A connection is between two holders of the
 * shared key, or between two nodes' own keys. In the second case any key may connect that is not
 * refused, since a new node has to show who admitted it. Its messages come with its key.
 *
 * Sending never blocks and never fails: what cannot be queued is lost, as is whatever was in flight
 * when a connection broke.
 */
#ifndef LOADSHARE_CLUSTER_TRANSPORT_H
#define LOADSHARE_CLUSTER_TRANSPORT_H

#include "base/loop.h"
#include "cluster/address.h"
#include "cluster/keys/inbound.h"

struct transport;
struct dialer;
/* The bytes behind a forwarding header. A gateway sends them on without copying them. */
struct payload;

/* Each has its own ordered connection, so that a job's output cannot delay a heartbeat. */
enum traffic_class {
	TRAFFIC_CONTROL,
	TRAFFIC_BULK,
	TRAFFIC_CLASSES,
};

/* The other end of the connection that a message came on. */
struct sender {
	const char *host;
	/* NULL for the shared key. */
	const u8 *key;
};

typedef void transport_receive_fn(void *context, const u8 *bytes, size_t size,
				  struct sender sender);
typedef void transport_forwarded_fn(void *context, const u8 *header, size_t header_size,
				    const struct payload *payload, struct sender sender);

/* @address is numeric, as is a dialer's. @keys stay the caller's. This starts threads. */
struct transport *transport_new(struct event_base *loop, const struct keys *keys,
				const char *address, transport_receive_fn *receive, void *context,
				struct error *error);
/* Without this, forwarded messages are dropped, as they are by releases that have no gateways. */
void transport_accept_forwarded(struct transport *transport, transport_forwarded_fn *receive);
/* Closes the connections of the keys that @refuses names. Call it again when there are more. */
void transport_refuse(struct transport *transport, key_refused_fn *refuses);
/* Free the transport's dialers first. */
void transport_free(struct transport *transport);

/* Call after the keys change. Returns the id of the key that the transport listens with. */
u64 transport_update_keys(struct transport *transport);
/* Identifies a key without revealing it. */
u64 key_id(const u8 key[KEY_SIZE]);

/* For connect_test.c: ZeroMQ's context, and an unconnected socket with @dialer's keys, or NULL. */
void *transport_context(const struct transport *transport);
void *dialer_new_socket(const struct dialer *dialer);

struct dialer *dialer_new(struct transport *transport, const char *address);
void dialer_free(struct dialer *dialer);

/*
 * The key that the other end listens with: a shared one by its id, or its own. Until told, a dialer
 * tries each shared key in turn. If there is none, or after a NULL @key, it drops what it is given.
 */
void dialer_use_key(struct dialer *dialer, u64 id);
void dialer_use_node_key(struct dialer *dialer, const u8 *key);

/* These three free @bytes or @header, which are from malloc(). @payload stays the caller's. */
void dialer_send(struct dialer *dialer, enum traffic_class class, u8 *bytes, size_t size);
void dialer_forward(struct dialer *dialer, enum traffic_class class, u8 *header, size_t header_size,
		    const struct payload *payload);
struct payload *payload_new(u8 *bytes, size_t size);

void payload_free(struct payload *payload);
const u8 *payload_bytes(const struct payload *payload, size_t *size);

/*
 * Call when the other end seems not to hear us. After an outage TCP can take minutes to retry, so
 * this drops connections that are more than a few seconds old, and tries our other key.
 */
void dialer_refresh(struct dialer *dialer);

#endif
