/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A command's options. Each is written NAME[|ALIAS][/LETTER], and then "=" if it takes a value, "?"
 * if it may, or "+" if it takes a list and may be repeated. Blanks separate them.
 */
#ifndef LOADSHARE_SLURM_PARSE_OPTIONS_H
#define LOADSHARE_SLURM_PARSE_OPTIONS_H

#include <getopt.h>

#include "base/error.h"

#define OPTIONS_MAX 192

struct option_syntax {
	/* Those that change nothing here are ignored. Those that would, and cannot, are refused. */
	const char *supported, *ignored, *refused;
	/* VARIABLE:NAME for each variable that stands for an option. The first that is set counts.
	 */
	const char *variables;
	/* More options, or NULL. */
	const struct option_syntax *more;
};

/* Each overrides those before it. */
enum option_source {
	FROM_NOWHERE,
	FROM_SCRIPT,
	FROM_ENVIRONMENT,
	FROM_COMMAND_LINE
};

struct options {
	const struct option_syntax *syntax;
	struct known_option {
		char name[32], alias[32];
		char letter, argument;
		bool is_refused;
		enum option_source source;
		/* Empty for an option that was given without one. */
		char *value;
	} known[OPTIONS_MAX];
	size_t count;
};

void options_init(struct options *options, const struct option_syntax *syntax);
void options_exit(struct options *options);

/*
 * Takes the options after argv[0], and returns the index of the first operand or -EINVAL. With
 * @reorders options may follow operands.
 */
int options_parse(struct options *options, char **argv, enum option_source source, bool reorders,
		  struct error *why);
/* @prefix replaces a "*" at the start of a variable's name. */
int options_take_variables(struct options *options, const char *prefix, struct error *why);

/* NULL if it was not given, or the command has no such option. */
const char *option(const struct options *options, const char *name);
enum option_source option_source(const struct options *options, const char *name);

/* For --help. */
void options_print(const struct option_syntax *syntax);

#endif
