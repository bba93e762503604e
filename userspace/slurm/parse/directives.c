// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/directives.h"

#include "base/program.h"
#include "base/words.h"

#define MARKER "#SBATCH"
#define BLANKS " \t"

/* Unlike in a shell, a backslash works inside any quotes, and a # ends even a word. */
static int split(char *text, char **words, struct error *why)
{
	while (*(text += strspn(text, BLANKS)) && *text != '#') {
		char *end = *words++ = text, quote = 0;

		for (; *text && (quote || !strchr(BLANKS "#", *text)); text++) {
			if (*text == '\\' && !text[1])
				return error_set(why, EINVAL,
						 "a backslash does not continue the line");
			if (*text == '\\')
				*end++ = *++text;
			else if (*text == quote)
				quote = 0;
			else if (!quote && strchr("\"'", *text))
				quote = *text;
			else
				*end++ = *text;
		}
		if (quote)
			return error_set(why, EINVAL, "the quote %c is not closed", quote);
		text += *text && *text != '#';
		*end = '\0';
	}
	return 0;
}

static bool is_ascii(const char *text)
{
	while (*text > 0 && (u8)*text < 0x80)
		text++;
	return !*text;
}

static int parse_line(const char *start, size_t length, struct options *options, struct error *why)
{
	char *text = must(strndup(start, length)), **words = allocate_array(char *, length + 2);
	int rest;

	words[0] = MARKER;
	rest = split(text, words + 1, why) ?:
					     options_parse(options, words, FROM_SCRIPT, false, why);
	if (rest > 0 && words[rest] && has_word("hetjob packjob", words[rest]))
		rest = error_set(why, EINVAL, "%s is not supported by loadshare", words[rest]);
	else if (rest > 0 && words[rest])
		rest = error_set(why, EINVAL, "'%.100s' is not an option%s", words[rest],
				 is_ascii(words[rest]) ? "" :
							 "; it has a character that is not ASCII");
	free(words);
	free(text);
	return min(rest, 0);
}

static bool begins_with(const char *line, const char *marker)
{
	return !strncmp(line, marker, strlen(marker));
}

int directives_parse(const char *script, struct options *options, struct error *why)
{
	const char *foreign = NULL;
	bool has_any = false;
	u32 number = 1;

	for (const char *line = script, *end; *line; line = end + !!*end, number++) {
		end = strchrnul(line, '\n');
		if (!strchr("#\n", line[strspn(line, BLANKS)]))
			break;
		if (begins_with(line, "#PBS") || begins_with(line, "#BSUB"))
			foreign = line[1] == 'P' ? "#PBS" : "#BSUB";
		if (!begins_with(line, MARKER))
			continue;
		has_any = true;
		line += strlen(MARKER);
		if (parse_line(line, end - line, options, why))
			return error_prefix(why, -EINVAL, "line %u: ", number);
	}
	if (foreign && !has_any && !option(options, "ignore-pbs"))
		return error_set(why, EINVAL,
				 "%s lines are not supported by loadshare; write " MARKER
				 " lines, or give --ignore-pbs",
				 foreign);
	return 0;
}
