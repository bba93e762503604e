// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spreads profiles. A change rides on the next status to each watcher, who passes it on in turn.
 * Every status has a digest of them all, so two nodes notice if one was lost.
 */
#include "base/hash.h"
#include "base/program.h"
#include "cluster/member.h"

/* Changes that come close together share a message. */
#define GOSSIP_GAP_NS (100 * NSEC_PER_MSEC)
#define DISAGREEMENTS_MAX 2

static u64 digest_of(const struct member *member)
{
	return member->version ? hash_text(member->name, member->version * 4 + member->health) : 0;
}

void gossip_note(struct member *member, u64 version, Wire__Profile__Health health)
{
	struct cluster *cluster = member->cluster;

	cluster->digest ^= digest_of(member);
	member->version = version;
	member->health = health;
	cluster->digest ^= digest_of(member);
	member->changed = ++cluster->changes;
	cluster->changed_ns = clock_ns();
	cluster_broadcast_within(cluster, GOSSIP_GAP_NS);
}

void gossip_describe(struct member *member, struct wire_profile *profile)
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
	message->n_hosts = member_is_gateway(member) ? member->hosts.count : 0;
	for (size_t i = 0; i < message->n_hosts; i++)
		profile->hosts[i] = member->hosts.names[i];
}

static void take_profile(struct member *member, const Wire__Profile *profile, const char *host)
{
	char address[ADDRESS_SIZE];

	/* Within one run, only hearing it from another address changes that. */
	if (member->incarnation != profile->incarnation) {
		address_format(address, *profile->host ? profile->host : host, profile->port);
		member_move(member, address);
		member_hang_up(member);
		member->route.met = false;
		member->hosts.count = 0;
		member->incarnation = profile->incarnation;
		member->fresh = false;
		member->watching_us_until_ns = 0;
		member->told = member->cluster->changes;
		if (!*host && profile->health == WIRE__PROFILE__HEALTH__UP)
			hosts_explore(member);
	}
	member->key_id = profile->key;
	profile_from_wire(&member->profile, profile);
}

struct member *gossip_merge(struct cluster *cluster, const Wire__Profile *profile, const char *host)
{
	Wire__Profile__Health health = min((u32)profile->health,
					   (u32)WIRE__PROFILE__HEALTH__FORGOTTEN);
	struct member *member;
	bool is_news, is_doubted;

	HASH_FIND_STR(cluster->by_name, profile->name, member);
	if (!member && (!*profile->name || strlen(profile->name) >= NODE_NAME_SIZE ||
			!profile->version || cluster->member_count >= MEMBERS_MAX))
		return NULL;
	member = member ?: member_new(cluster, profile->name);
	is_news = profile->version > member->version ||
		  (profile->version == member->version && health > member->health);
	/* Its own word beats old hearsay, but may be the late word of an agent since replaced. */
	is_doubted = profile->incarnation == member->incarnation ? !member->fresh : !member->up;

	if (member == cluster->self) {
		if (is_news)
			gossip_note(member, profile->version + 1, WIRE__PROFILE__HEALTH__UP);
		return member;
	}
	if (is_news || (*host && is_doubted)) {
		take_profile(member, profile, host);
		if (is_news)
			gossip_note(member, profile->version, health);
		else if (profile->version < member->version || health < member->health)
			/* It needs to hear what is said of it, to contradict that. */
			member->told = min(member->told, member->changed - 1);
		member_settle(member);
	}
	/* Even if it is no news, since an older release passes a profile on without them. */
	if (profile->n_hosts && profile->incarnation == member->incarnation &&
	    (profile->version >= member->version || !member->hosts.count))
		hosts_from_wire(member, profile);
	return member;
}

void gossip_compare(struct member *member, u64 digest)
{
	struct cluster *cluster = member->cluster;

	/* While there is news about, it is no wonder. */
	if (digest == cluster->digest || clock_ns() - cluster->changed_ns < HEARTBEAT_NS) {
		member->disagreements = 0;
	} else if (++member->disagreements >= DISAGREEMENTS_MAX) {
		member->disagreements = 0;
		member->told = 0;
	}
}

void gossip_gather(struct gossip *gossip, struct member *to)
{
	struct cluster *cluster = to->cluster;

	*gossip = (struct gossip){};
	if (to->told == cluster->changes)
		return;
	gossip->profiles =
		must(reallocarray(NULL, cluster->member_count, sizeof(*gossip->profiles)));
	gossip->pointers = allocate_array(Wire__Profile *, cluster->member_count);
	for (unsigned int i = 1; i < cluster->member_count; i++) {
		struct wire_profile *profile = &gossip->profiles[gossip->count];

		if (cluster->members[i]->changed <= to->told)
			continue;
		gossip_describe(cluster->members[i], profile);
		gossip->pointers[gossip->count++] = &profile->message;
	}
	to->told = cluster->changes;
}

void gossip_free(struct gossip *gossip)
{
	free(gossip->profiles);
	free(gossip->pointers);
}
