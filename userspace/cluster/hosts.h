/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The addresses of a node that is on several networks. Gossip has only the one that its teller
 * uses, so such a node lists them all in its profile, and that also marks it as a likely gateway.
 *
 * It lists those from which it is in touch with a member, rather than those of its interfaces. Or
 * every machine with a bridge for containers would look like a gateway.
 */
#ifndef LOADSHARE_CLUSTER_HOSTS_H
#define LOADSHARE_CLUSTER_HOSTS_H

#include <netinet/in.h>

#include "cluster/address.h"
#include "wire/wire.h"

#define HOSTS_MAX 8

struct member;

/* Numeric, and without the port, which is the same for all. */
struct hosts {
	unsigned int count;
	char names[HOSTS_MAX][INET6_ADDRSTRLEN];
};

void hosts_from_wire(struct member *member, const Wire__Profile *profile);
bool hosts_have_address(const struct member *member, const char *address);

/* We have heard of @member. If it is on a network where we know no one yet, this greets it. */
void hosts_explore(struct member *member);
/* We have heard it directly. */
void hosts_note_peer(struct member *member);

/* For a few seconds, at each address that we are not using already. */
void hosts_greet(struct member *member);

#endif
