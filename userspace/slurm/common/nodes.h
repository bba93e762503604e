/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes that take jobs, as "lsctl --json nodes" has them, and their labels as partitions. */
#ifndef LOADSHARE_SLURM_COMMON_NODES_H
#define LOADSHARE_SLURM_COMMON_NODES_H

#include "slurm/common/common.h"

/* An array, in order of name. */
const json_t *nodes_all(void);
/* NULL if there is none. */
const json_t *nodes_find(const char *name);
/* An array of names: DEFAULT_PARTITION, and then the labels in order. */
const json_t *nodes_partitions(void);
bool node_is_in(const json_t *node, const char *partition);
/* @what is "cpus", "gpus" or "memory", which is in MiB. */
u64 node_capacity(const json_t *node, const char *what);
u64 node_allocated(const json_t *node, const char *what);

/* The names in the hostlist of the option @name, which may be a file. It dies of an unknown one. */
json_t *nodes_named(const struct options *options, const char *name);

#endif
