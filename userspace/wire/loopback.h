/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* TCP on this machine's loopback addresses, 127.0.0.1 and ::1, for both ends of --forward. */
#ifndef LOADSHARE_WIRE_LOOPBACK_H
#define LOADSHARE_WIRE_LOOPBACK_H

#include "base/base.h"

/* Both return a socket that does not block, or -errno. @family is AF_INET or AF_INET6. */
int loopback_listen(int family, u32 port);
/* Tries both addresses. */
int loopback_connect(u32 port);

#endif
