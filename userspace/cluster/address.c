// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/address.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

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

bool address_numeric_host(const struct addrinfo *result, char host[ADDRESS_SIZE])
{
	return !getnameinfo(result->ai_addr, result->ai_addrlen, host, ADDRESS_SIZE, NULL, 0,
			    NI_NUMERICHOST);
}

bool address_source(const char *address, char host[INET6_ADDRSTRLEN])
{
	static const struct addrinfo hints = { AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM };
	struct sockaddr_storage source;
	socklen_t size = sizeof(source);
	struct addrinfo *target;
	struct host_port parsed;
	bool found;
	int fd;

	/* Routes do not depend on the port. */
	if (!address_parse(address, &parsed) || getaddrinfo(parsed.host, "9", &hints, &target))
		return false;
	fd = socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	found = fd >= 0 && !connect(fd, target->ai_addr, target->ai_addrlen) &&
		!getsockname(fd, (struct sockaddr *)&source, &size) &&
		!getnameinfo((struct sockaddr *)&source, size, host, INET6_ADDRSTRLEN, NULL, 0,
			     NI_NUMERICHOST);
	if (fd >= 0)
		close(fd);
	freeaddrinfo(target);
	return found && strncmp(host, "127.", 4) != 0 && strcmp(host, "::1") != 0 &&
	       !strchr(host, '%');
}
