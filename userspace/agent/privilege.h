/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the agent keeps of root. */
#ifndef LOADSHARE_AGENT_PRIVILEGE_H
#define LOADSHARE_AGENT_PRIVILEGE_H

#include "base/error.h"

/*
 * Becomes @user, or if that is empty "loadshare" or else "nobody". It keeps CAP_NET_ADMIN if
 * @for_module, and no other capability: loaded BPF programs need none. Capabilities belong to
 * threads, so call this before there is a second. Does nothing unless run as root.
 */
int privilege_drop(const char *user, bool for_module, struct error *error);

/* Takes the priority and the descriptors that the agent needs, as far as it may. Jobs get neither.
 */
void privilege_use(void);

#endif
