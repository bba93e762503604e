// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The addresses of a node that is on several networks. Gossip carries only the address that its
 * sender uses, so such a node lists them all in its profile. That also marks it as a likely
 * gateway.
 *
 * The node lists the addresses from which it reaches some member, not those of all its interfaces.
 * Otherwise every machine with a bridge for containers would look like a gateway.
 */
#include <arpa/inet.h>

#include "base/program.h"
#include "cluster/internal.h"

static bool is_numeric(const char *host)
{
	struct in6_addr parsed;

	return inet_pton(strchr(host, ':') ? AF_INET6 : AF_INET, host, &parsed) == 1;
}

void hosts_from_wire(struct member *member, const Wire__Profile *profile)
{
	struct hosts *hosts = &member->hosts;

	hosts->count = 0;
	for (size_t i = 0; i < profile->n_hosts && hosts->count < HOSTS_MAX; i++)
		if (is_numeric(profile->hosts[i]))
			snprintf(hosts->names[hosts->count++], INET6_ADDRSTRLEN, "%s",
				 profile->hosts[i]);
	member->cluster->has_gateways |= member_is_multihomed(member);
}

static void address_at(const struct member *member, unsigned int index, char address[ADDRESS_SIZE])
{
	struct host_port known;

	address_format(address, member->hosts.names[index],
		       address_parse(member->address, &known) ? known.port : DEFAULT_PORT);
}

bool hosts_have_address(const struct member *member, const char *address)
{
	char other[ADDRESS_SIZE];

	for (unsigned int i = 0; i < member->hosts.count; i++) {
		address_at(member, i, other);
		if (!strcmp(other, address))
			return true;
	}
	return !strcmp(member->address, address);
}

/* If our profile names no host, the answer goes to the address that we connected from. */
static bool could_answer(const struct cluster *cluster, const char *address)
{
	return *cluster->listening.host || *cluster->self->address == '[' || *address != '[';
}

/* Whether we would reach @member from an address, put in @host, that we should add to our list. */
static bool is_on_new_network(const struct member *member, char host[INET6_ADDRSTRLEN])
{
	const struct cluster *cluster = member->cluster;
	const struct hosts *ours = &cluster->self->hosts;

	if (*cluster->listening.host || !could_answer(cluster, member->address) ||
	    !address_source(member->address, host))
		return false;
	for (unsigned int i = 0; i < ours->count; i++)
		if (!strcmp(ours->names[i], host))
			return false;
	return true;
}

void hosts_greet_if_new_network(struct member *member)
{
	char host[INET6_ADDRSTRLEN];

	if (is_on_new_network(member, host))
		contacts_add_briefly(&member->cluster->contacts,
				     member_contact(member, member->address));
}

void hosts_add_own(struct member *member)
{
	struct member *self = member->cluster->self;
	struct hosts *ours = &self->hosts;
	char host[INET6_ADDRSTRLEN];

	if (!is_on_new_network(member, host))
		return;
	/* Addresses come and go, so the oldest makes room. */
	if (ours->count == HOSTS_MAX)
		memmove(ours->names, ours->names + 1, --ours->count * sizeof(*ours->names));
	memcpy(ours->names[ours->count++], host, sizeof(host));
	if (!member_is_multihomed(self))
		return;
	member->cluster->has_gateways = true;
	gossip_record(self, self->version + 1, WIRE__PROFILE__HEALTH__UP);
}

static void greet_at(const struct member *member, const char *address)
{
	struct cluster *cluster = member->cluster;

	/* On another private network, the member may have one of our own addresses. */
	if (could_answer(cluster, address) && !hosts_have_address(cluster->self, address))
		contacts_add_briefly(&cluster->contacts, member_contact(member, address));
}

void hosts_greet(struct member *member)
{
	char address[ADDRESS_SIZE];

	if (member->route.path.length || !member->up)
		greet_at(member, member->address);
	for (unsigned int i = 0; i < member->hosts.count; i++) {
		address_at(member, i, address);
		if (strcmp(address, member->address) != 0)
			greet_at(member, address);
	}
}
