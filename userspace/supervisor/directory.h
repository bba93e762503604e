/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enters a job's directory, and checks that it is the one that the caller is in. */
#ifndef LOADSHARE_SUPERVISOR_DIRECTORY_H
#define LOADSHARE_SUPERVISOR_DIRECTORY_H

#include "base/error.h"
#include "wire/wire.h"

#define MOUNT_TIMEOUT_S 10

/*
 * Moves this process to the command's directory, and corrects the command's $PWD. With @verify,
 * another directory of the same path will not do. If it succeeds, @warning is empty or has a line
 * for the job's stderr.
 */
int directory_enter(Wire__Command *command, bool verify, char warning[TEXT_SIZE],
		    struct error *error);

/* Whether this node has @directory from the same network mount as its origin. */
bool directory_is_here(const Wire__BroughtDirectory *directory);

#endif
