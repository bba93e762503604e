/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this machine's resolver, routes and interfaces say of an address. */
#ifndef LOADSHARE_CLUSTER_NETWORK_H
#define LOADSHARE_CLUSTER_NETWORK_H

#include <netdb.h>

#include "cluster/address.h"

/* The host of one result of getaddrinfo(). */
bool address_numeric_host(const struct addrinfo *result, char host[ADDRESS_SIZE]);

/*
 * Our own address on the way to the numeric @address. It sends nothing. False if there is no way,
 * or if the result would mean something else on another machine.
 */
bool address_source(const char *address, char host[INET6_ADDRSTRLEN]);
/* Whether the numeric @address is within the subnet of one of our interfaces. */
bool address_is_on_link(const char *address);

#endif
