// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/connect_test.h"

#include <stdint.h>
#include <zmq.h>

#include "base/program.h"

void connect_test_start(struct connect_test *test, struct transport *transport,
			const struct dialer *dialer, const char *address)
{
	char endpoint[ADDRESS_SIZE + 8];

	format_into(endpoint, "inproc://probe-%llx", random_u64());
	test->socket = dialer_new_socket(dialer);
	if (!test->socket)
		return;
	test->monitor = zmq_socket(transport_context(transport), ZMQ_PAIR);
	/* ZeroMQ's own thread blocks on a monitor that has no reader, so that comes first. */
	if (zmq_connect(test->monitor, endpoint) ||
	    zmq_socket_monitor(test->socket, endpoint, ZMQ_EVENT_ALL))
		return;
	format_into(endpoint, "tcp://%s", address);
	zmq_connect(test->socket, endpoint);
}

static enum reach reach_of(uint16_t event)
{
	switch (event) {
	case ZMQ_EVENT_CONNECT_RETRIED:
		return REACH_REFUSED;
	case ZMQ_EVENT_CONNECTED:
		return REACH_CONNECTED;
	/* An agent that cannot decrypt our hello closes the connection and gives no reason. */
	case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
	case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
	case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
		return REACH_KEY_REFUSED;
	case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
		return REACH_KEY_TAKEN;
	default:
		return REACH_SILENT;
	}
}

enum reach connect_test_finish(struct connect_test *test)
{
	enum reach reach = REACH_SILENT;
	uint16_t event;

	zmq_socket_monitor(test->socket, NULL, 0);
	/* Each event has two frames: its number with a value, and the address. */
	while (zmq_recv(test->monitor, &event, sizeof(event), ZMQ_DONTWAIT) > 0) {
		reach = max(reach, reach_of(event));
		zmq_recv(test->monitor, NULL, 0, ZMQ_DONTWAIT);
	}
	zmq_close(test->monitor);
	zmq_close(test->socket);
	*test = (struct connect_test){};
	return reach;
}
