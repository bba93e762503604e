/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The patterns of --output and --error, such as "logs/%x-%j.out". */
#ifndef LOADSHARE_JOB_PATTERN_H
#define LOADSHARE_JOB_PATTERN_H

#include <limits.h>

#include "base/error.h"
#include "wire/wire.h"

/* A job that is no task is its own array, with the index 0. Returns 0 or -EINVAL. */
int pattern_expand(const char *pattern, const Wire__Record *record, char path[PATH_MAX],
		   struct error *why);
int pattern_check(const char *pattern, struct error *why);

#endif
