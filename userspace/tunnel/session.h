/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes a TLS 1.3 session in which each end proves that it has the same key. */
#ifndef LOADSHARE_TUNNEL_SESSION_H
#define LOADSHARE_TUNNEL_SESSION_H

#include <openssl/ssl.h>

#include "wire/tunnel.h"

/*
 * @fd listens, or has begun to connect. Returns NULL if no session is made within a few seconds.
 * The session never blocks, and keeps what is written until its write BIO is flushed.
 */
SSL *tls_establish(int fd, const u8 key[TUNNEL_KEY_SIZE]);

#endif
