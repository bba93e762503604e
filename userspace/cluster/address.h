/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Network addresses as text: HOST, HOST:PORT, or [IPV6]:PORT. */
#ifndef LOADSHARE_CLUSTER_ADDRESS_H
#define LOADSHARE_CLUSTER_ADDRESS_H

#include "base/error.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
#define DEFAULT_PORT 7401
/* Holds any numeric address with its port. */
#define ADDRESS_SIZE 80

struct host_port {
	char host[256];
	u32 port;
};

bool address_parse(const char *text, struct host_port *parsed);
bool address_parse_for(const char *text, u32 default_port, struct host_port *parsed);
/* address_parse() with an error message, for what a user wrote. */
int address_read(const char *text, struct host_port *parsed, struct error *why);
/* Whether it can be dialled with no lookup, which could block. */
bool host_is_numeric(const char *host);
void address_format(char address[ADDRESS_SIZE], const char *numeric_host, u32 port);

#endif
