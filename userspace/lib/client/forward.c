// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/forward.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/units.h"
#include "wire/loopback.h"

#define PORT_MAX 65535
#define OUT_OF_FILES_PAUSE_NS (100 * NSEC_PER_MSEC)

#define for_each_forward(each, forwards)                                                           \
	for (struct forward *each = (forwards)->list; each < (forwards)->list + (forwards)->count; \
	     each++)

static void close_port(struct forward *forward)
{
	for (size_t i = 0; i < ARRAY_SIZE(forward->fds); i++) {
		watch_stop(&forward->incoming[i]);
		if (forward->fds[i] >= 0)
			close(forward->fds[i]);
		forward->fds[i] = -1;
	}
}

/* A machine may lack IPv6. But if another program has the port there, "localhost" would reach it.
 */
static int open_port(struct forward *forward, struct error *error)
{
	int err;

	forward->fds[0] = loopback_listen(AF_INET, forward->local_port);
	forward->fds[1] = loopback_listen(AF_INET6, forward->local_port);
	err = forward->fds[1] == -EADDRINUSE ? -EADDRINUSE : min(forward->fds[0], 0);
	if (!err)
		return 0;
	close_port(forward);
	return error_set(
		error, -err,
		"cannot listen on port %u here: %m; choose another, as in --forward LOCAL:%u",
		forward->local_port, forward->port);
}

int forwards_add(struct forwards *forwards, const char *text, struct error *error)
{
	struct forward forward = { .forwards = forwards };
	const char *colon = strchr(text, ':');
	char local[16];
	int err;

	format_into(local, "%.*s", (int)strcspn(text, ":"), text);
	if (parse_number(local, 1, PORT_MAX, &forward.local_port, error) ||
	    parse_number(colon ? colon + 1 : text, 1, PORT_MAX, &forward.port, error))
		return error_set(error, EINVAL, "expected PORT or LOCAL:PORT, each from 1 to %d",
				 PORT_MAX);
	if (forwards->count == FORWARDS_MAX)
		return error_set(error, EINVAL, "a job forwards at most %d ports", FORWARDS_MAX);
	for_each_forward(other, forwards)
		if (other->local_port == forward.local_port)
			return error_set(error, EINVAL, "the local port %u is given twice",
					 forward.local_port);
	err = open_port(&forward, error);
	if (err)
		return err;
	close_port(&forward);
	forwards->list[forwards->count++] = forward;
	return 0;
}

static void watch_ports(struct forwards *forwards, void (*change)(struct watch *watch))
{
	for_each_forward(forward, forwards)
		for (size_t i = 0; i < ARRAY_SIZE(forward->fds); i++)
			if (forward->fds[i] >= 0)
				change(&forward->incoming[i]);
}

static void resume(void *context)
{
	watch_ports(context, watch_start);
}

static void bridge_closed(void *context)
{
	struct forwards *forwards = context;

	resume(forwards);
	forwards->closed(forwards->context);
}

/* Beyond the limit, a connection waits in the kernel's backlog until another closes. */
static void accept_connection(void *context)
{
	struct forward *forward = context;
	struct forwards *forwards = forward->forwards;
	int fd = -1;

	if (forwards->bridges.count >= BRIDGES_MAX) {
		watch_ports(forwards, watch_stop);
		return;
	}
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(forward->fds); i++)
		fd = accept4(forward->fds[i], NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0) {
		watch_ports(forwards, watch_stop);
		watch_after(&forwards->resume, OUT_OF_FILES_PAUSE_NS);
		return;
	}
	forwards->last_connection = forwards->last_connection + 1 ?: 1;
	channel_tell(forwards->bridges.channel, CONNECT, .connection = forwards->last_connection,
		     .number = forward->port);
	bridge_open(&forwards->bridges, forwards->last_connection, fd);
}

int forwards_start(struct forwards *forwards, struct event_base *loop, struct channel *channel,
		   bool is_same_machine, struct error *error)
{
	forwards->bridges = (struct bridges){ .loop = loop,
					      .channel = channel,
					      .is_client = true,
					      .closed = bridge_closed,
					      .context = forwards };
	watch_timer(&forwards->resume, loop, resume, forwards);
	for_each_forward(forward, forwards) {
		int err = is_same_machine && forward->local_port == forward->port ?
				  0 :
				  open_port(forward, error);

		if (err)
			return err;
		for (size_t i = 0; i < ARRAY_SIZE(forward->fds); i++)
			watch_fd(&forward->incoming[i], loop, forward->fds[i], EV_READ,
				 accept_connection, forward);
	}
	resume(forwards);
	return 0;
}

void forwards_close_ports(struct forwards *forwards)
{
	for_each_forward(forward, forwards)
		close_port(forward);
	watch_stop(&forwards->resume);
}

void forwards_exit(struct forwards *forwards)
{
	forwards_close_ports(forwards);
	bridges_exit(&forwards->bridges);
}
