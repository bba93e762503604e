// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/address.h"

#include <stdlib.h>
#include <string.h>

bool address_parse(const char *text, struct host_port *parsed)
{
	bool bracketed = *text == '[';
	const char *host = text + bracketed;
	size_t length = strspn(host, bracketed ? HOST_CHARACTERS ":%" : HOST_CHARACTERS);
	const char *rest = host + length;
	unsigned long port = DEFAULT_PORT;

	if (!length || length >= sizeof(parsed->host) || (bracketed && *rest++ != ']'))
		return false;
	if (*rest == ':') {
		port = strtoul(++rest, NULL, 10);
		rest += strspn(rest, "0123456789");
	}
	snprintf(parsed->host, sizeof(parsed->host), "%.*s", (int)length, host);
	parsed->port = port;
	return !*rest && port >= 1 && port <= 65535;
}

void address_format(char address[ADDRESS_SIZE], const char *numeric_host, u32 port)
{
	/* How an IPv6 socket names an IPv4 peer. */
	if (!strncmp(numeric_host, "::ffff:", 7) && strchr(numeric_host, '.'))
		numeric_host += 7;
	snprintf(address, ADDRESS_SIZE, strchr(numeric_host, ':') ? "[%s]:%u" : "%s:%u",
		 numeric_host, port);
}
