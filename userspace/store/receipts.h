/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The handovers that this node has taken, and whose givers may not know that yet. A giver that has
 * slept for weeks offers its job again, and by then the job's entry may have been pruned.
 */
#ifndef LOADSHARE_STORE_RECEIPTS_H
#define LOADSHARE_STORE_RECEIPTS_H

#include "store/journal.h"

/* Returns 1 if the handover has a receipt, 0 if not, or -errno. */
int receipts_find(struct journal *journal, const char *giver, u64 job, u32 number,
		  struct error *error);
int receipts_add(struct journal *journal, const char *giver, u64 job, u32 number,
		 struct error *error);
/* For when @giver has said that it awaits no answer. Recent receipts stay, as that may be stale. */
void receipts_settle(struct journal *journal, const char *giver);

#endif
