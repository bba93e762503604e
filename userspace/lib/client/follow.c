// SPDX-License-Identifier: LGPL-2.1-or-later
/* Waiting for a job, by its id and from any node. */
#include "lib/client/follow.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "job/revalidate.h"

#define PAUSE_FIRST_MS 5
#define PAUSE_LONGEST_MS 500
/* After an agent has refused to tell us of a change. */
#define POLL_NS (10 * NSEC_PER_SEC)
/* How long to wait for the local agent, or the nodes that know of the job, to restart. */
#define RESTART_TIMEOUT_NS (120 * NSEC_PER_SEC)

static int fetch_record(struct follower *follower, char *node)
{
	Wire__JobSelector args = WIRE(job_selector, .job = follower->id, .all = true);
	struct records records;
	int err = records_gather(&records, follower->handle, node, args);

	if (!err && !records.count)
		err = records_explain_absence(&records, follower->id);
	if (!err) {
		wire__record__free_unpacked(follower->record, NULL);
		follower->record = records.record[--records.count];
		follower->seen_ns = clock_ns();
	}
	records_exit(&records);
	return err;
}

static int time_left_ms(const struct follower *follower)
{
	return follower->handle->timeout_ms -
	       (int)((clock_ns() - follower->since_ns) / NSEC_PER_MSEC);
}

static int back_off(struct follower *follower)
{
	int timeout_ms = follower->handle->timeout_ms, left_ms = time_left_ms(follower);

	if (timeout_ms > 0 && left_ms <= 0)
		return out_of_time(follower->handle);
	follower->pause_ms = min(max(follower->pause_ms * 5 / 4 + 1, PAUSE_FIRST_MS),
				 PAUSE_LONGEST_MS);
	poll(NULL, 0, timeout_ms > 0 ? min(follower->pause_ms, left_ms) : follower->pause_ms);
	return 0;
}

static int take_wait_answer(void *handle, const Wire__Answer *answer)
{
	return answer_error(handle, answer);
}

/* Returns at once if no agent can tell us. */
static void await_change(struct follower *follower)
{
	const Wire__Record *last = follower->record;
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__WAIT,
				 .node = record_node_in_charge(last));
	Wire__WaitArgs args = WIRE(wait_args, .job = last->job, .attempt = last->attempt,
				   .state = last->state, .position = follower->log_position,
				   .n_position = follower->log_position_count);
	struct loadshare limited = *follower->handle;
	int err;

	if (clock_ns() < follower->poll_until_ns)
		return;
	if (limited.timeout_ms > 0)
		limited.timeout_ms = max(time_left_ms(follower), 1);
	err = session_ask(&limited, &query, &args, take_wait_answer, &limited);
	follower->seen_ns = clock_ns();
	if (err == -EOPNOTSUPP || err == -EAGAIN)
		follower->poll_until_ns = clock_ns() + POLL_NS;
	if (!err)
		follower->pause_ms = 0;
}

/* Asks only the node in charge of the job, and every node if that one has lost track of it. */
static int refresh(struct follower *follower)
{
	Wire__Record *last = follower->record;
	bool was_running = last->state == JOB_RUNNING && !spec_is_array(last->spec);
	int err = fetch_record(follower, record_node_in_charge(last));

	if (!err && follower->record->state != JOB_LOST && !follower->record->is_stand_in &&
	    (!was_running || follower->record->state != JOB_QUEUED))
		return 0;
	while ((err = fetch_record(follower, NULL)) && err != -ENOMEM &&
	       clock_ns() - follower->seen_ns < RESTART_TIMEOUT_NS)
		if (back_off(follower))
			return -ETIMEDOUT;
	return err;
}

int follower_init(struct follower *follower, struct loadshare *handle, const char *id)
{
	int err;

	*follower = (struct follower){ .handle = handle, .since_ns = clock_ns() };
	err = parse_job_id(handle, id, &follower->id);
	err = err ?: fetch_record(follower, NULL);
	if (!err && !follower->record->detached)
		return error_set(&handle->error, EINVAL,
				 "the job %s has a client, which gets its output and its status",
				 id);
	return err;
}

int follower_next(struct follower *follower)
{
	follower->handle->is_waiting = true;
	await_change(follower);
	return back_off(follower) ?: refresh(follower);
}

void follower_exit(struct follower *follower)
{
	Wire__Record *record = follower->record;

	follower->handle->is_waiting = false;
	/* The caller has been told that the job ended, and may now look for its files. */
	if (record && job_is_terminal(record->state))
		revalidate(".", &record->summary, 1);
	wire__record__free_unpacked(follower->record, NULL);
}

int loadshare_wait(struct loadshare *handle, const char *id, int *status)
{
	struct follower follower;
	int err = follower_init(&follower, handle, id);

	while (!err && !job_is_terminal(follower.record->state))
		err = follower_next(&follower);
	if (!err) {
		const Wire__Record *record = follower.record;

		*status = record->status;
		copy_text(handle->error.text, record->note);
		if (record->state == JOB_LOST)
			err = error_set(&handle->error, EHOSTDOWN, "the job %s is lost on %s: %s",
					id, record->node, record->note);
		else if (record->status < 0 && record->state == JOB_KILLED)
			*status = SIGKILL;
		else if (record->status < 0)
			err = error_set(&handle->error, ECANCELED, "the job %s did not run: %s", id,
					record->note);
	}
	follower_exit(&follower);
	return err;
}
