// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/program.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/error.h"

void say(const char *format, ...)
{
	va_list arguments;
	char line[2048];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	make_printable(line);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

void *must(void *allocation)
{
	if (!allocation) {
		say("out of memory");
		abort();
	}
	return allocation;
}

/* The array doubles whenever the count is a power of two, so its capacity is not stored. */
void *grow_array(void *array, size_t count, size_t item_size)
{
	return must(count & (count - 1) ? array : reallocarray(array, 2 * count ?: 1, item_size));
}

char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must(text);
}

void set_variable(const char *name, const char *format, ...)
{
	va_list arguments;
	char *value;

	va_start(arguments, format);
	if (vasprintf(&value, format, arguments) < 0 || setenv(name, value, 1))
		must(NULL);
	va_end(arguments);
	free(value);
}

char *printable_copy(const char *text, size_t most)
{
	size_t length = strnlen(text, most);
	char *copy;

	/* A UTF-8 character is not cut in two. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	copy = format_text("%.*s%s", (int)length, text, text[length] ? "..." : "");
	make_printable(copy);
	return copy;
}

void keep_freed_memory(void)
{
	mallopt(M_TRIM_THRESHOLD, 8 << 20);
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
}

bool is_capable_terminal(int fd)
{
	return isatty(fd) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

u64 random_u64(void)
{
	u64 value;

	arc4random_buf(&value, sizeof(value));
	return value;
}

void occupy_standard_descriptors(void)
{
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) != fd)
			abort();
}
