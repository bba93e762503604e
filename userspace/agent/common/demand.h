/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job asks of a node, in the terms of policy/queue/. */
#ifndef LOADSHARE_AGENT_COMMON_DEMAND_H
#define LOADSHARE_AGENT_COMMON_DEMAND_H

#include "policy/queue/order.h"
#include "wire/wire.h"

/* @resources and @queued may be NULL. The demand points to @user. */
struct demand demand_from_wire(const char *user, const Wire__Resources *resources, u64 submitted_ms,
			       const Wire__Queued *queued);
struct demand demand_from_spec(const char *user, const Wire__JobSpec *spec, u64 submitted_ms,
			       const Wire__Queued *queued);
Wire__Queued demand_to_wire(const struct demand *demand);

#endif
