// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/script.h"

#include <ctype.h>

#include "base/lines.h"

#define BLANKS " \t"

static bool begins_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static u32 line_of(const char *text, const char *place)
{
	u32 line = 1;

	while (text < place)
		line += *text++ == '\n';
	return line;
}

int script_check(const char *text, size_t size, struct error *why)
{
	const char *windows = memchr(text, '\r', strcspn(text, "\n")) ?: strstr(text, "\r\n");
	struct interpreter interpreter;

	if (!size)
		return error_set(why, EINVAL, "it is empty");
	if (begins_with(text, BYTE_ORDER_MARK) || begins_with(text, "\xff\xfe") ||
	    begins_with(text, "\xfe\xff"))
		return error_set(why, EINVAL,
				 "it begins with a byte-order mark; save it as UTF-8 without one");
	if (strlen(text) != size)
		return error_set(why, EINVAL, "it is not text: line %u has a NUL byte",
				 line_of(text, strchr(text, '\0')));
	if (size > SCRIPT_SIZE_MAX)
		return error_set(why, EINVAL, "it is larger than %u MiB; keep data in another file",
				 SCRIPT_SIZE_MAX >> 20);
	if (windows)
		return error_set(
			why, EINVAL,
			"line %u ends in a carriage return, as with Windows' CRLF; save it with Unix line ends",
			line_of(text, windows));
	return script_interpreter(text, &interpreter, why);
}

int script_interpreter(const char *text, struct interpreter *interpreter, struct error *why)
{
	const char *end = strchrnul(text, '\n');
	int length;

	if (!begins_with(text, "#!"))
		return error_set(why, EINVAL, "its first line must begin with #!, as in #!/bin/sh");
	if (end - text >= PATH_MAX)
		return error_set(why, EINVAL, "its #! line is too long");
	text += 2 + strspn(text + 2, BLANKS);
	length = (int)strcspn(text, BLANKS "\n");
	if (!length)
		return error_set(why, EINVAL, "its #! line names no interpreter");
	format_into(interpreter->path, "%.*s", length, text);

	text += length + strspn(text + length, BLANKS);
	while (end > text && strchr(BLANKS, end[-1]))
		end--;
	format_into(interpreter->argument, "%.*s", (int)(end - text), text);
	return 0;
}

bool script_next_directive(struct script_header *header, const char *marker)
{
	for (;;) {
		const char *line = header->next + strspn(header->next, BLANKS);
		const char *end = strchrnul(line, '\n');

		if (*line != '#' && *line != '\n')
			return false;
		header->next = end + !!*end;
		header->line++;
		if (begins_with(line, marker) && !isalnum((u8)line[strlen(marker)])) {
			header->rest = line + strlen(marker);
			return true;
		}
	}
}

static bool ends_line(char byte)
{
	return !byte || byte == '\n';
}

static bool is_escape(const char *text, int quote)
{
	return *text == '\\' && (!quote || (quote == '"' && strchr("\"\\$`", text[1])));
}

int script_next_word(struct script_header *header, char word[PATH_MAX], struct error *why)
{
	const char *text = header->rest + strspn(header->rest, BLANKS);
	size_t length = 0;
	int quote = 0;

	if (ends_line(*text) || *text == '#')
		return 0;
	for (; !ends_line(*text) && (quote || !strchr(BLANKS, *text)); text++) {
		if (quote ? *text == quote : *text == '"' || *text == '\'') {
			quote = quote ? 0 : (u8)*text;
			continue;
		}
		if (is_escape(text, quote) && ends_line(*++text))
			return error_set(why, EINVAL, "a backslash does not continue the line");
		if (length == PATH_MAX - 1)
			return error_set(why, EINVAL, "a word has at most %d bytes", PATH_MAX - 1);
		word[length++] = *text;
	}
	if (quote)
		return error_set(why, EINVAL, "the quote %c is not closed", quote);
	word[length] = '\0';
	header->rest = text;
	return 1;
}
