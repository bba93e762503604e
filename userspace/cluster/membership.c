// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds members and decides whether each is up, from its messages, its silence and gossip. */
#include "base/program.h"
#include "cluster/internal.h"
#include "cluster/limited.h"

void member_update(struct member *member)
{
	struct cluster *cluster = member->cluster;
	bool was_up = member->up;

	member->up = member->fresh ||
		     (member->health == WIRE__PROFILE__HEALTH__UP && !member->unreachable);
	if (member->up && !was_up) {
		say("%s is up at %s", member->name, member->address);
		/* Its time to answer starts now. */
		if (member->watched)
			watch_after(&member->silence, DOWN_AFTER_NS);
	} else if (was_up && !member->up) {
		say("%s is down", member->name);
		member_disconnect(member);
		member_flush_queue(member);
	}
	route_update(member, was_up);
	/* Keep greeting the member: when it comes back, its own seeds may all be dead. */
	if (!member_is_listed(member))
		contacts_remove(&cluster->contacts, member_contact(member, member->address));
	else if (member->unreachable || (was_up && !member->up && member->watched))
		contacts_add(&cluster->contacts, member_contact(member, member->address), true);
	cluster->ops->member_changed(cluster->context, member);
}

static void silence_expired(void *context)
{
	struct member *member = context;
	u64 watched_ns = min(clock_ns() - member->watched_since_ns,
			     cluster_listened_ns(member->cluster));

	member->fresh = false;
	if (member->watched && watched_ns < DOWN_AFTER_NS) {
		watch_after(&member->silence, DOWN_AFTER_NS - watched_ns);
	} else if (member->watched && (member->up || member->holds)) {
		/* Even if never up, so that messages delayed at a gateway renew no lease. */
		member->unreachable = true;
		if (member->health == WIRE__PROFILE__HEALTH__UP)
			gossip_record(member, member->version, WIRE__PROFILE__HEALTH__DOWN);
	}
	member_update(member);
}

struct member *member_new(struct cluster *cluster, const char *name)
{
	struct member *member = allocate(struct member);

	copy_text(member->name, name);
	member->cluster = cluster;
	member->admitted = cluster->roster ? roster_find_member(cluster->roster, name) : NULL;
	member->health = WIRE__PROFILE__HEALTH__FORGOTTEN;
	member->profile.role = ROLE_CLIENT;
	member->index = cluster->member_count++;
	cluster->members = grow_array(cluster->members, member->index, sizeof(struct member *));
	cluster->members[member->index] = member;
	HASH_ADD_STR(cluster->by_name, name, member);
	watch_timer(&member->silence, cluster->loop, silence_expired, member);
	watch_timer(&member->route.search, cluster->loop, route_search, member);
	return member;
}

struct member *cluster_find_or_add(struct cluster *cluster, const char *name)
{
	struct member *member;

	HASH_FIND_STR(cluster->by_name, name, member);
	if (!member) {
		member = member_new(cluster, name);
		cluster->ops->member_changed(cluster->context, member);
	}
	return member;
}

void member_heard(struct member *member, const Wire__Status *status)
{
	bool got_our_status = member_gets_our_status(member);

	member->heard_ns = clock_ns();
	member->fresh = true;
	member->unreachable = false;
	member_flush_queue(member);
	watch_after(&member->silence, DOWN_AFTER_NS);
	status_from_wire(&member->status, status);
	if (status->watching)
		member->watching_us_until_ns = member->heard_ns + DOWN_AFTER_NS;
	member_update(member);
	if (status->watching && !got_our_status)
		cluster_tell(member);
}

void member_forget(struct member *member)
{
	gossip_record(member, member->version, WIRE__PROFILE__HEALTH__FORGOTTEN);
	member_update(member);
}

/* Release 0.1.0 gossips a profile without these, so they are taken from any copy that has them. */
static void take_features(struct member *member, const Wire__Profile *profile)
{
	if (!profile->features || profile->incarnation != member->incarnation)
		return;
	if (profile->version < member->version && member->profile.features)
		return;
	member->profile.features = profile->features;
	member->profile.gpu.vendor = profile->gpu_vendor;
	member->profile.gpu.memory = profile->gpu_memory;
	copy_text(member->profile.gpu.model, profile->gpu_model);
	member->profile.id_prefix = profile->id_prefix;
	for (size_t i = 0; i < PROFILE_LIMITS; i++)
		member->profile.limits[i] = i < profile->n_limits ? profile->limits[i] : 0;
}

static void take_profile(struct member *member, const Wire__Profile *profile, const char *host)
{
	char address[ADDRESS_SIZE];

	/* Within one run of an agent, only a message from a new address changes its address. */
	if (member->incarnation != profile->incarnation) {
		address_format(address, *profile->host ? profile->host : host, profile->port);
		member_set_address(member, address);
		member_disconnect(member);
		member->route.confirmed = false;
		member->hosts.count = 0;
		member->incarnation = profile->incarnation;
		member->profile.features = 0;
		member->profile.gpu = (struct gpu_kind){};
		member->fresh = false;
		member->watching_us_until_ns = 0;
		member->changes_sent = member->cluster->changes;
		if (!*host && profile->health == WIRE__PROFILE__HEALTH__UP)
			hosts_greet_if_new_network(member);
	}
	member->key_id = profile->key;
	profile_from_wire(&member->profile, profile);
	take_features(member, profile);
}

struct member *member_merge(struct cluster *cluster, const Wire__Profile *profile, const char *host)
{
	Wire__Profile__Health health = min((u32)profile->health,
					   (u32)WIRE__PROFILE__HEALTH__FORGOTTEN);
	struct member *member;
	bool is_newer, is_stale;
	Wire__Profile restricted;

	HASH_FIND_STR(cluster->by_name, profile->name, member);
	if (!member && (!*profile->name || strlen(profile->name) >= NODE_NAME_SIZE ||
			!profile->version || cluster->member_count >= MEMBERS_MAX))
		return NULL;
	if (cluster_has_node_keys(cluster) && member != cluster->self &&
	    !cluster_find_admitted(cluster, profile->name))
		return NULL;
	member = member ?: member_new(cluster, profile->name);
	if (member_is_limited(member)) {
		restricted = limited_profile(*profile);
		profile = &restricted;
		/* It cannot take itself off the list. */
		if (*host && health == WIRE__PROFILE__HEALTH__FORGOTTEN)
			health = WIRE__PROFILE__HEALTH__UP;
	}
	is_newer = profile->version > member->version ||
		   (profile->version == member->version && health > member->health);
	/* A member's own profile beats old gossip, unless it comes late from a replaced agent. */
	is_stale = profile->incarnation == member->incarnation ? !member->fresh : !member->up;

	if (member == cluster->self) {
		if (is_newer)
			gossip_record(member, profile->version + 1, WIRE__PROFILE__HEALTH__UP);
		return member;
	}
	take_features(member, profile);
	if (is_newer || (*host && is_stale)) {
		take_profile(member, profile, host);
		if (is_newer)
			gossip_record(member, profile->version, health);
		else if (profile->version < member->version || health < member->health)
			/* Send the member what is said of it, so that it can refute that. */
			member->changes_sent = min(member->changes_sent, member->last_change - 1);
		member_update(member);
	}
	/* Even if the profile is not newer, since older releases gossip it without hosts. */
	if (profile->n_hosts && profile->incarnation == member->incarnation &&
	    (profile->version >= member->version || !member->hosts.count))
		hosts_from_wire(member, profile);
	return member;
}
