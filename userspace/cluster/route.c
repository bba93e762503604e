// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/route.h"

#include "base/program.h"
#include "cluster/detour.h"
#include "cluster/member.h"
#include "cluster/network.h"

#define ROUND_NS (250 * NSEC_PER_MSEC)
/* This leaves time for seven rounds before the member is down. */
#define LATE_NS (HEARTBEAT_NS + ROUND_NS)
/* For the first answer of a member that may well need another route. */
#define HEAD_START_NS (100 * NSEC_PER_MSEC)
/* After these rounds it is likely of an older release, or behind one. */
#define QUICK_ROUNDS 12
#define SLOW_ROUND_NS (5 * NSEC_PER_SEC)
#define ROUND_TRIP_MAX_NS (2 * NSEC_PER_SEC)
/* How often a path of several gateways is checked for a shorter. One this old is no accident. */
#define SETTLED_S 5
#define GATEWAYS_A_ROUND 4
#define OTHERS_A_ROUND 2

static void probe(struct member *member, struct member *gateway, Wire__Detour__Kind kind)
{
	struct cluster *cluster = member->cluster;
	Wire__Peer message = WIRE(peer, .to = member->name, .probe = clock_ns());

	if (gateway != member)
		detour_send(&(struct path){ 1, { gateway } }, member->name, kind,
			    cluster_seal(cluster, message));
}

static bool is_other_in_touch(const struct member *member)
{
	return member->fresh && member->route.met && !member_is_gateway(member);
}

static void probe_through_some(struct member *member, bool (*fits)(const struct member *),
			       unsigned int count, Wire__Detour__Kind kind)
{
	struct member *gateways[GATEWAYS_A_ROUND];

	count = members_pick(member->cluster, fits, gateways, count);
	for (unsigned int i = 0; i < count; i++)
		probe(member, gateways[i], kind);
}

/* One that is down by all accounts costs no probes. If there is a way, gossip finds it first. */
static bool is_sought(const struct member *member)
{
	return member->unreachable ? member->health == WIRE__PROFILE__HEALTH__UP :
				     member->watched && member->up;
}

static void search(void *context)
{
	struct member *member = context, *last = member->cluster->last_gateway;
	struct route *route = &member->route;
	Wire__Detour__Kind kind = route->rounds ? WIRE__DETOUR__KIND__WIDE_PROBE :
						  WIRE__DETOUR__KIND__PROBE;

	if (!is_sought(member)) {
		route->rounds = 0;
		return;
	}
	hosts_greet(member);
	if (last)
		probe(member, last, kind);
	probe_through_some(member, detour_may_start_at, GATEWAYS_A_ROUND, kind);
	/* A node with one address may be in touch with both, or know who is. */
	if (route->rounds || !member->cluster->has_gateways)
		probe_through_some(member, is_other_in_touch, OTHERS_A_ROUND, kind);
	route->rounds++;
	watch_after(&route->search,
		    member->up || route->rounds < QUICK_ROUNDS ? ROUND_NS : SLOW_ROUND_NS);
}

void route_init(struct member *member)
{
	watch_timer(&member->route.search, member->cluster->loop, search, member);
}

/* Probing for those that are only slow to connect would load a cluster just when it is busy. */
static bool may_be_far(const struct member *member)
{
	return member->cluster->has_gateways && !member->fresh && !member->route.met &&
	       (member->route.path.length || !address_is_on_link(member->address));
}

void route_expect(struct member *member)
{
	member->route.rounds = 0;
	watch_after(&member->route.search, may_be_far(member) ? HEAD_START_NS : LATE_NS);
}

void route_settle(struct member *member, bool was_up)
{
	struct route *route = &member->route;

	if (!member->up)
		route->path.length = 0;
	if (!is_sought(member))
		watch_stop(&route->search);
	else if (member->up ? !was_up : !watch_is_due(&route->search))
		route_expect(member);
}

void route_tend(struct member *member)
{
	struct route *route = &member->route;
	bool is_in_use = route->path.length && member_gets_our_status(member);

	if (!(is_in_use || (member->unreachable && member_is_listed(member))) ||
	    clock_ns() - route->tended_ns < HEARTBEAT_NS)
		return;
	route->tended_ns = clock_ns();
	hosts_greet(member);
	if (!is_in_use)
		return;
	if (route->age_s >= SETTLED_S)
		member->cluster->has_gateways = true;
	if (route->age_s++ % SETTLED_S || route->path.length == 1)
		return;
	for (unsigned int i = 1; i < route->path.length; i++)
		probe(member, route->path.gateways[i], WIRE__DETOUR__KIND__PROBE);
	probe_through_some(member, detour_may_start_at, GATEWAYS_A_ROUND,
			   WIRE__DETOUR__KIND__PROBE);
}

bool route_is_in_doubt(const struct member *member)
{
	const struct member *gateway = member_gateway(member);

	if (member->fresh)
		return false;
	return gateway ? !gateway->up : !member->route.met && member->cluster->has_gateways;
}

static bool ends_round_trip(const Wire__Peer *message)
{
	return message->echo && clock_ns() - message->echo < ROUND_TRIP_MAX_NS;
}

bool route_admits(const struct member *member, const Wire__Peer *message, const struct path *path)
{
	/* An echo of our probe. Others come after the first, and after the member itself. */
	if (message->probe)
		return member && ends_round_trip(message) &&
		       (member->route.rounds || path->length < member->route.path.length);
	return !member || !member->unreachable || ends_round_trip(message);
}

static void report(const struct member *member)
{
	const struct path *path = &member->route.path;
	char names[PATH_GATEWAYS_MAX * (NODE_NAME_SIZE + 2)];
	size_t used = 0;

	for (unsigned int i = 0; i < path->length; i++)
		used += snprintf(names + used, sizeof(names) - used, "%s%s", i ? ", " : "",
				 path->gateways[i]->name);
	if (used)
		say("%s is reached through %s", member->name, names);
	else
		say("%s is reached directly", member->name);
}

static void take_path(struct member *member, const struct path *path)
{
	struct route *route = &member->route;

	if (path->length == route->path.length &&
	    !memcmp(path->gateways, route->path.gateways, path->length * sizeof(struct member *)))
		return;
	route->path = *path;
	route->met = false;
	route->age_s = 0;
	/* The least lag on one path says nothing of another. */
	member->lag = (struct lag){};
	report(member);
	if (!path->length) {
		/* It is from before the outage. The connection that greeted is known to work. */
		member_hang_up(member);
		return;
	}
	member->cluster->last_gateway = path->gateways[0];
	/* We would have called there for ever. */
	if (member->unreachable)
		contacts_remove(&member->cluster->contacts, member->address);
	hosts_greet(member);
}

/* When both ends choose at once they settle on one path, since the gang clock wants symmetry. */
static bool ours_prevails(const struct member *member, const struct path *theirs)
{
	const struct route *route = &member->route;

	if (clock_ns() - route->proven_ns >= ROUND_NS)
		return false;
	if (route->path.length != theirs->length)
		return route->path.length < theirs->length;
	return strcmp(member->cluster->self->name, member->name) < 0;
}

static void meet(struct member *member, const char *address)
{
	struct cluster *cluster = member->cluster;

	member_move(member, address);
	if (member->route.met)
		return;
	member->route.met = true;
	hosts_note_peer(member);
	/* The first to answer is a seed, and seeds are often gateways. */
	cluster->last_gateway = cluster->last_gateway ?: member;
}

void route_heard(struct member *member, const Wire__Peer *message, const struct path *path,
		 const char *address)
{
	struct route *route = &member->route;
	bool is_our_choice = path->length ? message->probe != 0 : *message->greeted != '\0';
	bool is_their_choice = path->length && ends_round_trip(message);

	if (is_our_choice || !member->fresh || (is_their_choice && !ours_prevails(member, path)))
		take_path(member, path);
	if (is_our_choice) {
		route->proven_ns = clock_ns();
		route->echo = path->length ? message->probe : 0;
	}
	if (!path->length && !route->path.length && !(member->fresh && route->met))
		meet(member, address);
	route->rounds = 0;
	watch_after(&route->search, LATE_NS);
}
