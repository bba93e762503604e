/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a node tells the others of itself. */
#ifndef LOADSHARE_CLUSTER_STATUS_H
#define LOADSHARE_CLUSTER_STATUS_H

#include "kmod/judge.h"
#include "wire/wire.h"

#define LABELS_SIZE 512

struct node_status {
	enum loadshare_state state;
	u32 cpus;
	/* Jobs. */
	u32 running;
	/* The tasks that a new job would share the CPUs with. */
	u32 backlog;
	struct ls_load load;
	bool takes_jobs;
	/* The same for agents on one running kernel. */
	char machine[40];
	char labels[LABELS_SIZE];
};

/* The message points into @status. */
Wire__Status status_to_wire(struct node_status *status);
void status_from_wire(struct node_status *status, const Wire__Status *message);

#endif
