// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/loopback.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

static int bind_and_listen(int fd, const struct sockaddr *address, socklen_t size)
{
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	return bind(fd, address, size) || listen(fd, SOMAXCONN) ? -errno : 0;
}

/* On loopback a refusal has come by the time that connect() returns. */
static int begin_connecting(int fd, const struct sockaddr *address, socklen_t size)
{
	int error = connect(fd, address, size) ? errno : 0;

	if (error == EINPROGRESS)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	return -error;
}

static int open_socket(int family, u32 port,
		       int (*use)(int fd, const struct sockaddr *address, socklen_t size))
{
	struct sockaddr_in v4 = { .sin_family = AF_INET,
				  .sin_port = htons(port),
				  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6,
				   .sin6_port = htons(port),
				   .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), err;

	if (fd < 0)
		return -errno;
	/* The sockets that a listener accepts inherit this. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	err = family == AF_INET ? use(fd, (struct sockaddr *)&v4, sizeof(v4)) :
				  use(fd, (struct sockaddr *)&v6, sizeof(v6));
	if (err)
		close(fd);
	return err ?: fd;
}

int loopback_listen(int family, u32 port)
{
	return open_socket(family, port, bind_and_listen);
}

int loopback_connect(u32 port)
{
	int fd = open_socket(AF_INET, port, begin_connecting);

	return fd < 0 ? open_socket(AF_INET6, port, begin_connecting) : fd;
}
