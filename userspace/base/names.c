// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/names.h"

#include <uthash.h>

#include "base/program.h"

struct name {
	u32 number;
	UT_hash_handle hh;
};

u32 names_find(const struct names *names, const char *text)
{
	struct name *name;

	HASH_FIND_STR(names->index, text, name);
	return name ? name->number : NO_NAME;
}

u32 names_add(struct names *names, const char *text)
{
	u32 number = names_find(names, text);
	struct name *name;

	if (number != NO_NAME)
		return number;
	name = allocate(struct name);
	name->number = names->count++;
	names->texts = grow_array(names->texts, name->number, sizeof(char *));
	names->texts[name->number] = must(strdup(text));
	HASH_ADD_KEYPTR(hh, names->index, names->texts[name->number], strlen(text), name);
	return name->number;
}

void names_exit(struct names *names)
{
	free_hash_table(names->index);
	for (u32 number = 0; number < names->count; number++)
		free(names->texts[number]);
	free(names->texts);
}
