// SPDX-License-Identifier: GPL-2.0-or-later
/* Whom we watch, and what we make of their silence. */
#include "cluster/member.h"

#include "base/program.h"

#define IDLE_DIALER_NS (5 * NSEC_PER_SEC)

struct member *cluster_find(const struct cluster *cluster, const char *name)
{
	struct member *member;

	HASH_FIND_STR(cluster->by_name, name, member);
	return member && member_is_listed(member) ? member : NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp((*(struct member *const *)a)->name, (*(struct member *const *)b)->name);
}

struct member **cluster_list(const struct cluster *cluster, unsigned int *count)
{
	struct member **members = allocate_array(struct member *, cluster->member_count);

	*count = 0;
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (member_is_listed(cluster->members[i]))
			members[(*count)++] = cluster->members[i];
	qsort(members, *count, sizeof(struct member *), compare_names);
	return members;
}

struct member *cluster_expect(struct cluster *cluster, const char *name)
{
	struct member *member;

	HASH_FIND_STR(cluster->by_name, name, member);
	if (!member) {
		member = member_new(cluster, name);
		cluster->ops->member_changed(cluster->context, member);
	}
	return member;
}

u64 member_silence_ns(const struct member *member)
{
	if (member == member->cluster->self)
		return 0;
	return clock_ns() -
	       (member->fresh ? member->heard_ns : max(member->heard_ns, member->watched_since_ns));
}

struct dialer *member_dialer(struct member *member)
{
	struct cluster *cluster = member->cluster;

	/* A contact's connection is there already, and may still be carrying our greeting. */
	member->dialer = member->dialer ?: contacts_take(&cluster->contacts, member->address);
	member->dialer = member->dialer ?: dialer_new(cluster->transport, member->address);
	member->sent_ns = clock_ns();
	dialer_use_key(member->dialer, member->key_id);
	return member->dialer;
}

void member_hang_up(struct member *member)
{
	dialer_free(member->dialer);
	member->dialer = NULL;
}

void member_move(struct member *member, const char *address)
{
	if (!strcmp(address, member->address))
		return;
	contacts_remove(&member->cluster->contacts, member->address);
	member_hang_up(member);
	copy_text(member->address, address);
	member->route.met = false;
}

void member_settle(struct member *member)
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
		member_hang_up(member);
		cluster_clear_letters(member);
	}
	route_settle(member, was_up);
	/* Someone has to go on calling, since it may come back with no seed that is alive. */
	if (!member_is_listed(member))
		contacts_remove(&cluster->contacts, member->address);
	else if (member->unreachable || (was_up && !member->up && member->watched))
		contacts_add(&cluster->contacts, member->address, true);
	cluster->ops->member_changed(cluster->context, member);
}

static void fall_silent(void *context)
{
	struct member *member = context;
	u64 watched_ns = clock_ns() - member->watched_since_ns;

	member->fresh = false;
	if (member->watched && watched_ns < DOWN_AFTER_NS) {
		watch_after(&member->silence, DOWN_AFTER_NS - watched_ns);
	} else if (member->watched && (member->up || member->holds)) {
		/* Even one that was never up: what a gateway has held must not renew its leases. */
		member->unreachable = true;
		if (member->health == WIRE__PROFILE__HEALTH__UP)
			gossip_note(member, member->version, WIRE__PROFILE__HEALTH__DOWN);
	}
	member_settle(member);
}

struct member *member_new(struct cluster *cluster, const char *name)
{
	struct member *member = allocate(struct member);

	copy_text(member->name, name);
	member->cluster = cluster;
	member->health = WIRE__PROFILE__HEALTH__FORGOTTEN;
	member->profile.role = ROLE_CLIENT;
	member->index = cluster->member_count++;
	cluster->members = grow_array(cluster->members, member->index, sizeof(struct member *));
	cluster->members[member->index] = member;
	HASH_ADD_STR(cluster->by_name, name, member);
	watch_timer(&member->silence, cluster->loop, fall_silent, member);
	route_init(member);
	return member;
}

void member_heard(struct member *member, const Wire__Status *status)
{
	bool was_told = member_gets_our_status(member);

	member->heard_ns = clock_ns();
	member->fresh = true;
	member->unreachable = false;
	cluster_clear_letters(member);
	watch_after(&member->silence, DOWN_AFTER_NS);
	status_from_wire(&member->status, status);
	if (status->watching)
		member->watching_us_until_ns = member->heard_ns + DOWN_AFTER_NS;
	member_settle(member);
	if (status->watching && !was_told)
		cluster_tell(member);
}

static void start_watching(struct member *member)
{
	if (member->watched || member == member->cluster->self)
		return;
	member->watched = true;
	member->watched_since_ns = clock_ns();
	watch_within(&member->silence, DOWN_AFTER_NS);
	route_expect(member);
	cluster_tell(member);
}

void member_linger(struct member *member)
{
	member->watched_until_ns = clock_ns() + LINGER_NS;
	start_watching(member);
}

bool member_shares_machine(const struct member *member)
{
	const struct member *self = member->cluster->self;

	return member == self ||
	       (*self->profile.machine && !strcmp(member->profile.machine, self->profile.machine));
}

void member_hold(struct member *member)
{
	member->holds++;
	start_watching(member);
}

void member_release(struct member *member)
{
	member->holds--;
	member->watched_until_ns = clock_ns() + LINGER_NS;
}

void member_forget(struct member *member)
{
	gossip_note(member, member->version, WIRE__PROFILE__HEALTH__FORGOTTEN);
	member_settle(member);
}

static u64 distance(const struct member *member)
{
	return neighbour_distance(member->name, member->cluster->self->name);
}

static int compare_distances(const void *a, const void *b)
{
	return ORDER(distance(*(struct member *const *)a), distance(*(struct member *const *)b));
}

static void choose_neighbours(struct cluster *cluster)
{
	struct member **up = allocate_array(struct member *, cluster->member_count);
	unsigned int count = 0;

	for (unsigned int i = 1; i < cluster->member_count; i++) {
		cluster->members[i]->neighbour = false;
		if (cluster->members[i]->up)
			up[count++] = cluster->members[i];
	}
	qsort(up, count, sizeof(struct member *), compare_distances);
	for (unsigned int i = 0; i < count && i < NEIGHBOURS; i++) {
		up[i]->neighbour = true;
		start_watching(up[i]);
	}
	free(up);
	cluster->chosen = cluster->changes;
	cluster->chosen_ns = clock_ns();
}

void members_review(struct cluster *cluster)
{
	u64 now_ns = clock_ns();

	/* While a large cluster forms, choosing at every change would be all handshakes. */
	if (cluster->chosen != cluster->changes &&
	    (cluster->member_count <= NEIGHBOURS || now_ns - cluster->chosen_ns >= HEARTBEAT_NS))
		choose_neighbours(cluster);
	for (unsigned int i = 1; i < cluster->member_count; i++) {
		struct member *member = cluster->members[i];

		if (!member->neighbour && !member->holds && now_ns >= member->watched_until_ns)
			member->watched = false;
		if (member->dialer && now_ns > member->sent_ns + IDLE_DIALER_NS)
			member_hang_up(member);
		route_tend(member);
	}
}

unsigned int members_pick(const struct cluster *cluster, bool (*fits)(const struct member *member),
			  struct member **picked, unsigned int count)
{
	unsigned int others = cluster->member_count - 1, found = 0;
	u64 start = (u32)random_u64();

	for (unsigned int i = 0; i < others && found < count; i++) {
		struct member *member = cluster->members[1 + (start + i) % others];

		if (fits(member))
			picked[found++] = member;
	}
	return found;
}
