// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/parallel.h"

#include <unistd.h>

#include "base/program.h"
#include "base/units.h"

#define ADDED_MAX 12

void parallel_wrap(Wire__Command *command, const Wire__Parallel *parallel)
{
	char **arguments = allocate_array(char *, ADDED_MAX + command->n_arguments),
	     **end = arguments;
	char size[UNITS_TEXT_SIZE];

	*end++ = format_text("%s", access(parallel->launcher, X_OK) ? "lsctl" : parallel->launcher);
	*end++ = format_text("gang");
	*end++ = format_text("alloc");
	*end++ = format_text("--ranks=%u", parallel->ranks);
	*end++ = format_text("--cpus=%u", parallel->cpus);
	*end++ = format_text("--queued-on=%s", parallel->hosts);
	if (parallel->memory)
		*end++ = format_text("--mem=%s", show_size(parallel->memory, size));
	if (parallel->share)
		*end++ = format_text("--share=%u", parallel->share);
	if (parallel->priority)
		*end++ = format_text("--priority=%u", parallel->priority);
	if (parallel->exclusive)
		*end++ = format_text("--exclusive");
	*end++ = format_text("--");
	end = mempcpy(end, command->arguments, command->n_arguments * sizeof(*end));
	free(command->arguments);
	command->arguments = arguments;
	command->n_arguments = end - arguments;
}
