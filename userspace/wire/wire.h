/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The messages of the schemas here, and the limits that both ends of each must agree on. */
#ifndef LOADSHARE_WIRE_WIRE_H
#define LOADSHARE_WIRE_WIRE_H

#include "base/resources.h"
#include "wire/command.pb-c.h"
#include "wire/local.pb-c.h"
#include "wire/peer.pb-c.h"

#define DEFAULT_CONFIG "/etc/loadshare/loadshare.conf"
#define DEFAULT_SOCKET "/run/loadshare/agent.sock"
#define SOCKET_VARIABLE "LOADSHARE_SOCKET"

/* Above the 6 MiB of arguments and environment that execve() takes at most. */
#define WIRE_COMMAND_MAX (7U << 20)
#define WIRE_MESSAGE_MAX (8U << 20)
/* The most of a stream that one event carries. */
#define WIRE_CHUNK_MAX (64U << 10)
#define WIRE_EVENT_MAX (WIRE_CHUNK_MAX + 64)

/* Rises with each release that adds job options or requests. Release 0.1.0 has zero. */
#define FEATURES 1

/* Of a job's summary, with its NUL. */
#define SUMMARY_SIZE 1024
#define RETRIES_MAX 100
#define DEPENDENCIES_MAX 256
#define PRIORITY_MAX 1000000
#define TIME_MAX_MS (3650 * 86400000ULL)
#define GPUS_MAX 64
/* A pending job lapses after this. Its origin repeats it well within that. */
#define PENDING_LIFE_NS (12 * NSEC_PER_SEC)
/* In one query. */
#define RUNTIMES_MAX 256
/* After this a pilot job takes no more commands, so that other users get a turn at its CPU. */
#define PILOT_SLICE_NS (2 * NSEC_PER_SEC)
/* Environment variables that one command of a pilot job may add. */
#define PILOT_VARIABLES_MAX 4
#define GANG_RANKS_MAX 1024
#define GANG_NODES_MAX 256
#define GANG_NAME_SIZE 128
/* Set in the id of a gang that is joined by name, and of no other. */
#define GANG_BY_NAME (1ULL << 63)

/*
 * A supervisor gives up this long before its job is reported lost. That covers the time for which
 * an execution node can still hear an origin that no longer hears it.
 */
#define LEASE_MARGIN_MS 5000
#define LEASE_MIN_S 10
#define LEASE_MAX_S 3600
#define LEASE_RENEWALS 10
/* For a gang, a process, or any job in a cgroup's name. job/id.h has the ids that users see. */
#define HEX_ID_FORMAT "%016llx"

/* Initializes a message: Wire__Offer offer = WIRE(offer, .job = id); */
#define WIRE(name, ...)                                                     \
	{                                                                   \
		.base.descriptor = &wire__##name##__descriptor, __VA_ARGS__ \
	}

/* A pointer to one, which lasts for its block: NOTICE(LEASE, .lease_ms = 30000) */
#define NOTICE(what, ...) \
	(&(Wire__Notice)WIRE(notice, .kind = WIRE__NOTICE__KIND__##what, __VA_ARGS__))

/* The caller frees .data, which is NULL if memory ran out. */
ProtobufCBinaryData wire_pack(const ProtobufCMessage *message);

/* Like protobuf-c's unpack, and freed alike, but NULL if the result would far exceed @size. */
void *wire_unpack(const ProtobufCMessageDescriptor *type, size_t size, const u8 *bytes);

/* These three return a message to be freed as if unpacked, or NULL. A copy is a deep one. */
#define wire_copy(message) wire_join(message, NULL)
/* A copy of @message that also carries the fields of @more, as a Query carries its arguments. */
void *wire_join(const ProtobufCMessage *message, const ProtobufCMessage *more);
/* Reads the fields of @message as a message of another @type. */
void *wire_convert(const ProtobufCMessage *message, const ProtobufCMessageDescriptor *type);

/* Removes the fields that this release does not know from an unpacked @message, at any depth. */
void wire_drop_unknown(ProtobufCMessage *message);

/* A copy of a user's @relay that is safe to forward: no unknown fields, and a bounded size. */
Wire__Relay wire_sanitize_relay(const Wire__Relay *relay);

/* @resources may be NULL. */
struct resources resources_from_wire(const Wire__Resources *resources);
Wire__Resources resources_to_wire(struct resources amount);

/* The part of the gang that is on @node, or NULL. */
Wire__GangPart *gang_spec_part(const Wire__GangSpec *spec, const char *node);

#endif
