// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/tasks.h"

#include <sqlite3.h>

#include "job/id.h"
#include "store/database.h"

static const char list[] = "SELECT id, state, status FROM tasks WHERE id BETWEEN ? AND ?";
static const char put[] = "REPLACE INTO tasks VALUES (?, ?, ?)";
static const char release[] = "DELETE FROM tasks WHERE id BETWEEN ? AND ? AND state = ?";
static const char put_counts[] =
	"UPDATE jobs SET tasks_done = ?, tasks_failed = ?, tasks_killed = ?, tasks_lost = ?,"
	" cpu_us = ?, peak_memory = ? WHERE serial = ?";

static int list_rows(struct journal *journal, u64 first, u64 last, task_row_fn *visit,
		     void *context, struct error *error)
{
	sqlite3_stmt *rows = database_with_numbers(journal->database, list, first, last);
	int result;

	do
		result = sqlite3_step(rows);
	while (result == SQLITE_ROW &&
	       visit(context, &(struct task_row){ .id = sqlite3_column_int64(rows, 0),
						  .state = sqlite3_column_int(rows, 1),
						  .status = sqlite3_column_int(rows, 2) }));
	result = result == SQLITE_ROW || result == SQLITE_DONE ? 0 :
								 journal_failure(journal, error);
	sqlite3_finalize(rows);
	return result;
}

int tasks_each(struct journal *journal, u64 from, task_row_fn *visit, void *context,
	       struct error *error)
{
	return list_rows(journal, from, task_id(task_array(from), TASK_INDEX_MAX), visit, context,
			 error);
}

static bool copy_row(void *copy, const struct task_row *row)
{
	*(struct task_row *)copy = *row;
	return false;
}

int tasks_find(struct journal *journal, u64 id, struct task_row *row, struct error *error)
{
	row->id = 0;
	return list_rows(journal, id, id, copy_row, row, error) ?: row->id == id;
}

int tasks_put(struct journal *journal, const struct task_row *row, struct error *error)
{
	return journal_change_once(journal,
				   database_with_numbers(journal->database, put, row->id,
							 row->state, row->status),
				   error);
}

int tasks_put_all(struct journal *journal, u64 array, const int32_t *numbers, size_t count,
		  struct error *error)
{
	sqlite3_stmt *statement = database_prepare(journal->database, put);
	int err = 0;

	for (size_t i = 0; !err && i + TASK_NUMBERS <= count; i += TASK_NUMBERS) {
		sqlite3_bind_int64(statement, 1,
				   (sqlite3_int64)task_id(array, task_index(numbers[i])));
		sqlite3_bind_int(statement, 2, numbers[i + 1]);
		sqlite3_bind_int(statement, 3, numbers[i + 2]);
		err = journal_change(journal, statement, error);
	}
	sqlite3_finalize(statement);
	return err;
}

int tasks_release(struct journal *journal, u64 first, u64 last, struct error *error)
{
	return journal_change_once(
		journal, database_with_numbers(journal->database, release, first, last, TASK_HELD),
		error);
}

int tasks_put_counts(struct journal *journal, const struct journal_entry *entry,
		     struct error *error)
{
	const Wire__Record *record = &entry->record;

	return journal_change_once(journal,
				   database_with_numbers(journal->database, put_counts,
							 record->tasks_done, record->tasks_failed,
							 record->tasks_killed, record->tasks_lost,
							 record->cpu_us, record->peak_memory,
							 entry->serial),
				   error);
}
