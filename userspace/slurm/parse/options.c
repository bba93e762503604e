// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/options.h"

#include <assert.h>

#include "base/program.h"
#include "base/words.h"

/* getopt_long() returns this plus an option's index. */
#define FIRST_CODE 256
#define HELP_COLUMNS 80

static struct known_option parse_syntax(const char *word)
{
	const char *alias = strchr(word, '|'), *letter = strchr(word, '/');
	struct known_option known = { .letter = *(letter ? letter + 1 : ""),
				      .argument = word[strcspn(word, "=?+")] };

	format_into(known.name, "%.*s", (int)strcspn(word, "|/=?+"), word);
	if (alias)
		format_into(known.alias, "%.*s", (int)strcspn(alias + 1, "/=?+"), alias + 1);
	return known;
}

static void add_options(struct options *options, const char *list, bool are_refused)
{
	char word[PATH_MAX];

	while (list && next_word(&list, word)) {
		assert(options->count < OPTIONS_MAX);
		options->known[options->count] = parse_syntax(word);
		options->known[options->count++].is_refused = are_refused;
	}
}

void options_init(struct options *options, const struct option_syntax *syntax)
{
	options->syntax = syntax;
	options->count = 0;
	add_options(options, "help|usage version/V", false);
	for (; syntax; syntax = syntax->more) {
		add_options(options, syntax->supported, false);
		add_options(options, syntax->ignored, false);
		add_options(options, syntax->refused, true);
	}
}

void options_exit(struct options *options)
{
	while (options->count)
		free(options->known[--options->count].value);
}

static struct known_option *find(const struct options *options, const char *name)
{
	for (size_t i = 0; i < options->count; i++)
		if (!strcmp(options->known[i].name, name))
			return (struct known_option *)&options->known[i];
	return NULL;
}

static int set(struct known_option *known, const char *value, enum option_source source,
	       struct error *why)
{
	char *old = known->value;

	if (known->is_refused)
		return error_set(why, EINVAL, "--%s is not supported by loadshare", known->name);
	if (source < known->source)
		return 0;
	if (known->argument == '+' && source == known->source)
		known->value = format_text("%s,%s", old, value);
	else
		known->value = must(strdup(value));
	known->source = source;
	free(old);
	return 0;
}

static void describe_for_getopt(const struct options *options, struct option *names, char *letters)
{
	for (size_t i = 0; i < options->count; i++) {
		const struct known_option *known = &options->known[i];
		int argument = known->argument == '?' ? optional_argument : !!known->argument;

		*names++ = (struct option){ known->name, argument, NULL, FIRST_CODE + (int)i };
		if (*known->alias)
			*names++ = (struct option){ known->alias, argument, NULL,
						    FIRST_CODE + (int)i };
		if (known->letter)
			letters += sprintf(letters, "%c%.*s", known->letter, argument, "::");
	}
	*names = (struct option){};
}

static struct known_option *find_code(struct options *options, int code)
{
	for (size_t i = 0; i < options->count; i++)
		if (code == FIRST_CODE + (int)i || (code && code == options->known[i].letter))
			return &options->known[i];
	return NULL;
}

static int explain(struct options *options, int code, const char *word, struct error *why)
{
	const struct known_option *known = find_code(options, optopt);

	if (known)
		return error_set(why, EINVAL, "--%s %s value", known->name,
				 code == ':' ? "needs a" : "takes no");
	if (optopt)
		return error_set(why, EINVAL, "there is no option -%c", optopt);
	return error_set(why, EINVAL, "there is no option %.100s, or it is short for several",
			 word);
}

int options_parse(struct options *options, char **argv, enum option_source source, bool reorders,
		  struct error *why)
{
	struct option names[2 * OPTIONS_MAX + 1];
	char letters[3 * OPTIONS_MAX + 3];
	int argc = 0, code;

	while (argv[argc])
		argc++;
	describe_for_getopt(options, names, stpcpy(letters, reorders ? ":" : "+:"));
	optind = 0;
	while ((code = getopt_long(argc, argv, letters, names, NULL)) != -1) {
		struct known_option *known = find_code(options, code);

		if (!known)
			return explain(options, code, argv[optind - 1], why);
		if (set(known, optarg ?: "", source, why))
			return -EINVAL;
	}
	return optind;
}

int options_take_variables(struct options *options, const char *prefix, struct error *why)
{
	char word[PATH_MAX], variable[64];

	for (const struct option_syntax *syntax = options->syntax; syntax; syntax = syntax->more)
		for (const char *list = syntax->variables ?: ""; next_word(&list, word);) {
			struct known_option *known = find(options, strchr(word, ':') + 1);
			const char *value;

			*strchr(word, ':') = '\0';
			format_into(variable, "%s%s", *word == '*' ? prefix : "",
				    word + (*word == '*'));
			value = getenv(variable);
			if (!value || known->source == FROM_ENVIRONMENT ||
			    (!known->argument && has_word("0 no", value)))
				continue;
			if (set(known, value, FROM_ENVIRONMENT, why))
				return error_prefix(why, -EINVAL, "%s is set, and ", variable);
		}
	return 0;
}

const char *option(const struct options *options, const char *name)
{
	const struct known_option *known = find(options, name);

	return known ? known->value : NULL;
}

enum option_source option_source(const struct options *options, const char *name)
{
	const struct known_option *known = find(options, name);

	return known ? known->source : FROM_NOWHERE;
}

static void print_list(const char *title, const struct option_syntax *syntax, size_t offset)
{
	char word[PATH_MAX], text[64];
	int column = 0;

	for (; syntax; syntax = syntax->more)
		for (const char *list = *(const char *const *)((const char *)syntax + offset) ?: "";
		     next_word(&list, word);) {
			struct known_option known = parse_syntax(word);

			format_into(text, " --%s%s", known.name,
				    known.argument == '?' ? "[=]" :
				    known.argument	  ? "=" :
							    "");
			if (known.letter)
				append_into(text, "/-%c", known.letter);
			if (!column)
				printf("\n%s:", title);
			if (!column || column + strlen(text) > HELP_COLUMNS)
				column = printf("\n ");
			column += printf("%s", text);
		}
	if (column)
		putchar('\n');
}

void options_print(const struct option_syntax *syntax)
{
	print_list("Supported", syntax, offsetof(struct option_syntax, supported));
	print_list("Ignored", syntax, offsetof(struct option_syntax, ignored));
	print_list("Refused", syntax, offsetof(struct option_syntax, refused));
}
