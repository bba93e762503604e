/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Helpers that print, or abort when memory runs out. The library must not use them. */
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

/* Returns @array, of @count items, with room for one more. It must be NULL or from here. */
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

void set_variable(const char *name, const char *format, ...) __printf(2, 3);

/* A copy without control characters, cut with "..." at @most bytes. The caller frees it. */
char *printable_copy(const char *text, size_t most);

/* Stops malloc from returning pages that a busy stream would fault in again at once. */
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
