// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/database.h"

#include <sys/stat.h>

int database_failure(sqlite3 *database, struct error *error)
{
	return error_set(error, EIO, "%s", sqlite3_errmsg(database));
}

int database_create(const char *path, struct error *error)
{
	/* Private, since it holds users' environments. SQLite gives its log the same mode. */
	if (mknod(path, S_IFREG | 0600, 0) && errno != EEXIST)
		return error_set(error, errno, "%m");
	return 0;
}

int database_open(sqlite3 **database, const char *path, int mode, struct error *error)
{
	if (sqlite3_open_v2(path, database, mode | SQLITE_OPEN_NOMUTEX, NULL))
		return database_failure(*database, error);
	/* We are still root, and the last agent could write this file without being root. */
	sqlite3_db_config(*database, SQLITE_DBCONFIG_DEFENSIVE, mode == SQLITE_OPEN_READWRITE,
			  NULL);
	sqlite3_db_config(*database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(*database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	return 0;
}

sqlite3_stmt *database_prepare(sqlite3 *database, const char *text)
{
	sqlite3_stmt *statement = NULL;

	sqlite3_prepare_v2(database, text, -1, &statement, NULL);
	return statement;
}

sqlite3_stmt *database_prepare_numbers(sqlite3 *database, const char *text, const u64 *numbers,
				       int count)
{
	sqlite3_stmt *statement = database_prepare(database, text);

	for (int i = 0; i < count; i++)
		sqlite3_bind_int64(statement, i + 1, (sqlite3_int64)numbers[i]);
	return statement;
}

int database_run(sqlite3 *database, const char *script, struct error *error)
{
	if (sqlite3_exec(database, script, NULL, NULL, NULL))
		return database_failure(database, error);
	return 0;
}

long long database_number(sqlite3 *database, const char *query)
{
	sqlite3_stmt *statement = NULL;
	long long number = 0;

	if (sqlite3_prepare_v2(database, query, -1, &statement, NULL))
		return -1;
	if (sqlite3_step(statement) == SQLITE_ROW)
		number = sqlite3_column_int64(statement, 0);
	return sqlite3_finalize(statement) ? -1 : number;
}
