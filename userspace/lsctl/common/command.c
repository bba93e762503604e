// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/command.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>

#include "base/spelling.h"

#define OPTIONS_MAX 64

void bad_usage(const struct invocation *invocation, const char *format, ...)
{
	const struct command *command = invocation->command;
	char text[TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	say("%s%s 'lsctl %s%s--help'", text, strstr(text, "did you mean") ? " See" : "; see",
	    command ? command->name : "", command ? " " : "");
	exit(command && command->exits_as_job ? EXIT_OWN_FAILURE : EXIT_USAGE);
}

static _Noreturn void show_help(const struct command *command)
{
	printf("Usage: lsctl %s [--json]%s%s\n\n%s.\n", command->name, command->synopsis ? " " : "",
	       command->synopsis ?: "", command->summary);
	if (command->help || command->job_options)
		printf("\n%s", command->help ?: "");
	for (u32 group = 1; group <= command->job_options; group <<= 1)
		for (const struct job_option *row = job_options; row->name; row++)
			if (row->group & group & command->job_options)
				fputs(row->help, stdout);
	printf("\nExample:\n  %s\n", command->example);
	exit(EXIT_SUCCESS);
}

/* getopt takes any unique prefix, which an option added later could make ambiguous. */
static bool is_spelled_out(const struct invocation *invocation, const struct option *option)
{
	const char *word = invocation->argv[optind - 1];

	if (optarg == word)
		word = invocation->argv[optind - 2];
	return strcspn(word + 2, "=") == strlen(option->name);
}

static _Noreturn void unknown_option(const struct invocation *invocation, const char *word,
				     const struct option *options)
{
	char typed[SPELLING_MAX + 1], candidate[SPELLING_MAX + 1];
	struct spelling spelling = { .word = typed };

	format_into(typed, "%.*s", (int)strcspn(word, "="), word);
	for (; options->name; options++) {
		format_into(candidate, "--%s", options->name);
		if (!strcmp(candidate, typed))
			bad_usage(invocation, "%s takes no value", typed);
		spelling_try(&spelling, candidate);
	}
	bad_usage(invocation, "unknown option %s%s", word, spelling.hint);
}

static struct option long_option(const char *name, bool has_value, int id)
{
	return (struct option){ name, has_value ? required_argument : no_argument, NULL, id };
}

/* Fills @all with --help and --json, the command's job options, and @own. */
static void list_options(const struct command *command, const struct option *own,
			 struct option all[OPTIONS_MAX])
{
	size_t count = 0;

	all[count++] = long_option("help", false, 'h');
	all[count++] = long_option("json", false, OPTION_JSON);
	for (const struct job_option *row = job_options; command && row->name; row++)
		if (row->group & command->job_options)
			all[count++] = long_option(row->name, row->set, OPTION_JOB);
	for (; own && own->name; own++) {
		assert(count < OPTIONS_MAX - 1);
		all[count++] = *own;
	}
}

int next_option(struct invocation *invocation, const char *letters, const struct option *own,
		struct loadshare_job *job)
{
	struct option options[OPTIONS_MAX] = {};
	char all_letters[16];

	format_into(all_letters, "%s:h%s",
		    !invocation->command || invocation->command->takes_command ? "+" : "", letters);
	list_options(invocation->command, own, options);
	for (;;) {
		int index = -1;
		int option = getopt_long(invocation->argc, invocation->argv, all_letters, options,
					 &index);
		const char *word = invocation->argv[optind - 1];

		if (option == ':')
			bad_usage(invocation, "%s needs a value", word);
		if (option == '?' && optopt > 0 && optopt < OPTION_JSON)
			bad_usage(invocation, "unknown option -%c", optopt);
		if (option == '?')
			unknown_option(invocation, word, options);
		if (index >= 0 && !is_spelled_out(invocation, &options[index]))
			bad_usage(invocation, "write --%s in full", options[index].name);

		invocation->option_name = index >= 0 ? options[index].name : NULL;
		if (option == 'h' && invocation->command)
			show_help(invocation->command);
		else if (option == OPTION_JSON)
			invocation->json = true;
		else if (option != OPTION_JOB)
			return option;
		else if (loadshare_job_set(job, options[index].name, optarg))
			bad_usage(invocation, "%s", loadshare_error(invocation->handle));
	}
}

void store_once(const struct invocation *invocation, const char **value)
{
	if (*value || !*optarg)
		bad_usage(invocation, "give --%s once, with a value", invocation->option_name);
	*value = optarg;
}

void parse_bound_options(struct invocation *invocation, struct loadshare_job *job,
			 const struct bound_option *bound)
{
	struct option own[OPTIONS_MAX] = {};
	int option;

	for (int i = 0; bound[i].name; i++)
		own[i] = long_option(bound[i].name, !bound[i].flag, OPTION_OWN + i);
	while ((option = next_option(invocation, "", own, job)) != -1) {
		const struct bound_option *given = &bound[option - OPTION_OWN];

		if (given->once)
			store_once(invocation, given->once);
		else if (given->last)
			*given->last = optarg;
		else
			*given->flag = true;
	}
}

char **operands(struct invocation *invocation, int least, int most)
{
	const struct command *command = invocation->command;
	int count = invocation->argc - optind;

	if (count < least)
		bad_usage(invocation, "expected 'lsctl %s %s'", command->name, command->synopsis);
	if (count > most)
		bad_usage(invocation, "unexpected '%s'", invocation->argv[optind + most]);
	return invocation->argv + optind;
}

void shift_arguments(struct invocation *invocation)
{
	invocation->argc -= optind;
	invocation->argv += optind;
	optind = 0;
}

int run_subcommand(struct invocation *invocation)
{
	const struct command *const *each = invocation->command->subcommands;
	struct spelling spelling = {};

	parse_options(invocation, NULL);
	spelling.word = operands(invocation, 1, INT_MAX)[0];
	for (; *each; each++) {
		const char *name = strchr((*each)->name, ' ') + 1;

		if (!strcmp(name, spelling.word)) {
			invocation->command = *each;
			shift_arguments(invocation);
			return invocation->command->run(invocation);
		}
		spelling_try(&spelling, name);
	}
	bad_usage(invocation, "unknown command '%s %s'%s", invocation->command->name, spelling.word,
		  spelling.hint);
}

int library_failed(const struct invocation *invocation)
{
	say("%s", loadshare_error(invocation->handle));
	return invocation->command->exits_as_job ? EXIT_OWN_FAILURE : EXIT_FAILURE;
}

int options_failed(const struct invocation *invocation, int err)
{
	int status = library_failed(invocation);

	return err == -EINVAL ? EXIT_USAGE : status;
}

/* Text and JSON both come from the agent's one answer, so they cannot disagree. */
int print_answer(const struct invocation *invocation, int err, char **json,
		 void (*show)(json_t *answer))
{
	json_t *answer;

	if (err)
		return library_failed(invocation);
	if (invocation->json) {
		print_json_text(stdout, *json);
	} else if (show) {
		answer = must(json_loads(*json, 0, NULL));
		show(answer);
		json_decref(answer);
	}
	free(*json);
	return EXIT_SUCCESS;
}

int print_with_warning(const struct invocation *invocation, int err, char **json,
		       void (*show)(json_t *answer))
{
	if (!err && *loadshare_error(invocation->handle))
		say("%s", loadshare_error(invocation->handle));
	return print_answer(invocation, err, json, show);
}

int print_success(const struct invocation *invocation, int err)
{
	if (!err && invocation->json)
		puts("{}");
	return err ? library_failed(invocation) : EXIT_SUCCESS;
}
