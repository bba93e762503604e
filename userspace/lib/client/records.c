// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/records.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "base/words.h"

int parse_job_id(struct loadshare *handle, const char *text, uint64_t *id)
{
	*id = job_id_parse(text);
	if (*id)
		return 0;
	return error_set(
		&handle->error, EINVAL,
		"'%s' is not a job's id, such as 4821310 or 4821310_7; 'lsctl jobs' lists them",
		text);
}

static int add_record(struct records *records, const Wire__Record *record)
{
	Wire__Record **grown;

	if (records->count == records->capacity) {
		grown = reallocarray(records->record, 2 * records->capacity + 16,
				     sizeof(Wire__Record *));
		if (!grown)
			return out_of_memory(records->handle);
		records->record = grown;
		records->capacity = 2 * records->capacity + 16;
	}
	records->record[records->count] = wire_copy(&record->base);
	if (!records->record[records->count])
		return out_of_memory(records->handle);
	/* Release 0.1.0 kept the zero of a command that caught SIGTERM and then exited. */
	if (record->state == JOB_KILLED && !record->status)
		records->record[records->count]->status = SIGTERM;
	records->count++;
	return 0;
}

static int take_page(void *context, const Wire__Answer *answer)
{
	struct records *records = context;
	int err = answer_error(records->handle, answer);

	if (err == -EHOSTDOWN) {
		if (!has_word(records->missed, answer->node))
			append_into(records->missed, "%s%s", *records->missed ? ", " : "",
				    answer->node);
		err = 0;
	}
	for (size_t i = 0; !err && i < answer->n_records; i++)
		err = add_record(records, answer->records[i]);
	return err;
}

static int by_job_then_precedence(const void *first, const void *second)
{
	const Wire__Record *a = *(Wire__Record *const *)first, *b = *(Wire__Record *const *)second;
	int order = ORDER(a->job, b->job) ?: strcmp(a->user, b->user);

	return order ?: ORDER(record_precedence(b), record_precedence(a));
}

static int by_age(const void *first, const void *second)
{
	const Wire__Record *a = *(Wire__Record *const *)first, *b = *(Wire__Record *const *)second;

	return ORDER(a->submitted_ms, b->submitted_ms) ?: ORDER(a->job, b->job);
}

/* The origin may know the execution node by a name that it no longer has. */
static void take_node_name(Wire__Record *kept, Wire__Record *dropped)
{
	char *name = kept->node;

	if (!*name || dropped->from_origin || dropped->attempt != kept->attempt)
		return;
	kept->node = dropped->node;
	dropped->node = name;
}

/* An execution node of release 0.1.0 keeps no spec. */
static void take_spec(Wire__Record *kept, Wire__Record *dropped)
{
	if (kept->spec)
		return;
	kept->spec = dropped->spec;
	dropped->spec = NULL;
}

void records_merge(struct records *records)
{
	size_t kept = 0;

	if (!records->count)
		return;
	qsort(records->record, records->count, sizeof(Wire__Record *), by_job_then_precedence);
	for (size_t i = 0; i < records->count; i++) {
		Wire__Record *record = records->record[i],
			     *last = kept ? records->record[kept - 1] : NULL;

		if (last && last->job == record->job && !strcmp(last->user, record->user)) {
			take_node_name(last, record);
			take_spec(last, record);
			wire__record__free_unpacked(record, NULL);
			continue;
		}
		/* The origin did not answer, and will run the job again when it is back. */
		if (!record->from_origin && record->state == JOB_LOST && record->retries)
			record->state = JOB_QUEUED;
		records->record[kept++] = record;
	}
	records->count = kept;
	qsort(records->record, records->count, sizeof(Wire__Record *), by_age);
}

int records_add(struct records *records, char *node, Wire__JobSelector args)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__JOBS, .node = node,
				 .everywhere = !node);

	return session_ask_pages(records->handle, &query, &args, take_page, records);
}

int records_gather(struct records *records, struct loadshare *handle, char *node,
		   Wire__JobSelector args)
{
	int err;

	*records = (struct records){ .handle = handle };
	err = records_add(records, node, args);
	records_merge(records);
	return err;
}

void records_exit(struct records *records)
{
	while (records->count)
		wire__record__free_unpacked(records->record[--records->count], NULL);
	free(records->record);
	records->record = NULL;
}

int records_explain_absence(const struct records *records, u64 id)
{
	struct error *error = &records->handle->error;

	error_set(error, ENOENT, "you have no job %s", job_id_format(id, task_array(id)).text);
	if (*records->missed)
		return error_append(error, -ENOENT, " on the nodes that are up; missing: %s",
				    records->missed);
	return error_append(error, -ENOENT, "; 'lsctl jobs --all' lists yours");
}

int records_find(struct records *records, struct loadshare *handle, u64 id)
{
	int err = records_gather(records, handle, NULL,
				 (Wire__JobSelector)WIRE(job_selector, .job = id, .all = true));

	return err ?: records->count ? 0 : records_explain_absence(records, id);
}
