// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/cluster.h"

#include <utlist.h>

#include "base/program.h"

#define PROTOCOL_VERSION 1

#define HEARTBEAT_NS NSEC_PER_SEC
#define DOWN_AFTER_NS (3 * NSEC_PER_SEC)
/* The least time between broadcasts of a new state, and of a new backlog. */
#define STATE_GAP_NS (2 * NSEC_PER_MSEC)
#define BACKLOG_GAP_NS (250 * NSEC_PER_MSEC)
/* One member in turn gets our list this often, in case the one it got on joining was lost. */
#define INTRODUCE_NS (2 * NSEC_PER_SEC)
#define COMPLAIN_NS (60 * NSEC_PER_SEC)

struct letter {
	ProtobufCBinaryData bytes;
	struct letter *prev, *next;
};

struct member *cluster_find(const struct cluster *cluster, const char *name)
{
	struct member *member;

	HASH_FIND_STR(cluster->by_name, name, member);
	return member;
}

u64 member_silence_ns(const struct member *member)
{
	return member == member->cluster->self ? 0 : clock_ns() - member->heard_ns;
}

static ProtobufCBinaryData seal(struct cluster *cluster, Wire__Peer message, bool with_status)
{
	Wire__Status status = status_to_wire(&cluster->self->status);
	ProtobufCBinaryData bytes;

	status.host = cluster->listening.host;
	status.port = cluster->listening.port;
	message.status = with_status ? &status : NULL;
	message.version = PROTOCOL_VERSION;
	message.from = cluster->self->name;
	message.incarnation = cluster->self->incarnation;
	bytes = wire_pack(&message.base);
	must(bytes.data);
	return bytes;
}

void cluster_send(struct member *to, Wire__Peer *message)
{
	/* All that follows a job's start shares its lane, to stay in order. */
	bool bulk = message->start || message->notice || message->input || message->output;
	struct cluster *cluster = to->cluster;
	ProtobufCBinaryData bytes;

	message->to = to->name;
	if (to == cluster->self) {
		struct letter *letter = allocate(struct letter);

		letter->bytes = seal(cluster, *message, false);
		DL_APPEND(cluster->letters, letter);
		watch_soon(&cluster->deliver);
	} else if (to->up) {
		bytes = seal(cluster, *message, !bulk);
		dialer_send(to->dialer, bulk ? LANE_BULK : LANE_CONTROL, bytes.data, bytes.len);
	}
}

static Wire__Peer *take_letter(struct cluster *cluster)
{
	struct letter *letter = cluster->letters;
	Wire__Peer *message = must(wire__peer__unpack(NULL, letter->bytes.len, letter->bytes.data));

	DL_DELETE(cluster->letters, letter);
	free(letter->bytes.data);
	free(letter);
	return message;
}

static void deliver_letters(void *context)
{
	struct cluster *cluster = context;

	while (cluster->letters) {
		Wire__Peer *message = take_letter(cluster);

		cluster->ops->receive(cluster->context, cluster->self, message);
		wire__peer__free_unpacked(message, NULL);
	}
}

/* Sends @to our status and the other members' addresses. */
static void introduce(struct member *to, char *greeted)
{
	struct cluster *cluster = to->cluster;
	Wire__Acquaintance *entries = must(calloc(cluster->member_count, sizeof(*entries)));
	Wire__Peer message = WIRE(peer, .greeted = greeted);

	message.members = must(calloc(cluster->member_count, sizeof(Wire__Acquaintance *)));
	for (unsigned int i = 1; i < cluster->member_count; i++) {
		struct member *member = cluster->members[i];

		entries[i] = (Wire__Acquaintance)WIRE(acquaintance, .name = member->name,
						      .address = member->address);
		if (member->up && member != to)
			message.members[message.n_members++] = &entries[i];
	}
	cluster_send(to, &message);
	free(message.members);
	free(entries);
}

static void broadcast(void *context)
{
	struct cluster *cluster = context;
	unsigned int others = cluster->member_count - 1, introduced = 0;

	cluster->broadcast_ns = clock_ns();
	if (others && cluster->broadcast_ns - cluster->introduced_ns >= INTRODUCE_NS) {
		cluster->introduced_ns = cluster->broadcast_ns;
		introduced = 1 + cluster->introductions++ % others;
	}
	for (unsigned int i = 1; i <= others; i++) {
		if (i == introduced)
			introduce(cluster->members[i], NULL);
		else
			cluster_tell(cluster->members[i]);
	}
	watch_after(&cluster->broadcast, HEARTBEAT_NS);
}

void cluster_publish(struct cluster *cluster, const struct node_status *status)
{
	struct node_status *old = &cluster->self->status;
	u64 since_ns = clock_ns() - cluster->broadcast_ns, gap_ns = HEARTBEAT_NS;

	/* It goes out even if the state has changed back by then: a verdict may have told of it. */
	if (status->state != old->state)
		gap_ns = STATE_GAP_NS;
	else if (status->backlog != old->backlog || status->running != old->running)
		gap_ns = BACKLOG_GAP_NS;
	*old = *status;
	if (cluster->transport)
		watch_within(&cluster->broadcast, gap_ns - min(gap_ns, since_ns));
	cluster->ops->member_changed(cluster->context, cluster->self);
}

static void member_fell_silent(void *context)
{
	struct member *member = context;
	struct cluster *cluster = member->cluster;

	say("%s is down", member->name);
	member->up = false;
	watch_stop(&member->silence);
	dialer_free(member->dialer);
	member->dialer = NULL;
	contacts_add(&cluster->contacts, member->address, true);
	cluster->ops->member_changed(cluster->context, member);
}

static struct member *member_new(struct cluster *cluster, const char *name)
{
	struct member *member = allocate(struct member);

	copy_text(member->name, name);
	member->cluster = cluster;
	member->index = cluster->member_count++;
	cluster->members = must(
		reallocarray(cluster->members, cluster->member_count, sizeof(struct member *)));
	cluster->members[member->index] = member;
	HASH_ADD_STR(cluster->by_name, name, member);
	watch_timer(&member->silence, cluster->loop, member_fell_silent, member);
	return member;
}

static void member_came_up(struct member *member, const char *address, u64 incarnation)
{
	struct cluster *cluster = member->cluster;

	say("%s is up at %s", member->name, address);
	dialer_free(member->dialer);
	/* Our answer to its greeting may still be on its way through the contact's. */
	member->dialer = contacts_take(&cluster->contacts, address) ?:
				 dialer_new(cluster->transport, address);
	contacts_remove(&cluster->contacts, member->address);
	copy_text(member->address, address);
	member->incarnation = incarnation;
	member->up = true;
}

/* Others' mistakes arrive with every heartbeat. */
static bool may_complain(struct cluster *cluster)
{
	if (cluster->complained_ns && clock_ns() - cluster->complained_ns < COMPLAIN_NS)
		return false;
	cluster->complained_ns = clock_ns();
	return true;
}

/* A greeting shows only that we hear its sender. Its answer to this will show the reverse. */
static void answer_greeting(struct cluster *cluster, Wire__Peer *greeting, const char *address)
{
	struct dialer *dialer = contacts_add(&cluster->contacts, address, false);
	ProtobufCBinaryData bytes;

	if (!dialer)
		return;
	bytes = seal(cluster,
		     (Wire__Peer)WIRE(peer, .to = greeting->from, .greeted = greeting->greeting),
		     true);
	dialer_send(dialer, LANE_CONTROL, bytes.data, bytes.len);
}

static struct member *take_status(struct cluster *cluster, Wire__Peer *message, const char *host)
{
	struct member *member = cluster_find(cluster, message->from);
	bool known = member && member->up && member->incarnation == message->incarnation;
	char address[ADDRESS_SIZE];

	address_format(address, *message->status->host ? message->status->host : host,
		       message->status->port);
	/* We greeted it, or ourselves, under another of its addresses. */
	if (known && member == cluster->self)
		contacts_remove(&cluster->contacts, message->greeting);
	else if (strcmp(message->greeted, address) != 0)
		contacts_remove(&cluster->contacts, message->greeted);
	if (member == cluster->self ||
	    (!known && member && member->up && strcmp(address, member->address) != 0)) {
		if (!known && may_complain(cluster))
			say("ignoring a second node called %s, at %s; give it another node.name",
			    message->from, address);
		return NULL;
	}
	if (!*message->to && known) {
		dialer_refresh(member->dialer);
		introduce(member, message->greeting);
		return NULL;
	}
	if (!*message->to) {
		/* It has restarted. */
		if (member && member->up)
			member_fell_silent(member);
		answer_greeting(cluster, message, address);
		return NULL;
	}

	member = member ?: member_new(cluster, message->from);
	if (!known)
		member_came_up(member, address, message->incarnation);
	member->heard_ns = clock_ns();
	watch_after(&member->silence, DOWN_AFTER_NS);
	status_from_wire(&member->status, message->status);
	cluster->ops->member_changed(cluster->context, member);
	if (!known)
		introduce(member, NULL);
	return member;
}

static void take_message(struct cluster *cluster, Wire__Peer *message, const char *host)
{
	struct member *from;

	if (message->version != PROTOCOL_VERSION) {
		if (may_complain(cluster))
			say("ignoring %s, which speaks protocol %u to our %u; upgrade the older",
			    host, message->version, PROTOCOL_VERSION);
		return;
	}
	if (!*message->from || strlen(message->from) >= NODE_NAME_SIZE ||
	    (*message->to && strcmp(message->to, cluster->self->name) != 0))
		return;
	from = message->status ? take_status(cluster, message, host) :
				 cluster_find(cluster, message->from);
	if (!from || from->incarnation != message->incarnation)
		return;

	for (size_t i = 0; i < message->n_members; i++) {
		struct member *known = cluster_find(cluster, message->members[i]->name);

		if (!known || !known->up)
			contacts_add(&cluster->contacts, message->members[i]->address, false);
	}
	cluster->ops->receive(cluster->context, from, message);
}

static void receive(void *context, const u8 *bytes, size_t size, const char *host)
{
	Wire__Peer *message = wire_unpack(&wire__peer__descriptor, size, bytes);

	if (!message)
		return;
	take_message(context, message, host);
	wire__peer__free_unpacked(message, NULL);
}

static bool is_member(void *context, const char *address)
{
	const struct cluster *cluster = context;

	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (cluster->members[i]->up && !strcmp(cluster->members[i]->address, address))
			return true;
	return false;
}

static void greet(void *context, struct dialer *dialer, const char *address)
{
	ProtobufCBinaryData bytes = seal(context,
					 (Wire__Peer)WIRE(peer, .greeting = (char *)address), true);

	dialer_send(dialer, LANE_CONTROL, bytes.data, bytes.len);
}

int cluster_join(struct cluster *cluster, const u8 key[KEY_SIZE], const char *listen,
		 const char *seeds, struct error *error)
{
	static const struct contacts_ops contacts_ops = { is_member, greet };
	struct host_port *listening = &cluster->listening;
	struct addrinfo *result;
	int err;

	address_parse(listen, listening);
	err = getaddrinfo(listening->host, NULL, NULL, &result);
	if (err)
		return error_set(error, EINVAL, "cannot find %s: %s; check cluster.listen",
				 listening->host, gai_strerror(err));
	address_numeric_host(result, listening->host);
	freeaddrinfo(result);
	address_format(cluster->self->address, listening->host, listening->port);
	if (!strcmp(listening->host, "0.0.0.0") || !strcmp(listening->host, "::"))
		listening->host[0] = '\0';

	cluster->transport = transport_new(cluster->loop, key, cluster->self->address, receive,
					   cluster, error);
	if (!cluster->transport)
		return -EIO;
	contacts_init(&cluster->contacts, cluster->loop, cluster->transport, seeds, &contacts_ops,
		      cluster);
	watch_soon(&cluster->broadcast);
	return 0;
}

void cluster_init(struct cluster *cluster, struct event_base *loop, const char *name,
		  const struct cluster_ops *ops, void *context)
{
	*cluster = (struct cluster){ loop, ops, context };
	cluster->self = member_new(cluster, name);
	cluster->self->up = true;
	cluster->self->incarnation = random_u64();
	watch_timer(&cluster->broadcast, loop, broadcast, cluster);
	watch_timer(&cluster->deliver, loop, deliver_letters, cluster);
}

void cluster_exit(struct cluster *cluster)
{
	watch_stop(&cluster->deliver);
	watch_stop(&cluster->broadcast);
	while (cluster->letters)
		wire__peer__free_unpacked(take_letter(cluster), NULL);
	contacts_exit(&cluster->contacts);
	HASH_CLEAR(hh, cluster->by_name);
	for (unsigned int i = 0; i < cluster->member_count; i++) {
		watch_stop(&cluster->members[i]->silence);
		dialer_free(cluster->members[i]->dialer);
		free(cluster->members[i]);
	}
	free(cluster->members);
	transport_free(cluster->transport);
}
