// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the path to each member, and when to search for another. See route.h. */
#include "base/program.h"
#include "cluster/internal.h"

/* This leaves time for seven rounds before the member is down. */
#define LATE_NS (HEARTBEAT_NS + SEARCH_ROUND_NS)
/* How long to wait for the first answer of a member that may need a gateway. */
#define FIRST_REPLY_NS (100 * NSEC_PER_MSEC)
#define ROUND_TRIP_MAX_NS (2 * NSEC_PER_SEC)

/* If a member that is down by gossip can be reached at all, gossip reports that first. */
bool route_is_wanted(const struct member *member)
{
	return member->unreachable ? member->health == WIRE__PROFILE__HEALTH__UP :
				     member->watched && member->up;
}

/* Probing for members that are only slow to connect would load a cluster just when it is busy. */
static bool may_need_gateway(const struct member *member)
{
	return member->cluster->has_gateways && !member->fresh && !member->route.confirmed &&
	       (member->route.path.length || !address_is_on_link(member->address));
}

void route_schedule_search(struct member *member)
{
	member->route.rounds = 0;
	watch_after(&member->route.search, may_need_gateway(member) ? FIRST_REPLY_NS : LATE_NS);
}

void route_update(struct member *member, bool was_up)
{
	struct route *route = &member->route;

	if (!member->up)
		route->path.length = 0;
	if (!route_is_wanted(member))
		watch_stop(&route->search);
	else if (member->up ? !was_up : !watch_is_due(&route->search))
		route_schedule_search(member);
}

bool route_is_unresolved(const struct member *member)
{
	const struct member *gateway = member_gateway(member);

	if (member->fresh)
		return false;
	return gateway ? !gateway->up : !member->route.confirmed && member->cluster->has_gateways;
}

static bool ends_round_trip(const Wire__Peer *message)
{
	return message->echo && clock_ns() - message->echo < ROUND_TRIP_MAX_NS;
}

bool route_accepts(const struct member *member, const Wire__Peer *message, const struct path *path)
{
	/* An echo of our probe. Once the search is over, only a shorter path is of use. */
	if (message->probe)
		return member && ends_round_trip(message) &&
		       (member->route.rounds || path->length < member->route.path.length);
	return !member || !member->unreachable || ends_round_trip(message);
}

static void log_path(const struct member *member)
{
	const struct path *path = &member->route.path;
	char names[PATH_GATEWAYS_MAX * (NODE_NAME_SIZE + 2)] = "";

	for (unsigned int i = 0; i < path->length; i++)
		append_into(names, "%s%s", i ? ", " : "", path->gateways[i]->name);
	if (path->length)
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
	route->confirmed = false;
	route->age_s = 0;
	/* The least lag on one path says nothing of another. */
	member->lag = (struct lag){};
	log_path(member);
	if (!path->length) {
		/* Our connection predates the outage. The one that greeted is known to work. */
		member_disconnect(member);
		return;
	}
	member->cluster->last_gateway = path->gateways[0];
	/* Otherwise we would greet that address for ever. */
	if (member->unreachable)
		contacts_remove(&member->cluster->contacts,
				member_contact(member, member->address));
	hosts_greet(member);
}

/* If both ends choose at once they agree on one path, since the gang clock needs symmetry. */
static bool our_path_wins(const struct member *member, const struct path *theirs)
{
	const struct route *route = &member->route;

	if (clock_ns() - route->chosen_ns >= SEARCH_ROUND_NS)
		return false;
	if (route->path.length != theirs->length)
		return route->path.length < theirs->length;
	return strcmp(member->cluster->self->name, member->name) < 0;
}

static void confirm_direct(struct member *member, const char *address)
{
	struct cluster *cluster = member->cluster;

	member_set_address(member, address);
	if (member->route.confirmed)
		return;
	member->route.confirmed = true;
	hosts_add_own(member);
	/* The first to answer is a seed, and seeds are often gateways. */
	if (!member_is_limited(member))
		cluster->last_gateway = cluster->last_gateway ?: member;
}

void route_heard(struct member *member, const Wire__Peer *message, const struct path *path,
		 const char *address)
{
	struct route *route = &member->route;
	bool is_our_choice = path->length ? message->probe != 0 : *message->greeted != '\0';
	bool is_their_choice = path->length && ends_round_trip(message);

	if (is_our_choice || !member->fresh || (is_their_choice && !our_path_wins(member, path)))
		take_path(member, path);
	if (is_our_choice) {
		route->chosen_ns = clock_ns();
		route->echo = path->length ? message->probe : 0;
	}
	if (!path->length && !route->path.length && !(member->fresh && route->confirmed))
		confirm_direct(member, address);
	route->rounds = 0;
	watch_after(&route->search, LATE_NS);
}
