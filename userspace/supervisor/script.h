/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The copy of a job's script on its node. It is an ordinary file, since interpreters and the
 * script's children open it by its path. It is given to its interpreter and is not executed, so a
 * noexec mount will do. Its directory is private, since Python imports modules from there.
 */
#ifndef LOADSHARE_SUPERVISOR_SCRIPT_H
#define LOADSHARE_SUPERVISOR_SCRIPT_H

#include "base/error.h"
#include "wire/wire.h"

struct script_copy {
	/* Both are NULL if there is no copy. */
	char *directory, *path;
};

/* Writes the script, and makes @command run it. @command's arguments must be from malloc(). */
int script_copy_create(struct script_copy *copy, Wire__Command *command, struct error *error);
void script_copy_remove(struct script_copy *copy);

#endif
