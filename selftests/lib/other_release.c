// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * other_release KEY_FILE ADDRESS AGENT OLDEST NEWEST: a node n2 of another release, which speaks
 * those protocols and sends a field that ours does not have. It tells n1 at AGENT that it is up.
 */
#include "base/program.h"
#include "cluster/transport.h"
#include "wire/wire.h"

#define BEATS 600

static void ignore(void *context, const u8 *bytes, size_t size, struct sender sender)
{
}

int main(int argc, char **argv)
{
	ProtobufCMessageUnknownField new_field = {
		.tag = 999, .wire_type = PROTOBUF_C_WIRE_TYPE_VARINT, .len = 1, .data = (u8[]){ 1 }
	};
	Wire__Profile profile = WIRE(profile, .name = "n2", .version = 1, .incarnation = 1);
	Wire__Peer message = WIRE(peer, .from = "n2", .to = "n1", .incarnation = 1,
				  .profile = &profile, .status = &(Wire__Status)WIRE(status));
	struct event_base *loop = must(loop_new(LOOP_MANY_SOCKETS));
	struct host_port address;
	struct dialer *dialer;
	struct error error;
	struct keys keys;

	if (argc != 6 || keys_read(argv[1], &keys, &error) || !address_parse(argv[2], &address))
		return EXIT_FAILURE;
	profile.host = address.host;
	profile.port = address.port;
	message.oldest = strtoul(argv[4], NULL, 10);
	message.version = strtoul(argv[5], NULL, 10);
	message.base.n_unknown_fields = 1;
	message.base.unknown_fields = &new_field;
	dialer = dialer_new(must(transport_new(loop, &keys, argv[2], ignore, NULL, &error)),
			    argv[3]);
	for (int beat = 0; beat < BEATS; beat++) {
		ProtobufCBinaryData bytes = wire_pack(&message.base);

		dialer_send(dialer, TRAFFIC_CONTROL, bytes.data, bytes.len);
		event_base_loopexit(loop, &(struct timeval){ .tv_usec = 100000 });
		event_base_dispatch(loop);
	}
	return EXIT_SUCCESS;
}
