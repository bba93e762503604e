// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/variables.h"

#include "base/program.h"
#include "job/id.h"

struct variables {
	char **list;
	size_t count;
};

static void add(struct variables *variables, char *variable)
{
	variables->list = grow_array(variables->list, variables->count, sizeof(char *));
	variables->list[variables->count++] = variable;
}

static void add_identity(struct variables *variables, const struct command *command)
{
	const Wire__Record *record = &command->record;

	add(variables, format_text("LOADSHARE_NODE=%s", command->info->node));
	add(variables, format_text("LOADSHARE_JOB=%s", record_id(record)));
	if (spec_is_task(record->spec)) {
		add(variables, format_text("LOADSHARE_ARRAY_JOB=%llu", task_array(record->job)));
		add(variables, format_text("LOADSHARE_ARRAY_INDEX=%u", task_index(record->job)));
	}
	if (record->spec && record->spec->restarts)
		add(variables, format_text("LOADSHARE_RESTARTS=%u", record->spec->restarts));
	else
		add(variables, format_text("LOADSHARE_RESTARTS"));
	if (record->spec && record->spec->parallel && record->spec->is_gangless)
		add(variables, format_text("LOADSHARE_HOSTS=%s", record->spec->parallel->hosts));
}

static void add_grant(struct variables *variables, const struct command *command)
{
	const Wire__Grant *grant = command->grant;

	add(variables, format_text("LOADSHARE_CPUS=%u", grant->resources->cpus ?: 1));
	for (size_t i = 0; i < grant->n_gpu_variables; i++)
		add(variables, must(strdup(grant->gpu_variables[i])));
}

char **variables_list(const struct command *command, const Wire__Command *description,
		      const Wire__Command *extra)
{
	struct variables variables = {};

	/* A step has its parent's. */
	if (command_is_step(command))
		return allocate(char *);
	add_identity(&variables, command);
	if (description->spawned || (command->record.spec && command->record.spec->parallel))
		add(&variables, format_text(SOCKET_VARIABLE "=%s", command->info->socket));
	for (size_t i = 0; i < command->hostfiles.count; i++)
		add(&variables, must(strdup(command->hostfiles.variables[i])));
	for (size_t i = 0; extra && i < min(extra->n_environment, PILOT_VARIABLES_MAX + 0UL); i++)
		add(&variables, must(strdup(extra->environment[i])));
	add_grant(&variables, command);
	add(&variables, NULL);
	return variables.list;
}

void variables_free(char **list)
{
	for (char **variable = list; *variable; variable++)
		free(*variable);
	free(list);
}
