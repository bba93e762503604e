/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gathers jobs' records from their origins and execution nodes, and keeps the best of each. */
#ifndef LOADSHARE_LIB_CLIENT_RECORDS_H
#define LOADSHARE_LIB_CLIENT_RECORDS_H

#include "job/record.h"
#include "job/state.h"
#include "lib/client/session.h"

struct records {
	struct loadshare *handle;
	/* One for each job, oldest first. */
	Wire__Record **record;
	size_t count, capacity;
	/* The names of the nodes that could not be asked, separated by commas. */
	char missed[TEXT_SIZE / 2];
};

int parse_job_id(struct loadshare *handle, const char *text, uint64_t *id);

/* Asks @node, or all nodes if it is NULL. Call records_exit() whatever this returns. */
int records_gather(struct records *records, struct loadshare *handle, char *node,
		   Wire__JobSelector args);
/* The same, but it adds to what @records has, and merges only when records_merge() is called. */
int records_add(struct records *records, char *node, Wire__JobSelector args);
void records_merge(struct records *records);
/* Gathers the one record of the job @id, or fails. Call records_exit() whatever this returns. */
int records_find(struct records *records, struct loadshare *handle, u64 id);
void records_exit(struct records *records);

/* Sets the error for a job that @records does not have. Returns -ENOENT. */
int records_explain_absence(const struct records *records, u64 id);

#endif
