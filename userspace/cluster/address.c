// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>

bool address_parse_for(const char *text, u32 default_port, struct host_port *parsed)
{
	bool bracketed = *text == '[';
	const char *host = text + bracketed;
	size_t length = strspn(host, bracketed ? HOST_CHARACTERS ":%" : HOST_CHARACTERS);
	const char *rest = host + length;
	unsigned long port = default_port;

	if (!length || length >= sizeof(parsed->host) || (bracketed && *rest++ != ']'))
		return false;
	if (*rest == ':') {
		port = strtoul(++rest, NULL, 10);
		rest += strspn(rest, "0123456789");
	}
	format_into(parsed->host, "%.*s", (int)length, host);
	parsed->port = port;
	return !*rest && port >= 1 && port <= 65535;
}

bool address_parse(const char *text, struct host_port *parsed)
{
	return address_parse_for(text, DEFAULT_PORT, parsed);
}

int address_read(const char *text, struct host_port *parsed, struct error *why)
{
	if (address_parse(text, parsed))
		return 0;
	return error_set(why, EINVAL,
			 "'%s' is not HOST, HOST:PORT or [IPV6]:PORT with a port from 1 to 65535",
			 text);
}

bool host_is_numeric(const char *host)
{
	char unscoped[ADDRESS_SIZE];
	struct in6_addr parsed;

	format_into(unscoped, "%.*s", (int)strcspn(host, "%"), host);
	return inet_pton(AF_INET, host, &parsed) > 0 || inet_pton(AF_INET6, unscoped, &parsed) > 0;
}

void address_format(char address[ADDRESS_SIZE], const char *numeric_host, u32 port)
{
	/* How an IPv6 socket names an IPv4 peer. */
	if (!strncmp(numeric_host, "::ffff:", 7) && strchr(numeric_host, '.'))
		numeric_host += 7;
	snprintf(address, ADDRESS_SIZE, strchr(numeric_host, ':') ? "[%s]:%u" : "%s:%u",
		 numeric_host, port);
}
