/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of "lsctl doctor". Each agent checks itself, and lsctl compares their reports. */
#ifndef LOADSHARE_LSCTL_CLUSTER_DOCTOR_H
#define LOADSHARE_LSCTL_CLUSTER_DOCTOR_H

#include "base/finding.h"
#include "lsctl/common/command.h"

#define NEEDS_ACCOUNT "it takes an account that may run jobs to try"

/* Takes the reference to @finding. Nodes with the same finding share one entry of @findings. */
void findings_add(json_t *findings, const char *node, json_t *finding);

/* Returns the status to exit with. */
int findings_print(const struct invocation *invocation, json_t *findings);

/* Probes the current directory from each node of @reports, an object of reports by node name. */
void check_directory(struct loadshare *handle, json_t *reports, json_t *findings);
/* The same for a direct connection to each. */
void check_direct(struct loadshare *handle, json_t *reports, json_t *findings);

#endif
