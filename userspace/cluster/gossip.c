// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Packs outgoing messages, and spreads profiles with them. A change goes with the next status to
 * each watcher, which passes it on in turn. Every status carries a digest of all profiles, so two
 * nodes notice if a change was lost.
 */
#include "base/hash.h"
#include "base/program.h"
#include "cluster/internal.h"

#define DIGEST_MISMATCHES_MAX 2

/* A Profile message, with the storage that it points to. */
struct wire_profile {
	Wire__Profile message;
	Wire__Resources capacity;
	struct host_port address;
	char *hosts[HOSTS_MAX];
};

static u64 digest_of(const struct member *member)
{
	return member->version ? hash_text(member->name, member->version * 4 + member->health) : 0;
}

static u64 whole_digest(const struct cluster *cluster)
{
	return cluster->digest ^ cluster->roster->digest;
}

void heartbeat_within(struct cluster *cluster, u64 gap_ns)
{
	u64 since_ns = clock_ns() - cluster->heartbeat_ns;

	if (cluster->transport)
		watch_within(&cluster->heartbeat, gap_ns - min(gap_ns, since_ns));
}

void gossip_record(struct member *member, u64 version, Wire__Profile__Health health)
{
	struct cluster *cluster = member->cluster;

	cluster->digest ^= digest_of(member);
	member->version = version;
	member->health = health;
	cluster->digest ^= digest_of(member);
	member->last_change = ++cluster->changes;
	cluster->changed_ns = clock_ns();
	heartbeat_within(cluster, GOSSIP_GAP_NS);
}

void gossip_compare(struct member *member, u64 digest)
{
	struct cluster *cluster = member->cluster;

	/* Digests are expected to differ while a change is still spreading. */
	if (digest == whole_digest(cluster) || clock_ns() - cluster->changed_ns < HEARTBEAT_NS) {
		member->digest_mismatches = 0;
	} else if (++member->digest_mismatches >= DIGEST_MISMATCHES_MAX) {
		member->digest_mismatches = 0;
		member->changes_sent = 0;
	}
}

static Wire__Profile *describe(struct member *member, struct wire_profile *profile)
{
	Wire__Profile *message = &profile->message;

	if (member == member->cluster->self)
		profile->address = member->cluster->listening;
	else if (!address_parse(member->address, &profile->address))
		profile->address = (struct host_port){};
	*message = profile_to_wire(&member->profile, &profile->capacity);
	message->name = member->name;
	message->version = member->version;
	message->health = member->health;
	message->incarnation = member->incarnation;
	message->key = member->key_id;
	message->host = profile->address.host;
	message->port = profile->address.port;
	message->hosts = profile->hosts;
	message->n_hosts = member_is_multihomed(member) ? member->hosts.count : 0;
	for (size_t i = 0; i < message->n_hosts; i++)
		profile->hosts[i] = member->hosts.names[i];
	return message;
}

ProtobufCBinaryData peer_pack(struct cluster *cluster, Wire__Peer message)
{
	ProtobufCBinaryData bytes;

	message.version = PROTOCOL_VERSION;
	message.oldest = PROTOCOL_OLDEST;
	message.from = cluster->self->name;
	message.incarnation = cluster->self->incarnation;
	bytes = wire_pack(&message.base);
	must(bytes.data);
	return bytes;
}

/* The caller frees the array. */
static void add_new_entries(Wire__Peer *message, const struct member *to)
{
	const struct roster_entry *entry = to->cluster->roster->entries;

	message->roster = allocate_array(Wire__Signed *, HASH_COUNT(entry));
	for (message->n_roster = 0; entry; entry = entry->hh.next)
		if (entry->change > to->changes_sent)
			message->roster[message->n_roster++] = entry->message;
}

ProtobufCBinaryData peer_pack_with_status(struct cluster *cluster, Wire__Peer message,
					  struct member *to)
{
	bool has_gossip = to && to->changes_sent != cluster->changes;
	unsigned int count = has_gossip ? cluster->member_count : 1;
	struct wire_profile *profiles = must(reallocarray(NULL, count, sizeof(*profiles)));
	Wire__Timing timing = gang_clock_stamp(&cluster->clock, to ? &to->lag : NULL, clock_ns());
	struct status_parts parts;
	Wire__Status status = status_to_wire(&cluster->self->status, &parts);
	ProtobufCBinaryData bytes;

	status.watching = to && to->watched;
	status.digest = whole_digest(cluster);
	status.timing = &timing;
	message.status = &status;
	message.profile = describe(cluster->self, &profiles[0]);
	message.gossip = allocate_array(Wire__Profile *, count);
	message.n_gossip = 0;
	for (unsigned int i = 1; i < count; i++)
		if (cluster->members[i]->last_change > to->changes_sent)
			message.gossip[message.n_gossip++] = describe(cluster->members[i],
								      &profiles[i]);
	if (has_gossip)
		add_new_entries(&message, to);
	if (to)
		to->changes_sent = cluster->changes;
	bytes = peer_pack(cluster, message);
	free(message.gossip);
	if (has_gossip)
		free(message.roster);
	free(profiles);
	return bytes;
}
