// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/query/jobs.h"

#include <ctype.h>

#include "base/words.h"
#include "job/id.h"
#include "job/state.h"
#include "slurm/common/allocation.h"
#include "slurm/parse/hostlist.h"

/* No job here is ever in one of these. */
#define OTHER_STATES                                                                                  \
	"BOOT_FAIL BF COMPLETING CG CONFIGURING CF DEADLINE DL PREEMPTED PR REQUEUED RQ REQUEUE_FED " \
	"RF REQUEUE_HOLD RH RESIZING RS RESV_DEL_HOLD RD REVOKED RV SIGNALING SI SPECIAL_EXIT SE "    \
	"STAGE_OUT SO STOPPED ST SUSPENDED S"

static const struct {
	const char *name, *code;
} states[] = {
	[STATE_PENDING] = { "PENDING", "PD" },
	[STATE_RUNNING] = { "RUNNING", "R" },
	[STATE_COMPLETED] = { "COMPLETED", "CD" },
	[STATE_CANCELLED] = { "CANCELLED", "CA" },
	[STATE_FAILED] = { "FAILED", "F" },
	[STATE_TIMEOUT] = { "TIMEOUT", "TO" },
	[STATE_NODE_FAIL] = { "NODE_FAIL", "NF" },
	[STATE_OUT_OF_MEMORY] = { "OUT_OF_MEMORY", "OOM" },
};

const char *state_name(enum slurm_state state)
{
	return states[state].name;
}

const char *state_code(enum slurm_state state)
{
	return states[state].code;
}

u32 states_parse(const char *list)
{
	char word[PATH_MAX];
	u32 all = 0;

	while (next_word(&list, word)) {
		u32 bits;

		for (char *byte = word; *byte; byte++)
			*byte = (char)toupper((u8)*byte);
		bits = strcmp(word, "ALL") ? 0 : STATES_ALL;
		for (size_t i = 0; i < ARRAY_SIZE(states); i++)
			bits |= !strcmp(word, states[i].name) || !strcmp(word, states[i].code) ?
					BIT(i) :
					0;
		if (!bits && !has_word(OTHER_STATES, word))
			die("there is no state %s", word);
		all |= bits;
	}
	return all;
}

static enum slurm_state state_of(const json_t *record)
{
	const char *state = text_at(record, "state"), *note = text_at(record, "note");

	if (!strcmp(state, "queued"))
		return STATE_PENDING;
	if (!strcmp(state, "running"))
		return STATE_RUNNING;
	if (!strcmp(state, "done"))
		return STATE_COMPLETED;
	if (!strcmp(state, "lost"))
		return STATE_NODE_FAIL;
	if (!strcmp(state, "failed"))
		return STATE_FAILED;
	if (strstr(note, NOTE_TIME_LIMIT))
		return STATE_TIMEOUT;
	if (strstr(note, NOTE_OUT_OF_MEMORY))
		return STATE_OUT_OF_MEMORY;
	return count_at(record, "signal") && !strstr(note, NOTE_KILLED_BY) ? STATE_FAILED :
									     STATE_CANCELLED;
}

/* Many jobs have the same comment, which is parsed once. */
static const json_t *request_of(const json_t *record)
{
	static json_t *parsed;
	const char *comment = text_at(record, "comment");
	json_t *request;

	parsed = parsed ?: json_object();
	request = json_object_get(parsed, comment);
	if (!request) {
		request = json_loads(comment, 0, NULL) ?: json_null();
		json_object_set_new(parsed, comment, request);
	}
	return json_object_get(request, "slurm") ? request : NULL;
}

json_t *job_nodes(const struct slurm_job *job)
{
	const char *hosts = text_at(job->record, *text_at(job->record, "hosts") ? "hosts" : "node");
	json_t *names = json_array();
	char host[PATH_MAX];

	while (next_word(&hosts, host))
		json_array_append_new(names, json_stringn(host, strcspn(host, ":")));
	return names;
}

const char *job_partition(const struct slurm_job *job)
{
	return *text_at(job->request, "partition") ? text_at(job->request, "partition") :
						     DEFAULT_PARTITION;
}

struct job_filter job_filter_from(const struct options *options)
{
	struct job_filter filter = { .names = option(options, "name"),
				     .partitions = option(options, "partition"),
				     .accounts = option(options, "account"),
				     .qos = option(options, "qos") };
	const char *users = option(options, "user");
	char word[PATH_MAX], *names = "";
	struct error why;

	check_cluster_name(options);
	while (users && next_word(&users, word))
		names = format_text("%s%s%s", names, *names ? "," : "", user_name(word));
	filter.users = option(options, "me") ? own_user() : users ? names : NULL;
	if (option(options, "nodelist") &&
	    hostlist_expand(option(options, "nodelist"), (json_t *)(filter.nodes = json_array()),
			    &why))
		die("--nodelist: %s", why.text);
	return filter;
}

static bool runs_on_any(const struct slurm_job *job, const json_t *wanted)
{
	json_t *names = job_nodes(job), *name;
	bool does = false;
	size_t i;

	json_array_foreach(names, i, name)
		does |= hostlist_has(wanted, json_string_value(name));
	json_decref(names);
	return does;
}

static bool passes(const struct slurm_job *job, const struct job_filter *filter)
{
	return filter->states & BIT(job->state) &&
	       list_allows(filter->users, text_at(job->record, "user")) &&
	       list_allows(filter->names, text_at(job->record, "name")) &&
	       list_allows(filter->partitions, job_partition(job)) &&
	       list_allows(filter->accounts, text_at(job->request, "account")) &&
	       list_allows(filter->qos, text_at(job->request, "qos")) &&
	       (!filter->nodes || runs_on_any(job, filter->nodes)) &&
	       strcmp(text_at(job->record, "comment"), INNER_JOB_COMMENT) != 0;
}

/* The tasks of one array that have not started, and are in the same state for the same cause. */
struct fold {
	/* An index into the list, plus one; or zero. */
	size_t row;
	u32 first, last;
	FILE *stream;
	char *text;
	size_t size;
};

static void write_range(struct fold *fold)
{
	fprintf(fold->stream, "%s%u", ftell(fold->stream) ? "," : "", fold->first);
	if (fold->last > fold->first)
		fprintf(fold->stream, "-%u", fold->last);
}

/* Returns whether the task needs a row, which is to be the list's next. */
static bool fold_task(struct fold *fold, const struct slurm_jobs *jobs, u32 index)
{
	if (!fold->row) {
		*fold = (struct fold){ .row = jobs->count + 1, .first = index, .last = index };
		fold->stream = must(open_memstream(&fold->text, &fold->size));
		return true;
	}
	if (index != fold->last + 1) {
		write_range(fold);
		fold->first = index;
	}
	fold->last = index;
	return false;
}

static void finish_fold(struct fold *fold, struct slurm_jobs *jobs)
{
	struct slurm_job *job = &jobs->job[fold->row - 1];

	write_range(fold);
	if (count_at(job->request, "array_limit"))
		fprintf(fold->stream, "%%%u", count_at(job->request, "array_limit"));
	fclose(fold->stream);
	job->indices = must(fold->text);
	job->number = task_array(job->number);
}

/* With @folds the records are one array's tasks, in order. */
static void add_records(struct slurm_jobs *jobs, const json_t *records,
			const struct job_filter *filter, bool folds)
{
	struct fold all[3] = {};
	const json_t *record;
	size_t i;

	json_array_foreach(records, i, record) {
		struct slurm_job job = { record, request_of(record),
					 job_id_parse(text_at(record, "id")), state_of(record) };
		bool is_unstarted = !count_at(record, "started") && !count_at(record, "restarts") &&
				    (job.state == STATE_PENDING || job.state == STATE_CANCELLED);
		struct fold *fold =
			&all[job.state == STATE_CANCELLED ? 2 : flag_at(record, "held")];

		if (json_is_object(json_object_get(record, "tasks")) || !passes(&job, filter) ||
		    (folds && is_unstarted && !fold_task(fold, jobs, task_index(job.number))))
			continue;
		jobs->job = grow_array(jobs->job, jobs->count, sizeof(job));
		jobs->job[jobs->count++] = job;
	}
	for (i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i].row)
			finish_fold(&all[i], jobs);
}

static void add_id(struct slurm_jobs *jobs, const char *id, const struct job_filter *filter)
{
	char *json;
	int err = loadshare_jobs(cluster(), id, NULL, true, &json);
	json_t *records = err == -ENOENT ? NULL : check_json(err, &json);

	add_records(jobs, records, filter,
		    !filter->unfolds && !strcmp(text_at(json_array_get(records, 0), "array"), id));
}

static void add_all(struct slurm_jobs *jobs, const struct job_filter *filter)
{
	char *json;
	json_t *records = check_json(loadshare_jobs(cluster(), NULL, NULL,
						    (filter->states & ~STATES_ACTIVE) != 0, &json),
				     &json);
	const json_t *record;
	size_t i;

	if (*loadshare_error(cluster()))
		say("warning: %s", loadshare_error(cluster()));
	add_records(jobs, records, filter, false);
	json_array_foreach(records, i, record)
		if (json_is_object(json_object_get(record, "tasks")) &&
		    list_allows(filter->users, text_at(record, "user")) &&
		    (!count_at(record, "ended") || count_at(record, "ended") >= filter->since))
			add_id(jobs, text_at(record, "id"), filter);
}

const char **jobs_expand_ids(const char *list)
{
	json_t *names = json_array(), *name;
	char *copy = must(strdup(list)), *limit;
	const char **ids;
	struct error why;
	size_t i;

	/* squeue shows an array's limit inside the brackets. */
	while ((limit = strchr(copy, '%')))
		memmove(limit, limit + strspn(limit, "%0123456789"),
			strlen(limit + strspn(limit, "%0123456789")) + 1);
	if (hostlist_expand(copy, names, &why))
		die("'%.100s' is not a list of jobs' ids", list);
	free(copy);
	ids = allocate_array(const char *, json_array_size(names) + 1);
	json_array_foreach(names, i, name) {
		if (!job_number(json_string_value(name)))
			die("'%s' is not a job's id%s", json_string_value(name),
			    strchr(json_string_value(name), '.') ?
				    "; steps are not supported by loadshare" :
				    "");
		ids[i] = must(strdup(library_id(job_number(json_string_value(name)))));
	}
	return ids;
}

static int compare_ages(const void *first, const void *second)
{
	const struct slurm_job *a = first, *b = second;
	u64 a_array = task_array(a->number) ?: a->number,
	    b_array = task_array(b->number) ?: b->number;

	if (a_array == b_array)
		return ORDER(a->number, b->number);
	return ORDER(number_at(a->record, "submitted"), number_at(b->record, "submitted")) ?:
		       ORDER(a_array, b_array);
}

struct slurm_jobs jobs_load(const struct job_filter *filter)
{
	struct slurm_jobs jobs = {};
	size_t kept = 0;

	if (!filter->ids)
		add_all(&jobs, filter);
	for (const char **id = jobs_expand_ids(filter->ids ?: ""); *id; id++)
		add_id(&jobs, *id, filter);
	if (jobs.count)
		qsort(jobs.job, jobs.count, sizeof(*jobs.job), compare_ages);
	/* A job may be named twice, or beside its array. */
	for (size_t i = 0; i < jobs.count; i++)
		if (!kept || strcmp(text_at(jobs.job[i].record, "id"),
				    text_at(jobs.job[kept - 1].record, "id")) != 0)
			jobs.job[kept++] = jobs.job[i];
	jobs.count = kept;
	return jobs;
}
