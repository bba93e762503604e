// SPDX-License-Identifier: GPL-2.0-or-later
/* Sends the probes that look for a path to a member, or for a shorter one. See route.h. */
#include "base/program.h"
#include "cluster/internal.h"

/* A member that is not found in so many rounds likely runs an older release, or is behind one. */
#define QUICK_ROUNDS 12
#define SLOW_ROUND_NS (5 * NSEC_PER_SEC)
/* How often a path of several gateways is checked for a shorter. One this old is no accident. */
#define SETTLED_S 5
#define GATEWAYS_PER_ROUND 4
#define OTHERS_PER_ROUND 2

static void probe(struct member *member, struct member *gateway, Wire__Forward__Kind kind)
{
	struct path path = { .length = 1, .gateways = { gateway } };
	Wire__Peer message = WIRE(peer, .to = member->name, .probe = clock_ns());

	if (gateway != member)
		send_by_path(&path, member->name, kind, peer_pack(member->cluster, message));
}

static bool is_direct_non_gateway(const struct member *member)
{
	return member->fresh && member->route.confirmed && !member_is_multihomed(member) &&
	       !member_is_limited(member);
}

static void probe_through_some(struct member *member, bool (*fits)(const struct member *),
			       unsigned int count, Wire__Forward__Kind kind)
{
	struct member *gateways[GATEWAYS_PER_ROUND];

	count = members_pick(member->cluster, fits, gateways, count);
	for (unsigned int i = 0; i < count; i++)
		probe(member, gateways[i], kind);
}

void route_search(void *context)
{
	struct member *member = context, *last = member->cluster->last_gateway;
	struct route *route = &member->route;
	Wire__Forward__Kind kind = route->rounds ? WIRE__FORWARD__KIND__WIDE_PROBE :
						   WIRE__FORWARD__KIND__PROBE;

	if (!route_is_wanted(member)) {
		route->rounds = 0;
		return;
	}
	hosts_greet(member);
	if (last)
		probe(member, last, kind);
	probe_through_some(member, member_is_direct_gateway, GATEWAYS_PER_ROUND, kind);
	/* Even a node with one address may reach both ends, or have a path to the member. */
	if (route->rounds || !member->cluster->has_gateways)
		probe_through_some(member, is_direct_non_gateway, OTHERS_PER_ROUND, kind);
	route->rounds++;
	watch_after(&route->search,
		    member->up || route->rounds < QUICK_ROUNDS ? SEARCH_ROUND_NS : SLOW_ROUND_NS);
}

void route_improve(struct member *member)
{
	struct route *route = &member->route;
	bool is_in_use = route->path.length && member_gets_our_status(member);

	if (!(is_in_use || (member->unreachable && member_is_listed(member))) ||
	    clock_ns() - route->checked_ns < HEARTBEAT_NS)
		return;
	route->checked_ns = clock_ns();
	hosts_greet(member);
	if (!is_in_use)
		return;
	if (route->age_s >= SETTLED_S)
		member->cluster->has_gateways = true;
	if (route->age_s++ % SETTLED_S || route->path.length == 1)
		return;
	for (unsigned int i = 1; i < route->path.length; i++)
		probe(member, route->path.gateways[i], WIRE__FORWARD__KIND__PROBE);
	probe_through_some(member, member_is_direct_gateway, GATEWAYS_PER_ROUND,
			   WIRE__FORWARD__KIND__PROBE);
}
