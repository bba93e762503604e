// SPDX-License-Identifier: LGPL-2.1-or-later
/* The JSON of "lsctl why". Only a waiting job's origin has more to say than its record. */
#include <errno.h>

#include "lib/client/records.h"

struct explanation {
	struct loadshare *handle;
	/* The origin's: "text" and "nodes". */
	json_t *answer;
};

static int take_answer(void *context, const Wire__Answer *answer)
{
	struct explanation *explanation = context;

	/* The job has moved on, or its origin is of release 0.1.0. */
	if (answer->error == ESTALE || answer->error == EOPNOTSUPP || answer->error == EHOSTDOWN)
		return 0;
	explanation->answer = json_loadb((const char *)answer->data.data, answer->data.len, 0,
					 NULL);
	return answer_error(explanation->handle, answer);
}

static void describe_state(const Wire__Record *record, char text[TEXT_SIZE])
{
	if (record->state == JOB_QUEUED)
		snprintf(text, TEXT_SIZE, "waits on %s, which does not say why", record->origin);
	else if (record->state == JOB_RUNNING)
		snprintf(text, TEXT_SIZE, "is running%s%s", *record->node ? " on " : "",
			 record->node);
	else
		snprintf(text, TEXT_SIZE, "has ended as %s%s%s", job_state_name(record->state),
			 *record->note ? ": " : "", record->note);
}

static int explain(struct loadshare *handle, const Wire__Record *record, char **json)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__WHY, .node = record->origin);
	Wire__JobSelector args = WIRE(job_selector, .job = record->job, .user = record->user);
	struct explanation explanation = { .handle = handle };
	int err = *record->reason ? session_ask(handle, &query, &args, take_answer, &explanation) :
				    0;
	char text[TEXT_SIZE];
	json_t *result;

	describe_state(record, text);
	result = json_pack("{ss ss so so so s[]}", "id", record_id(record), "state",
			   job_state_name(record->state), "reason",
			   json_text_or_null(record->reason), "expected_start",
			   json_time(record->expected_start_ms), "text", json_text(text), "nodes");
	json_object_update_new(result, explanation.answer);
	if (!err)
		return dump_json(handle, result, JSON_REAL_PRECISION(15), json);
	json_decref(result);
	return err;
}

static int explain_absence(const struct records *records, const char *id, char **json)
{
	char text[TEXT_SIZE];

	format_into(text,
		    "is on no node that is up; if it exists, it waits for its origin, one of: %s",
		    records->missed);
	return dump_json(records->handle,
			 json_pack("{ss sn ss sn so s[]}", "id", id, "state", "reason",
				   "unreachable", "expected_start", "text", json_text(text),
				   "nodes"),
			 0, json);
}

int loadshare_why(struct loadshare *handle, const char *id, char **json)
{
	struct records records;
	uint64_t number;
	int err = parse_job_id(handle, id, &number);

	if (err)
		return err;
	err = records_find(&records, handle, number);
	if (err == -ENOENT && *records.missed)
		err = explain_absence(&records, id, json);
	else if (!err)
		err = explain(handle, records.record[0], json);
	records_exit(&records);
	return err;
}
