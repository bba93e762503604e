/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The variables that tell a job what it is, where it runs and what it was given. */
#ifndef LOADSHARE_SUPERVISOR_VARIABLES_H
#define LOADSHARE_SUPERVISOR_VARIABLES_H

#include "supervisor/command.h"

/*
 * Returns a list for process_options.variables, to be freed with variables_free(). @extra has more
 * variables, or is NULL.
 */
char **variables_list(const struct command *command, const Wire__Command *description,
		      const Wire__Command *extra);
void variables_free(char **list);

#endif
