/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The journal's tables, and how each version of them becomes the next. */
#ifndef LOADSHARE_STORE_SCHEMA_H
#define LOADSHARE_STORE_SCHEMA_H

#include "store/database.h"

#define SCHEMA_VERSION 5
/* Earlier versions do not count their writes. */
#define SCHEMA_COUNTS_WRITES 3

/* In SQL: values of the column "kind", which is zero for any other job. */
#define KIND_ARRAY "1"
#define KIND_TASK "2"

/* In SQL: the row of "kills" applies to the row of "jobs". State 0 is QUEUED. */
#define KILL_APPLIES                                                            \
	"(owner = user AND serial <= last_serial AND from_origin AND state = 0" \
	" AND NOT kind AND heir = '')"

/* Zero for a database with no tables, and negative for one that cannot be read. */
int schema_version(sqlite3 *database);

/* Brings @database to version @wanted. One from a later release is refused untouched. */
int schema_upgrade(sqlite3 *database, int wanted, struct error *error);

#endif
