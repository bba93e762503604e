/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records for the tasks that have yet to be made, or whose entries are pruned or on other nodes. */
#ifndef LOADSHARE_AGENT_WORKFLOW_STAND_INS_H
#define LOADSHARE_AGENT_WORKFLOW_STAND_INS_H

#include "agent/origin/origin.h"

/* The record lasts for the call only. Returns false to stop. */
typedef bool stand_in_fn(void *context, const Wire__Record *task);

/* For the tasks that @filter is about, from the index @from on, if their array is here. */
int stand_ins_each(const struct origin *origin, const struct journal_filter *filter, u32 from,
		   stand_in_fn *visit, void *context, struct error *error);

#endif
