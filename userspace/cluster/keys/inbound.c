// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/keys/inbound.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>
#include <uthash.h>

#include "base/program.h"

struct inbound {
	int fd;
	u8 key[KEY_SIZE];
	UT_hash_handle hh;
};

void inbound_record(struct inbound **table, int fd, const u8 key[KEY_SIZE])
{
	struct inbound *connection;

	HASH_FIND_INT(*table, &fd, connection);
	if (!connection) {
		connection = allocate(struct inbound);
		connection->fd = fd;
		HASH_ADD_INT(*table, fd, connection);
	}
	memcpy(connection->key, key, KEY_SIZE);
}

static bool is_connection_to(int fd, u32 port)
{
	/* Both families have the port in the same place. */
	struct sockaddr_in6 own = {}, peer;

	return !getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) }) &&
	       (own.sin6_family == AF_INET || own.sin6_family == AF_INET6) &&
	       ntohs(own.sin6_port) == port &&
	       !getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) });
}

/*
 * ZeroMQ's thread may close @fd at any time, and the number may since have been used again. So this
 * examines a copy. At worst that is another peer's new connection, which the peer makes again.
 */
static void shut_down(int fd, u32 port)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (copy < 0)
		return;
	if (is_connection_to(copy, port))
		shutdown(copy, SHUT_RDWR);
	close(copy);
}

void inbound_close_refused(struct inbound **table, u32 port, key_refused_fn *refuses, void *context)
{
	for (struct inbound *connection = *table; connection; connection = connection->hh.next)
		if (refuses(context, connection->key)) {
			shut_down(connection->fd, port);
			memset(connection->key, 0, KEY_SIZE);
		}
}

void inbound_clear(struct inbound **table)
{
	free_hash_table(*table);
}
