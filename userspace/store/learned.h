/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the origin has learned from its jobs' outcomes, in the journal's database. */
#ifndef LOADSHARE_STORE_LEARNED_H
#define LOADSHARE_STORE_LEARNED_H

#include "store/journal.h"

/* Pruning keeps this many rows, those that were written last. */
#define LEARNED_KEPT 32768

/* Call it between journal_begin() and journal_commit(). */
int learned_put(struct journal *journal, u64 key, const Wire__Learned *learned,
		struct error *error);
int learned_prune(struct journal *journal, struct error *error);

/* Visits the rows that can be read, in the order that they were written. */
void learned_each(struct journal *journal,
		  void (*visit)(void *context, u64 key, const Wire__Learned *learned),
		  void *context);

#endif
