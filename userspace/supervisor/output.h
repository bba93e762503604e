/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of --output and --error. A detached job writes to them itself, and not to its log. */
#ifndef LOADSHARE_SUPERVISOR_OUTPUT_H
#define LOADSHARE_SUPERVISOR_OUTPUT_H

#include "supervisor/logs.h"

/*
 * Opens the files that @command names, if any, and puts them in the place of the pipes of @logs.
 * The log gets a line that says where they are. Call this in the job's directory.
 */
int output_redirect(struct logs *logs, const Wire__Command *command, const Wire__Record *record,
		    struct error *error);

#endif
