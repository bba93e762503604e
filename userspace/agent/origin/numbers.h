/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives detached jobs their ids, with no help from other nodes. An id is this node's prefix of five
 * digits, followed by a count. The prefix is drawn for the first job, from those that no member's
 * profile has. A node that finds its prefix in another's profile draws a new one.
 */
#ifndef LOADSHARE_AGENT_ORIGIN_NUMBERS_H
#define LOADSHARE_AGENT_ORIGIN_NUMBERS_H

#include "cluster/cluster.h"
#include "store/journal.h"

struct numbers {
	struct cluster *cluster;
	struct journal *journal;
	/* The last count that was used, and the id of the journal that has it. */
	u64 count, journal_id;
};

/* Puts the stored prefix in this node's profile. */
void numbers_restore(struct numbers *numbers, struct cluster *cluster, struct journal *journal);
/* Stores an id that is new, once the journal has been flushed. */
int numbers_take(struct numbers *numbers, u64 *id, struct error *error);
/* A random id whose 16 hexadecimal digits are all decimal ones. */
u64 numbers_draw_long(void);

#endif
