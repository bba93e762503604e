/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The format of a job's script: a #! line, comments that may hold options, and commands. */
#ifndef LOADSHARE_JOB_SCRIPT_H
#define LOADSHARE_JOB_SCRIPT_H

#include <limits.h>

#include "base/error.h"

#define SCRIPT_SIZE_MAX (1U << 20)

/* @text has @size bytes and then a NUL. Returns 0, or -EINVAL and what is wrong. */
int script_check(const char *text, size_t size, struct error *why);

/* The #! line, as the kernel splits it. */
struct interpreter {
	char path[PATH_MAX];
	/* All the rest of the line, or empty. */
	char argument[PATH_MAX];
};

int script_interpreter(const char *text, struct interpreter *interpreter, struct error *why);

/* Walks through the lines before the first command. Initialise only .next, to the text. */
struct script_header {
	const char *next;
	/* The number of the current line, and what is left of it. */
	u32 line;
	const char *rest;
};

/* Moves to the next line that begins with @marker, such as "#LS". False if there is none. */
bool script_next_directive(struct script_header *header, const char *marker);

/* Takes a word of that line, quoted as for a shell. Returns 1, or 0 at the end, or -EINVAL. */
int script_next_word(struct script_header *header, char word[PATH_MAX], struct error *why);

#endif
