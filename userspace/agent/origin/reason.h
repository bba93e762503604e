/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives the figures behind a placement, for "lsctl run -v" and "lsctl place". */
#ifndef LOADSHARE_AGENT_ORIGIN_REASON_H
#define LOADSHARE_AGENT_ORIGIN_REASON_H

#include "agent/origin/origin.h"

/* Appends to @text, which has the decision's own reason. */
void reason_add_figures(const struct origin *origin, const struct placement *job,
			const struct decision *decision, char text[TEXT_SIZE]);

#endif
