/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What sinfo and scontrol show of nodes. Each row is a struct node_group. */
#ifndef LOADSHARE_SLURM_QUERY_NODE_FIELDS_H
#define LOADSHARE_SLURM_QUERY_NODE_FIELDS_H

#include "slurm/common/nodes.h"
#include "slurm/parse/columns.h"

struct node_group {
	const char *partition;
	/* An array. The nodes agree in every field that is shown and is not a total. */
	json_t *nodes;
};

/* Those with no title are only for scontrol. */
extern const struct field node_fields[];

bool node_field_is_total(const struct field *field);

/* In the order of sinfo's rows. */
enum node_state {
	NODE_DOWN,
	NODE_DRAINING,
	NODE_DRAINED,
	NODE_MIXED,
	NODE_ALLOCATED,
	NODE_IDLE,
	NODE_STATES
};

enum node_state node_state(const json_t *node);
/* A bit for each. It dies of a name that Slurm does not have. */
u32 node_states_parse(const char *list);

#endif
