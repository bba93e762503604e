// SPDX-License-Identifier: GPL-2.0-or-later
/* Colour for the words that say how something is, on a terminal whose user has not declined it. */
#include <string.h>
#include <unistd.h>

#include "base/words.h"
#include "lsctl/lsctl.h"

static const struct {
	const char *words;
	int code;
} colours[] = {
	{ "down failed lost problem", 31 },
	{ "up underloaded running ok", 32 },
	{ "draining overloaded queued killed skipped", 33 },
};

bool wants_colour(void)
{
	return is_capable_terminal(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "");
}

const char *painted(const char *word, int width)
{
	static char texts[4][64];
	static unsigned int turn;
	static int in_colour = -1;
	char *text = texts[turn++ % ARRAY_SIZE(texts)];

	in_colour = in_colour < 0 ? wants_colour() : in_colour;
	snprintf(text, sizeof(texts[0]), "%-*s", width, word);
	for (size_t i = 0; in_colour && i < ARRAY_SIZE(colours); i++)
		if (has_word(colours[i].words, word))
			snprintf(text, sizeof(texts[0]), "\033[%dm%-*s\033[m", colours[i].code,
				 width, word);
	return text;
}
