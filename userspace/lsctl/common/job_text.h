/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Words for the fields of one item of "lsctl jobs --json". top/ uses this too. */
#ifndef LOADSHARE_LSCTL_COMMON_JOB_TEXT_H
#define LOADSHARE_LSCTL_COMMON_JOB_TEXT_H

#include "base/base.h"
#include "base/json.h"

/* Whether its name says more than its command does. */
bool has_own_name(const json_t *job);
/* Each returns @text, which may be empty: "2 CPUs, 1 GPU, 4G"; "tasks: 3 running, 97 queued". */
char *describe_resources(const json_t *job, char text[TEXT_SIZE]);
char *describe_tasks(const json_t *job, char text[TEXT_SIZE]);

#endif
