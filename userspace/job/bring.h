/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The list of the directories that a job brings. */
#ifndef LOADSHARE_JOB_BRING_H
#define LOADSHARE_JOB_BRING_H

#include "wire/wire.h"

#define BRING_COMMAND "sudo lsctl set --all --save jobs.bring yes"

/* With the one that the job's own directory is in. */
#define BRING_MAX 16

/* Whether @path is @directory or is under it. It compares only the text. */
bool path_is_within(const char *path, const char *directory);

/* Whether a job can have @path mounted over its node's own. */
bool path_can_be_brought(const char *path);

/* Whether the list is of a sound length, and each of its paths can be brought. */
bool bring_is_valid(const Wire__Bring *bring);

/* It is the same for two jobs that bring the very same directories. */
u64 bring_hash(const Wire__Bring *bring);

#endif
