/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A detached job's own stdin, and its files of --output and --error, which bypass its log. */
#ifndef LOADSHARE_SUPERVISOR_REDIRECT_H
#define LOADSHARE_SUPERVISOR_REDIRECT_H

#include "supervisor/logs.h"

/*
 * Changes the descriptors in @logs as @command's options ask. The log gets a line that says where
 * each file is. Call this in the job's directory.
 */
int redirect_streams(struct logs *logs, const Wire__Command *command, const Wire__Record *record,
		     struct error *error);

#endif
