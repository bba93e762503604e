// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends messages: to a member directly, to its first gateway, or to this node through the loop.
 * Sending to a member can start watching it, and that sends it a status, so both are in this file.
 * The recursion ends, since that happens once for a member. NOLINTBEGIN(misc-no-recursion)
 */
#include <utlist.h>

#include "base/program.h"
#include "cluster/internal.h"
#include "cluster/limited.h"

/* Up to this size a lookup's answer is control traffic, so it does not wait behind output. */
#define FEW_ENTRIES 16
/* The most messages that wait for one member's route. */
#define QUEUED_MAX 256

struct queued_msg {
	ProtobufCBinaryData bytes;
	enum traffic_class class;
	struct queued_msg *prev, *next;
};

void member_start_watching(struct member *member)
{
	if (member->watched || member == member->cluster->self)
		return;
	member->watched = true;
	member->watched_since_ns = clock_ns();
	watch_within(&member->silence, DOWN_AFTER_NS);
	route_schedule_search(member);
	cluster_tell(member);
}

/* For LINGER_NS from now. */
static void watch_briefly(struct member *member)
{
	member->watched_until_ns = clock_ns() + LINGER_NS;
	member_start_watching(member);
}

void member_hold(struct member *member)
{
	member->holds++;
	member_start_watching(member);
}

void member_release(struct member *member)
{
	member->holds--;
	member->watched_until_ns = clock_ns() + LINGER_NS;
}

void send_to_next_hop(struct member *next, const Wire__Forward *header,
		      const struct payload *payload)
{
	bool is_bulk = header->kind == WIRE__FORWARD__KIND__BULK;
	ProtobufCBinaryData bytes;

	if (!next || !member_is_direct(next) ||
	    (member_is_limited(next) && header->at != header->n_nodes - 1))
		return;
	/* Watching repairs a link's route. Probes must not start it, or they would multiply. */
	if (is_bulk || header->kind == WIRE__FORWARD__KIND__CONTROL)
		watch_briefly(next);
	if (!next->route.confirmed)
		hosts_greet(next);
	bytes = wire_pack(&header->base);
	dialer_forward(member_dialer(next), is_bulk ? TRAFFIC_BULK : TRAFFIC_CONTROL,
		       must(bytes.data), bytes.len, payload);
}

void send_by_path(const struct path *path, const char *to, Wire__Forward__Kind kind,
		  ProtobufCBinaryData bytes)
{
	struct member *first = path->gateways[0];
	char *nodes[PATH_NODES_MAX] = { first->cluster->self->name };
	Wire__Forward header = WIRE(forward, .n_nodes = 1, .nodes = nodes, .at = 1, .kind = kind);
	struct payload *payload = payload_new(bytes.data, bytes.len);

	for (unsigned int i = 0; i < path->length; i++)
		nodes[header.n_nodes++] = path->gateways[i]->name;
	nodes[header.n_nodes++] = (char *)to;
	send_to_next_hop(first, &header, payload);
	payload_free(payload);
}

/* All messages after a job's admission are bulk, so that they stay in order. */
static bool is_bulk(const Wire__Peer *message)
{
	const Wire__Answer *answer = message->rpc ? message->rpc->answer : NULL;
	const Wire__JobMsg *job_msg = message->job_msg;

	/* A node that is out of descriptors must be able to say so, with no new connection. */
	if (job_msg && job_msg->notice && job_msg->notice->kind == WIRE__NOTICE__KIND__DECLINED)
		return false;
	return (job_msg && !job_msg->offer && !job_msg->offer_reply && !job_msg->question &&
		!job_msg->advice) ||
	       message->process_msg || message->files ||
	       (message->handover && message->handover->request) ||
	       (answer && (answer->n_records || answer->data.len || answer->log ||
			   answer->n_entries > FEW_ENTRIES));
}

static void transmit(struct member *to, enum traffic_class class, ProtobufCBinaryData bytes)
{
	Wire__Forward__Kind kind = class == TRAFFIC_BULK ? WIRE__FORWARD__KIND__BULK :
							   WIRE__FORWARD__KIND__CONTROL;

	if (to->route.path.length)
		send_by_path(&to->route.path, to->name, kind, bytes);
	else
		dialer_send(member_dialer(to), class, bytes.data, bytes.len);
}

static void enqueue(struct queued_msg **queue, enum traffic_class class, ProtobufCBinaryData bytes)
{
	struct queued_msg *queued = allocate(struct queued_msg);

	*queued = (struct queued_msg){ .bytes = bytes, .class = class };
	DL_APPEND(*queue, queued);
}

void member_flush_queue(struct member *member)
{
	struct queued_msg *queue = member->queue, *queued, *next;

	member->queue = NULL;
	member->queue_length = 0;
	DL_FOREACH_SAFE(queue, queued, next) {
		if (member->fresh)
			transmit(member, queued->class, queued->bytes);
		else
			free(queued->bytes.data);
		free(queued);
	}
}

static void send_to_peer(struct member *to, Wire__Peer message)
{
	bool has_content = message.job_msg || message.pending || message.rpc || message.process_msg;
	enum traffic_class class = is_bulk(&message) ? TRAFFIC_BULK : TRAFFIC_CONTROL;
	struct cluster *cluster = to->cluster;
	ProtobufCBinaryData bytes;

	/* Only a watcher finds out that it needs another route. */
	if (has_content && !to->fresh)
		watch_briefly(to);
	message.to = to->name;
	if (class == TRAFFIC_CONTROL) {
		message.echo = to->route.echo;
		to->route.echo = 0;
		bytes = peer_pack_with_status(cluster, message, to);
	} else {
		bytes = peer_pack(cluster, message);
	}
	if (!has_content || !(to->queue || route_is_unresolved(to)))
		transmit(to, class, bytes);
	else if (to->queue_length++ < QUEUED_MAX)
		enqueue(&to->queue, class, bytes);
	else
		free(bytes.data);
}

void cluster_send(struct member *to, Wire__Peer *message)
{
	if (to == to->cluster->self) {
		enqueue(&to->queue, TRAFFIC_CONTROL, peer_pack(to->cluster, *message));
		watch_soon(&to->cluster->deliver);
	} else if (to->up && (!member_is_limited(to) || limited_may_receive(to, message))) {
		send_to_peer(to, *message);
	}
}

void loopback_deliver(void *context)
{
	struct cluster *cluster = context;

	while (cluster->self->queue) {
		struct queued_msg *first = cluster->self->queue;
		Wire__Peer *message =
			must(wire__peer__unpack(NULL, first->bytes.len, first->bytes.data));

		DL_DELETE(cluster->self->queue, first);
		free(first->bytes.data);
		free(first);
		cluster->ops->receive(cluster->context, cluster->self, message);
		wire__peer__free_unpacked(message, NULL);
	}
}
/* NOLINTEND(misc-no-recursion) */
