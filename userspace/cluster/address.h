/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Network addresses as text: HOST, HOST:PORT, or [IPV6]:PORT. */
#ifndef LOADSHARE_CLUSTER_ADDRESS_H
#define LOADSHARE_CLUSTER_ADDRESS_H

#include <netdb.h>

#include "base/base.h"

#define DEFAULT_PORT 7401
/* Holds any numeric address with its port. */
#define ADDRESS_SIZE 80

struct host_port {
	char host[256];
	u32 port;
};

bool address_parse(const char *text, struct host_port *parsed);
void address_format(char address[ADDRESS_SIZE], const char *numeric_host, u32 port);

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
