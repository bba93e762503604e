// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/words.h"

#include <string.h>

#define SEPARATORS " \t,"

bool next_word(const char **list, char word[PATH_MAX])
{
	const char *start = *list + strspn(*list, SEPARATORS);
	size_t length = strcspn(start, SEPARATORS);

	snprintf(word, PATH_MAX, "%.*s", (int)length, start);
	*list = start + length;
	return length;
}
