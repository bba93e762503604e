// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/learned.h"

#include "base/program.h"
#include "store/database.h"

static const char put[] = "REPLACE INTO learned (key, data) VALUES (?, ?)";
static const char prune[] = "DELETE FROM learned WHERE serial <= (SELECT serial FROM learned"
			    " ORDER BY serial DESC LIMIT 1 OFFSET ?)";
static const char all[] = "SELECT key, data FROM learned ORDER BY serial";

int learned_put(struct journal *journal, u64 key, const Wire__Learned *learned, struct error *error)
{
	sqlite3_stmt *statement = database_prepare(journal->database, put);
	ProtobufCBinaryData packed = wire_pack(&learned->base);

	sqlite3_bind_int64(statement, 1, (sqlite3_int64)key);
	sqlite3_bind_blob(statement, 2, must(packed.data), (int)packed.len, free);
	return journal_change_once(journal, statement, error);
}

int learned_prune(struct journal *journal, struct error *error)
{
	sqlite3_stmt *statement = database_prepare(journal->database, prune);

	sqlite3_bind_int(statement, 1, LEARNED_KEPT);
	return journal_change_once(journal, statement, error);
}

void learned_each(struct journal *journal,
		  void (*visit)(void *context, u64 key, const Wire__Learned *learned),
		  void *context)
{
	sqlite3_stmt *statement = database_prepare(journal->database, all);

	while (sqlite3_step(statement) == SQLITE_ROW) {
		const void *data = sqlite3_column_blob(statement, 1);
		Wire__Learned *learned =
			wire__learned__unpack(NULL, sqlite3_column_bytes(statement, 1), data);

		if (learned)
			visit(context, sqlite3_column_int64(statement, 0), learned);
		wire__learned__free_unpacked(learned, NULL);
	}
	sqlite3_finalize(statement);
}
