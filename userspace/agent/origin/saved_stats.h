/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns what the placer has learned into the messages of wire/learned.proto, and back. */
#ifndef LOADSHARE_AGENT_ORIGIN_SAVED_STATS_H
#define LOADSHARE_AGENT_ORIGIN_SAVED_STATS_H

#include "agent/origin/learning.h"

/* Writes some of what has changed. Returns true if there is more, and the journal can take it. */
bool saved_stats_write(struct learning *learning);
void saved_stats_read(struct learning *learning);

/* It points into @suspicion, and has no node. */
Wire__Suspicion suspicion_to_wire(const struct suspicion *suspicion);
void suspicion_adopt_from_wire(struct placer *placer, unsigned int node,
			       const Wire__Suspicion *message);

#endif
