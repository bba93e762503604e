// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks each message that arrives, takes its sender's status, and hands it to the agent. */
#include <errno.h>

#include "base/program.h"
#include "cluster/internal.h"
#include "cluster/limited.h"

const struct peer_error *cluster_peer_error(const struct cluster *cluster)
{
	const struct peer_error *peer_error = &cluster->peer_error;
	bool is_recent = clock_ns() - peer_error->heard_ns < DOWN_AFTER_NS;

	return peer_error->topic && is_recent ? peer_error : NULL;
}

static bool speaks_our_protocol(struct cluster *cluster, const Wire__Peer *message,
				const char *address)
{
	if (message->version >= PROTOCOL_OLDEST && message->oldest <= PROTOCOL_VERSION)
		return true;
	error_set(&cluster->peer_error.what, EPROTONOSUPPORT,
		  "ignoring %s, which speaks protocols %u to %u while we speak %u to %u",
		  message->from, message->oldest, message->version, PROTOCOL_OLDEST,
		  PROTOCOL_VERSION);
	/* Greet that node, so that it can report the mismatch too. */
	if (peer_error_report(&cluster->peer_error, "version", "upgrade the older") && *address)
		contacts_add(&cluster->contacts,
			     cluster_contact(cluster, message->from, address).text, false);
	return false;
}

static bool is_duplicate_name(struct member *member, const Wire__Peer *message, const char *address)
{
	struct cluster *cluster = member->cluster;

	if (message->incarnation == member->incarnation ||
	    (member != cluster->self && (!member->up || hosts_have_address(member, address))))
		return false;
	error_set(&cluster->peer_error.what, EEXIST, "ignoring a second node called %s, at %s",
		  member->name, address);
	peer_error_report(&cluster->peer_error, "peers", "give it another node.name");
	return true;
}

/* A greeting shows only that we hear its sender. The reply to our answer shows the reverse. */
static void answer_greeting(struct cluster *cluster, const Wire__Peer *greeting,
			    const char *address)
{
	Wire__Peer answer = WIRE(peer, .to = greeting->from, .greeted = greeting->greeting);
	struct member *member = cluster_find(cluster, greeting->from);
	ProtobufCBinaryData bytes;
	bool is_known = member && member->up && member->incarnation == greeting->incarnation;
	struct dialer *dialer;

	/* The answer must go directly, and the address that we have may come only from gossip. */
	if (is_known && !member->route.path.length &&
	    (!strcmp(address, member->address) || (member->fresh && member->route.confirmed))) {
		if (member->dialer)
			dialer_refresh(member->dialer);
		member->changes_sent = 0;
		cluster_send(member, &answer);
		return;
	}
	if (member && member->up && !is_known) {
		/* It has restarted. */
		member->fresh = false;
		gossip_record(member, member->version, WIRE__PROFILE__HEALTH__DOWN);
		member_update(member);
	}
	dialer = contacts_add(&cluster->contacts,
			      cluster_contact(cluster, greeting->from, address).text, false);
	if (!dialer)
		return;
	bytes = trust_pack(cluster, answer, greeting->invite);
	dialer_use_key_of(cluster, dialer, greeting->from, greeting->profile->key);
	dialer_send(dialer, TRAFFIC_CONTROL, bytes.data, bytes.len);
}

/* A limited member may end only our attempts to reach that member itself. */
static void stop_greeting(struct cluster *cluster, const char *contact, const char *name)
{
	const struct roster_node *node = cluster_find_admitted(cluster, name);

	if (!node || roster_trusts(node) ||
	    !strcmp(contact, cluster_contact(cluster, name, contact_address(contact)).text))
		contacts_remove(&cluster->contacts, contact);
}

/* A limited member is heard only where it says that this very profile of ours is down. */
static void take_gossip(struct member *from, const Wire__Peer *message)
{
	const struct member *self = from->cluster->self;

	for (size_t i = 0; i < message->n_gossip; i++) {
		const Wire__Profile *profile = message->gossip[i];

		if (!member_is_limited(from) ||
		    (!strcmp(profile->name, self->name) && profile->version == self->version))
			member_merge(from->cluster, profile, "");
	}
}

static struct member *receive_status(struct cluster *cluster, const Wire__Peer *message,
				     const char *host, const char *address, const struct path *path)
{
	struct member *member = cluster_find(cluster, message->from);
	bool was_known = member && member->up && member->incarnation == message->incarnation;
	Wire__Status status = *message->status;

	if (member && is_duplicate_name(member, message, address))
		return NULL;
	if (member == cluster->self) {
		contacts_remove(&cluster->contacts, message->greeting);
		return NULL;
	}
	if (!*message->to) {
		answer_greeting(cluster, message, address);
		return NULL;
	}
	/* We greeted it under another of its addresses. */
	if (*message->greeted && strcmp(contact_address(message->greeted), address) != 0)
		stop_greeting(cluster, message->greeted, message->from);

	member = member_merge(cluster, message->profile, host);
	if (!member || member->incarnation != message->incarnation)
		return NULL;
	if (!was_known) {
		member->changes_sent = 0;
		member->lag = (struct lag){};
	}
	route_heard(member, message, path, address);
	if (member_is_limited(member))
		status = limited_status(status);
	if (status.timing)
		gang_clock_receive(&cluster->clock, &member->lag, status.timing, clock_ns());
	member_heard(member, &status);
	take_gossip(member, message);
	gossip_compare(member, message->status->digest);
	if (!was_known || *message->greeted || message->echo)
		cluster_tell(member);
	return member;
}

/* Echoes a probe. For any other message that came by @path, returns whether to accept it. */
static bool accept_forwarded(struct cluster *cluster, const Wire__Peer *message,
			     const struct path *path)
{
	Wire__Peer echo = WIRE(peer, .to = message->from, .echo = message->probe,
			       .probe = clock_ns());

	if (!*message->to)
		return false;
	if (!message->probe || message->echo)
		return route_accepts(cluster_find(cluster, message->from), message, path);
	send_by_path(path, message->from, WIRE__FORWARD__KIND__ECHO,
		     peer_pack_with_status(cluster, echo, NULL));
	return false;
}

static void receive_message(struct cluster *cluster, Wire__Peer *message, struct sender sender,
			    const struct path *path)
{
	const char *host = sender.host;
	const Wire__Profile *profile = message->profile;
	char address[ADDRESS_SIZE] = "";
	struct member *from;

	if (profile && *profile->host && !host_is_numeric(profile->host))
		return;
	if (profile)
		address_format(address, *profile->host ? profile->host : host, profile->port);
	if (!trust_sender(cluster, sender.key, message, address) ||
	    !speaks_our_protocol(cluster, message, address) ||
	    (*message->to && strcmp(message->to, cluster->self->name) != 0) ||
	    (path->length && !accept_forwarded(cluster, message, path)))
		return;
	if (profile && message->status && !strcmp(profile->name, message->from))
		from = receive_status(cluster, message, host, address, path);
	else
		from = cluster_find(cluster, message->from);
	if (from && from != cluster->self && from->incarnation == message->incarnation &&
	    (!member_is_limited(from) || limited_may_send(from, message)))
		cluster->ops->receive(cluster->context, from, message);
}

static void receive_by_path(struct cluster *cluster, const u8 *bytes, size_t size,
			    struct sender sender, const struct path *path)
{
	Wire__Peer *message = trust_may_read(cluster, sender.key, size) ?
				      wire_unpack(&wire__peer__descriptor, size, bytes) :
				      NULL;

	if (!message)
		return;
	receive_message(cluster, message, sender, path);
	wire__peer__free_unpacked(message, NULL);
}

void cluster_receive(void *context, const u8 *bytes, size_t size, struct sender sender)
{
	receive_by_path(context, bytes, size, sender, &(struct path){});
}

/* The gateways are fully trusted, and the first of them has checked the sender's name. */
static void deliver(struct cluster *cluster, const Wire__Forward *header,
		    const struct payload *payload, bool came_by_node_key)
{
	struct path back = {};
	size_t size;
	const u8 *bytes = payload_bytes(payload, &size);
	const struct roster_node *first = came_by_node_key ?
						  cluster_find_admitted(cluster, *header->nodes) :
						  NULL;

	if (came_by_node_key && !first)
		return;
	for (size_t i = header->at - 1; i > 0; i--) {
		struct member *gateway = cluster_find(cluster, header->nodes[i]);

		if (!gateway || gateway == cluster->self || member_is_limited(gateway) ||
		    !strcmp(gateway->name, *header->nodes))
			return;
		back.gateways[back.length++] = gateway;
	}
	receive_by_path(cluster, bytes, size,
			(struct sender){ header->host, first ? first->key : NULL }, &back);
}

/* Only a fully trusted node may say that a message is another's. @node is NULL for the shared key.
 */
static bool is_previous_hop(const Wire__Forward *header, const struct roster_node *node)
{
	return !node || (!strcmp(header->nodes[header->at - 1], roster_name(node)) &&
			 (header->at == 1 || roster_trusts(node)));
}

void cluster_receive_forwarded(void *context, const u8 *bytes, size_t size,
			       const struct payload *payload, struct sender sender)
{
	struct cluster *cluster = context;
	const struct roster_node *node = sender.key ? roster_find(cluster->roster, sender.key) :
						      NULL;
	Wire__Forward *received = !sender.key || (node && node->is_member) ?
					  wire_unpack(&wire__forward__descriptor, size, bytes) :
					  NULL;
	Wire__Forward header;

	if (!received)
		return;
	header = *received;
	if (header.at == 1)
		header.host = (char *)sender.host;
	if (header.n_nodes > 2 && header.n_nodes <= PATH_NODES_MAX && header.at &&
	    header.at < header.n_nodes && !strcmp(header.nodes[header.at], cluster->self->name) &&
	    is_previous_hop(&header, node)) {
		if (header.at == header.n_nodes - 1)
			deliver(cluster, &header, payload, node);
		else if (!member_is_limited(cluster->self))
			forward(cluster, header, payload);
	}
	wire__forward__free_unpacked(received, NULL);
}
