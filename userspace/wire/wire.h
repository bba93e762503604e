/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The messages of the three schemas here, and the limits that both ends of each must agree on. */
#ifndef LOADSHARE_WIRE_WIRE_H
#define LOADSHARE_WIRE_WIRE_H

#include "base/base.h"
#include "wire/job.pb-c.h"
#include "wire/local.pb-c.h"
#include "wire/peer.pb-c.h"

#define DEFAULT_SOCKET "/run/loadshare/agent.sock"
#define SOCKET_VARIABLE "LOADSHARE_SOCKET"

/* Above the 6 MiB of arguments and environment that execve() takes at most. */
#define WIRE_COMMAND_MAX (7U << 20)
#define WIRE_MESSAGE_MAX (8U << 20)
/* The most of a stream that one event carries. */
#define WIRE_CHUNK_MAX (64U << 10)
#define WIRE_EVENT_MAX (WIRE_CHUNK_MAX + 64)

/* How long a job outlasts the silence of its origin, its node or its agent. */
#define JOB_LEASE_NS (30 * NSEC_PER_SEC)
/* A supervisor gives up this much sooner, so that a job that is reported lost has ended. */
#define JOB_LEASE_MARGIN_NS (3 * NSEC_PER_SEC)
#define JOB_LEASE_RENEWAL_NS (3 * NSEC_PER_SEC)
#define JOB_ID_FORMAT "%016llx"

/* Initializes a message: Wire__Offer offer = WIRE(offer, .job = id); */
#define WIRE(name, ...)                                                           \
	{                                                                         \
		PROTOBUF_C_MESSAGE_INIT(&wire__##name##__descriptor), __VA_ARGS__ \
	}

/* The caller frees .data, which is NULL if memory ran out. */
ProtobufCBinaryData wire_pack(const ProtobufCMessage *message);

/* As protobuf-c's own, and freed the same way, but NULL if it would swell far beyond @size. */
void *wire_unpack(const ProtobufCMessageDescriptor *type, size_t size, const u8 *bytes);

/* A user's @relay, made fit to pass on: about @job, with nothing extra and of a sane size. */
Wire__Relay wire_vet_relay(const Wire__Relay *relay, u64 job);

#endif
