/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every connection to the journal's SQLite database needs. */
#ifndef LOADSHARE_STORE_DATABASE_H
#define LOADSHARE_STORE_DATABASE_H

#include <sqlite3.h>

#include "base/error.h"

#define JOURNAL_FILE "journal.db"
/* How many entries and kills have been written. It shows whether a journal is out of date. */
#define SELECT_WRITES "SELECT value FROM facts WHERE name = 'writes'"

/* Makes an empty file, unless @path exists. */
int database_create(const char *path, struct error *error);
/* @mode is SQLITE_OPEN_READONLY or _READWRITE. Close *@database even after a failure. */
int database_open(sqlite3 **database, const char *path, int mode, struct error *error);

/* Returns NULL after a failure, which sqlite3_step() then reports. */
sqlite3_stmt *database_prepare(sqlite3 *database, const char *text);
/* The same, with numbers as its first parameters. */
#define database_with_numbers(database, text, ...)                       \
	database_prepare_numbers(database, text, (u64[]){ __VA_ARGS__ }, \
				 sizeof((u64[]){ __VA_ARGS__ }) / sizeof(u64))
sqlite3_stmt *database_prepare_numbers(sqlite3 *database, const char *text, const u64 *numbers,
				       int count);
int database_run(sqlite3 *database, const char *script, struct error *error);
/* The first value that @query gives: zero if there is none, and negative after a failure. */
long long database_number(sqlite3 *database, const char *query);
/* Returns -EIO, with SQLite's words for its latest failure. */
int database_failure(sqlite3 *database, struct error *error);

#endif
