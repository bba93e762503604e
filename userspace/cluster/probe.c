// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/probe.h"

#include <stdint.h>
#include <zmq.h>

#include "base/program.h"

void probe_start(struct probe *probe, struct transport *transport, const char *address)
{
	char endpoint[ADDRESS_SIZE + 8];

	snprintf(endpoint, sizeof(endpoint), "inproc://probe-%llx", random_u64());
	probe->socket = transport_client_socket(transport, address);
	if (!probe->socket)
		return;
	probe->monitor = zmq_socket(transport_context(transport), ZMQ_PAIR);
	/* ZeroMQ's own thread blocks on a monitor that has no reader, so that comes first. */
	if (zmq_connect(probe->monitor, endpoint) ||
	    zmq_socket_monitor(probe->socket, endpoint, ZMQ_EVENT_ALL))
		return;
	snprintf(endpoint, sizeof(endpoint), "tcp://%s", address);
	zmq_connect(probe->socket, endpoint);
}

static enum reach reach_of(uint16_t event)
{
	switch (event) {
	case ZMQ_EVENT_CONNECT_RETRIED:
		return REACH_REFUSED;
	case ZMQ_EVENT_CONNECTED:
		return REACH_CONNECTED;
	/* An agent that cannot open our hello hangs up without a word. */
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

enum reach probe_finish(struct probe *probe)
{
	enum reach reach = REACH_SILENT;
	uint16_t event;

	zmq_socket_monitor(probe->socket, NULL, 0);
	/* Each has two frames: the event with a value, and the address. */
	while (zmq_recv(probe->monitor, &event, sizeof(event), ZMQ_DONTWAIT) > 0) {
		reach = max(reach, reach_of(event));
		zmq_recv(probe->monitor, NULL, 0, ZMQ_DONTWAIT);
	}
	zmq_close(probe->monitor);
	zmq_close(probe->socket);
	*probe = (struct probe){};
	return reach;
}
