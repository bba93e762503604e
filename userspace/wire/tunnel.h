/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What wire/direct.c and ls-tunnel agree on. */
#ifndef LOADSHARE_WIRE_TUNNEL_H
#define LOADSHARE_WIRE_TUNNEL_H

#include "base/base.h"

/* A SOCK_SEQPACKET socket. Its first packet is the key, and each later one is to be carried. */
#define TUNNEL_OWNER_FD 3
/* A TCP socket that listens, or has begun to connect. */
#define TUNNEL_NETWORK_FD 4

#define TUNNEL_KEY_SIZE 32
#define TUNNEL_PACKET_MAX (65U << 10)

#endif
