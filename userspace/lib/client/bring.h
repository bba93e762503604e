/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses the directories that a job brings, or would bring if its origin has jobs.bring. */
#ifndef LOADSHARE_LIB_CLIENT_BRING_H
#define LOADSHARE_LIB_CLIENT_BRING_H

#include "job/bring.h"
#include "lib/client/directory.h"

/* Adds the directory of a --bring-dir to @bring. */
int bring_add(Wire__Bring *bring, const char *path, struct error *error);

/*
 * Puts first in @bring the home directory if @directory is in it, and otherwise @directory. If the
 * user has not asked, and that cannot be brought, the list stays empty.
 */
int bring_choose(Wire__Bring *bring, const struct caller_directory *directory, struct error *error);

void bring_exit(Wire__Bring *bring);

#endif
