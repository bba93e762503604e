// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/wire.h"

#include <stdlib.h>

ProtobufCBinaryData wire_pack(const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	ProtobufCBinaryData packed = { size, malloc(size ?: 1) };

	if (packed.data)
		protobuf_c_message_pack(message, packed.data);
	return packed;
}

Wire__Relay wire_vet_relay(const Wire__Relay *relay, u64 job)
{
	Wire__Relay vetted = WIRE(relay, .job = job, .acknowledged = relay->acknowledged);

	if (relay->event.len <= WIRE_EVENT_MAX) {
		vetted.sequence = relay->sequence;
		vetted.event = relay->event;
	}
	return vetted;
}
