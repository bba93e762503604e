/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which key is on each connection that the transport has accepted. ZeroMQ has no call that closes
 * one connection of a socket, but it gives the descriptor that each message came from.
 */
#ifndef LOADSHARE_CLUSTER_KEYS_INBOUND_H
#define LOADSHARE_CLUSTER_KEYS_INBOUND_H

#include "cluster/keys/key.h"

/* A table, which is NULL while it is empty. */
struct inbound;

typedef bool key_refused_fn(void *context, const u8 key[KEY_SIZE]);

void inbound_record(struct inbound **table, int fd, const u8 key[KEY_SIZE]);
/* Shuts down the connections to our @port whose keys are refused. ZeroMQ then closes them. */
void inbound_close_refused(struct inbound **table, u32 port, key_refused_fn *refuses,
			   void *context);
void inbound_clear(struct inbound **table);

#endif
