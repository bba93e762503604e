/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What wire/direct.c and ls-tunnel agree on. */
#ifndef LOADSHARE_WIRE_TUNNEL_H
#define LOADSHARE_WIRE_TUNNEL_H

#include <stdatomic.h>

#include "base/base.h"

/* A SOCK_SEQPACKET socket. Its first packet is the key, and each later one is to be carried. */
#define TUNNEL_OWNER_FD 3
/* A TCP socket that listens, or has begun to connect. */
#define TUNNEL_NETWORK_FD 4
/* A struct tunnel_memory, which both map. */
#define TUNNEL_MEMORY_FD 5

#define TUNNEL_KEY_SIZE 32
#define TUNNEL_PACKET_MAX (65U << 10)

/* A packet as the network carries it. */
struct tunnel_frame {
	u32 length;
	u8 packet[TUNNEL_PACKET_MAX];
};

/*
 * A large packet is put in a slot if one is free, and the socket carries only a reference to that.
 * That saves two copies. The reference is a packed Local with only "slot", so it is this byte and
 * then a little-endian tunnel_reference().
 */
#define TUNNEL_REFERENCE_TAG 0x79
#define TUNNEL_LARGE (8U << 10)
/* More than one busy stream has in flight. */
#define TUNNEL_SLOTS 40

/* The writer sets .is_busy, and the reader clears it. */
struct tunnel_slots {
	atomic_int is_busy[TUNNEL_SLOTS];
	struct tunnel_frame frames[TUNNEL_SLOTS];
};

struct tunnel_memory {
	struct tunnel_slots outward, inward;
};

/* Takes the first free slot, which is the likeliest to be in a cache. Negative for none. */
static inline int tunnel_take_slot(struct tunnel_slots *slots, size_t size)
{
	for (int slot = 0; size >= TUNNEL_LARGE && size <= TUNNEL_PACKET_MAX && slot < TUNNEL_SLOTS;
	     slot++) {
		if (!slots->is_busy[slot]) {
			slots->is_busy[slot] = true;
			return slot;
		}
	}
	return -1;
}

static inline u64 tunnel_reference(int slot, u32 size)
{
	return (u64)slot << 32 | size;
}

/* Returns the slot, or a negative number if @reference is not valid. */
static inline int tunnel_dereference(u64 reference, u32 *size)
{
	*size = (u32)reference;
	return reference >> 32 < TUNNEL_SLOTS && *size <= TUNNEL_PACKET_MAX ?
		       (int)(reference >> 32) :
		       -1;
}

#endif
