/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cluster key and its file. Whoever holds the key is a member, trusted to name its users. */
#ifndef LOADSHARE_CLUSTER_KEY_H
#define LOADSHARE_CLUSTER_KEY_H

#include "base/error.h"

#define KEY_SIZE 32

/* Writes a new key, for its owner only. Never overwrites. */
int key_generate(const char *path, struct error *error);

/* Refuses a file that others can read or write. */
int key_read(const char *path, u8 key[KEY_SIZE], struct error *error);

#endif
