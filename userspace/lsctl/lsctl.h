/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What lsctl's commands share. A new command is a file, and a row in main.c. */
#ifndef LOADSHARE_LSCTL_LSCTL_H
#define LOADSHARE_LSCTL_LSCTL_H

#include <getopt.h>
#include <jansson.h>

#include "base/program.h"
#include "lib/loadshare.h"

#define EXIT_USAGE 2
/* As with env(1), when the status is otherwise a job's. */
#define EXIT_OWN_FAILURE 125

struct invocation {
	const struct command *command;
	struct loadshare *handle;
	bool json;
	/* From the command's name on. */
	int argc;
	char **argv;
};

struct command {
	const char *name;
	const char *synopsis;
	const char *summary;
	/* Its options, then an example. */
	const char *help;
	int (*run)(struct invocation *invocation);
	/* It exits as its job did, so its own failures need a status apart. */
	bool runs_job;
};

extern const struct command command_automaton, command_get, command_keygen, command_nodes,
	command_place, command_run, command_set, command_status;

/* Every command's table starts with these. */
enum {
	OPTION_JSON = 256,
	OPTION_JOB,
	OPTION_OWN
};
#define COMMON_OPTIONS                                 \
	{ "help", no_argument, NULL, 'h' },            \
	{                                              \
		"json", no_argument, NULL, OPTION_JSON \
	}

#define JOB_OPTIONS                                                \
	{ "on", required_argument, NULL, OPTION_JOB },             \
		{ "policy", required_argument, NULL, OPTION_JOB }, \
	{                                                          \
		"any-dir", no_argument, NULL, OPTION_JOB           \
	}
#define JOB_OPTIONS_HELP                                                    \
	"  --on NODE   use NODE, however loaded it is\n"                    \
	"  --policy P  place by P: automaton, automaton-classic or local\n" \
	"  --any-dir   accept any node with a directory of this name, shared or not\n"

/*
 * Returns the next of the command's own options, or -1. It deals with the common ones and with
 * mistakes, and sets job options on @job. @options is NULL for a command with none of its own.
 */
int next_option(struct invocation *invocation, const char *letters, const struct option *options,
		struct loadshare_job *job);

/* The words after the options, ending in NULL. Exits unless there are from @least to @most. */
char **operands(struct invocation *invocation, int least, int most);

_Noreturn void bad_usage(const struct invocation *invocation, const char *format, ...)
	__printf(2, 3);

/* Reports the library's last error, and returns the status to exit with. */
int library_failed(const struct invocation *invocation);

/* Takes a library call's result, and prints its @json: as it is for --json, or else by @show. */
int present(const struct invocation *invocation, int err, char *json, void (*show)(json_t *answer));

/* Takes over @value. */
void print_json(FILE *file, json_t *value);

/* A member of @object, fit for a terminal: "-" if it is null. Good for the next few calls. */
const char *text_of(const json_t *object, const char *key);

#endif
