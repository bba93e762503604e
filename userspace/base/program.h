/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a program may do and the library may not: print, and give up when memory runs out. */
#ifndef LOADSHARE_BASE_PROGRAM_H
#define LOADSHARE_BASE_PROGRAM_H

#include <stdlib.h>

#include "base/base.h"

/* One line on stderr, after the program's name. */
void say(const char *format, ...) __printf(1, 2);

/* Returns @allocation, or aborts if it is NULL. */
void *must(void *allocation) __attribute__((returns_nonnull));

#define allocate(type) allocate_array(type, 1)
#define allocate_array(type, count) ((type *)must(calloc((count) ?: 1, sizeof(type))))

/* Returns @array, of @count items, with room for one more. Only this may ever have allocated it. */
void *grow_array(void *array, size_t count, size_t item_size) __attribute__((returns_nonnull));

/* Empties a uthash table whose handle is called hh, and frees each item. */
#define free_hash_table(table)                        \
	do {                                          \
		typeof(table) freed = (table), after; \
                                                      \
		HASH_CLEAR(hh, table);                \
		for (; freed; freed = after) {        \
			after = freed->hh.next;       \
			free(freed);                  \
		}                                     \
	} while (0)

/* The caller frees it. */
char *format_text(const char *format, ...) __printf(1, 2);

/* Fit for a terminal, and cut with dots beyond @most bytes. The caller frees it. */
char *printable_copy(const char *text, size_t most);

/* Streams free and allocate all the time, and malloc would fault in the same pages each time. */
void keep_freed_memory(void);

/* Whether @fd is a terminal, and one whose cursor can be moved. */
bool is_capable_terminal(int fd);

u64 random_u64(void);

/*
 * Opens /dev/null for any of stdin, stdout and stderr that is closed, so that no socket can take
 * its place. It is close-on-exec, so children find it closed still.
 */
void occupy_standard_descriptors(void);

#endif
