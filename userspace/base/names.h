/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Names, each with a number. */
#ifndef LOADSHARE_BASE_NAMES_H
#define LOADSHARE_BASE_NAMES_H

#include "base/base.h"

#define NO_NAME (~0U)

/* Numbered in order of coming. All zeros is an empty list. */
struct names {
	char **texts;
	u32 count;
	struct name *index;
};

/* Both return its number. Finding may give NO_NAME. */
u32 names_add(struct names *names, const char *text);
u32 names_find(const struct names *names, const char *text);
void names_exit(struct names *names);

#endif
