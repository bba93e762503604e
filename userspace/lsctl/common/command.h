/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What every command uses: its description, its command line and its failures. A new command is a
 * file that defines a struct command, and a name and a row in main.c.
 */
#ifndef LOADSHARE_LSCTL_COMMON_COMMAND_H
#define LOADSHARE_LSCTL_COMMON_COMMAND_H

#include <getopt.h>
#include <limits.h>

#include "lib/client/job_options.h"
#include "lsctl/common/output.h"

#define EXIT_USAGE 2
/* lsctl's own failure, in a command that otherwise exits as its job did. As with env(1). */
#define EXIT_OWN_FAILURE 125

struct invocation {
	const struct command *command;
	struct loadshare *handle;
	bool json;
	/* argv[0] is the command's name. */
	int argc;
	char **argv;
	/* The name of the long option that next_option() last returned. */
	const char *option_name;
};

struct command {
	const char *name;
	/* NULL if the command takes no arguments. */
	const char *synopsis;
	const char *summary;
	/* Whole lines, which end with the command's own options. May be NULL. */
	const char *help;
	const char *example;
	int (*run)(struct invocation *invocation);
	/* For run_subcommand(). The list ends in NULL. */
	const struct command *const *subcommands;
	/* The groups of job options that it takes, such as JOB_OPTIONS_COMMON. */
	u32 job_options;
	/* Options end at the first operand: a user's command, which has options of its own. */
	bool takes_command;
	/* It exits with a job's status, so its own failures are EXIT_OWN_FAILURE. */
	bool exits_as_job;
};

/* The values of long options. Every command has --help and --json without listing them. */
enum {
	OPTION_JSON = 256,
	OPTION_JOB,
	OPTION_OWN
};

#define EXPRESSION_HELP                                                                     \
	"E has C's operators over labels, the descriptors of 'lsctl status', name, arch,\n" \
	"role, cpus, gpus, gpu_vendor, gpu_model, gpu_memory, memory, running, disk_rate\n" \
	"and packet_rate.\n\n"

/*
 * Returns the next of the command's @own options (NULL for none) or @letters, or -1 at the end. It
 * handles --help and --json, exits on a mistake, and sets job options on @job.
 */
int next_option(struct invocation *invocation, const char *letters, const struct option *own,
		struct loadshare_job *job);

/* Stores optarg in @value. It is bad usage if the value is empty, or the option is repeated. */
void store_once(const struct invocation *invocation, const char **value);

/* A long option, and the variable that it sets. */
struct bound_option {
	const char *name;
	/* Just one is set: a value as for store_once(), the last value given, or a flag. */
	const char **once, **last;
	bool *flag;
};

/* clang-format off */
#define ONCE(option, variable) { .name = (option), .once = (variable) }
#define LAST(option, variable) { .name = (option), .last = (variable) }
#define FLAG(option, variable) { .name = (option), .flag = (variable) }
/* clang-format on */

/* For a struct loadshare_selection. */
#define SELECTION_OPTIONS(jobs) \
	LAST("user", &(jobs)->user), ONCE("name", &(jobs)->name), ONCE("state", &(jobs)->states)
#define SELECTION_HELP                        \
	"  --user U     only jobs of U\n"     \
	"  --name N     only jobs called N\n" \
	"  --state S    only jobs in these states, such as queued or failed,lost\n"

/* Parses all the options of a command whose own, if any, are a list of ONCE, LAST and FLAG. */
#define parse_options(invocation, job, ...)  \
	parse_bound_options(invocation, job, \
			    (struct bound_option[]){ __VA_ARGS__ __VA_OPT__(, ){} })
void parse_bound_options(struct invocation *invocation, struct loadshare_job *job,
			 const struct bound_option *bound);

/* The words after the options, ending in NULL. Exits unless there are from @least to @most. */
char **operands(struct invocation *invocation, int least, int most);

/* Makes the first operand argv[0], so that the options after it can be parsed. */
void shift_arguments(struct invocation *invocation);

/* Runs the subcommand that the first operand names. */
int run_subcommand(struct invocation *invocation);

_Noreturn void bad_usage(const struct invocation *invocation, const char *format, ...)
	__printf(2, 3);

/* Reports the library's last error, and returns the status to exit with. */
int library_failed(const struct invocation *invocation);

/* The same, but -EINVAL is bad usage: the agent has refused the value of an option. */
int options_failed(const struct invocation *invocation, int err);

/* Reports @err, or prints *@json: as it is for --json, or else with @show. Frees *@json. */
int print_answer(const struct invocation *invocation, int err, char **json,
		 void (*show)(json_t *answer));

/* The same, for a call that leaves a warning or nothing in loadshare_error() when it succeeds. */
int print_with_warning(const struct invocation *invocation, int err, char **json,
		       void (*show)(json_t *answer));

/* The same, for a call that has no answer. With --json it prints {}. */
int print_success(const struct invocation *invocation, int err);

#endif
