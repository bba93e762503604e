// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/tracker.h"

#include <utlist.h>

#include "base/program.h"
#include "job/record.h"

#define ASKING_MAX 16
/* Trackings that end in one turn of the loop. */
#define ENDINGS_MAX 128
#define REPEAT_NS (5 * NSEC_PER_SEC)
/* With many jobs they are asked about less often, so that each takes this long on average. */
#define REPEAT_EACH_NS (5 * NSEC_PER_MSEC)
/* For a job that has no node to subscribe at. */
#define POLL_NS NSEC_PER_SEC
/* An agent that restarts during a partition knows only some nodes, so absence must last. */
#define ABSENCE_NS (86400 * NSEC_PER_SEC)

/* A lost job may run on, on a node that is cut off. That node gets so many leases to say so. */
#define LOSS_LEASES 10

struct tracked_job {
	struct job_key key;
	struct tracker *tracker;
	struct tracking *trackings;
	bool is_remote, has_ended;
	/* The best record so far in this round of asking, or NULL. */
	Wire__Record *record;
	/* The node that was in charge of it, or NULL to ask all. */
	struct member *node;
	struct rpc *rpc;
	bool has_missed_node;
	u64 absent_since_ns;
	/* Once it is said to be lost: its node, since when, and whether that node has answered. */
	char lost_on[NODE_NAME_SIZE];
	u64 lost_since_ns;
	bool has_heard_node;
	struct watch due;
	/* In the tracker's ready list. .prev is NULL unless it is. */
	struct tracked_job *prev, *next;
	UT_hash_handle hh, by_id;
};

static void make_ready(void *context)
{
	struct tracked_job *job = context;

	watch_stop(&job->due);
	if (!job->prev)
		DL_APPEND(job->tracker->ready, job);
	watch_within(&job->tracker->work, 0);
}

static void leave_ready(struct tracked_job *job)
{
	if (job->prev)
		DL_DELETE(job->tracker->ready, job);
	job->prev = NULL;
}

static void set_remote(struct tracked_job *job, bool is_remote)
{
	job->tracker->remote_count += is_remote - job->is_remote;
	job->is_remote = is_remote;
}

static void set_record(struct tracked_job *job, const Wire__Record *record)
{
	wire__record__free_unpacked(job->record, NULL);
	job->record = record ? must(wire_copy(&record->base)) : NULL;
}

static void rpc_ended(struct tracked_job *job)
{
	job->rpc = NULL;
	job->tracker->asking_count--;
	watch_within(&job->tracker->work, 0);
}

static void stop_asking(struct tracked_job *job)
{
	watch_stop(&job->due);
	leave_ready(job);
	if (!job->rpc)
		return;
	rpc_cancel(job->rpc);
	rpc_ended(job);
}

static void ask_again(struct tracked_job *job, u64 delay_ns)
{
	watch_after(&job->due, max(delay_ns, job->tracker->remote_count * REPEAT_EACH_NS));
}

static void ask(struct tracked_job *job, Wire__Query__Topic topic, const void *args,
		rpc_answer_fn *take)
{
	Wire__Query head = WIRE(query, .topic = topic, .everywhere = !job->node,
				.node = job->node ? job->node->name : "");
	Wire__Query *query = must(wire_join(&head.base, args));

	job->tracker->asking_count++;
	job->rpc = rpc_ask(job->tracker->rpcs, job->key.user, query, take, job);
	wire__query__free_unpacked(query, NULL);
}

static void take_subscription(void *context, const Wire__Answer *answer)
{
	struct tracked_job *job = context;

	rpc_ended(job);
	if (!job->prev)
		ask_again(job, answer->error ? POLL_NS : REPEAT_NS);
}

static bool are_all_up(const struct cluster *cluster)
{
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (member_is_listed(cluster->members[i]) && !cluster->members[i]->up)
			return false;
	return true;
}

static void note_absence(struct tracked_job *job)
{
	if (job->has_missed_node || !are_all_up(job->tracker->origin->cluster))
		job->absent_since_ns = 0;
	else
		job->absent_since_ns = job->absent_since_ns ?: clock_ns();
	job->has_ended = job->absent_since_ns && clock_ns() - job->absent_since_ns >= ABSENCE_NS;
	ask_again(job, POLL_NS);
}

static bool is_loss_certain(struct tracked_job *job)
{
	const struct origin *origin = job->tracker->origin;
	const Wire__Record *record = job->record;

	/* Only the origin knows whether the job is retried. */
	if (!record->from_origin)
		return !record->retries;
	if (strcmp(job->lost_on, record->node) != 0) {
		copy_text(job->lost_on, record->node);
		job->lost_since_ns = clock_ns();
		job->has_heard_node = false;
	}
	return !*record->node || job->has_heard_node ||
	       member_is_forgotten(cluster_find_or_add(origin->cluster, record->node)) ||
	       clock_ns() - job->lost_since_ns >=
		       NSEC_PER_SEC * LOSS_LEASES * origin->config->lease_s;
}

static void subscribe(struct tracked_job *job)
{
	const Wire__Record *record = job->record;
	Wire__WaitArgs args = WIRE(wait_args, .job = record->job, .attempt = record->attempt,
				   .state = record->state);

	job->node = cluster_find(job->tracker->origin->cluster, record_node_in_charge(record));
	if (job->node && job->node->up && !record->is_stand_in)
		ask(job, WIRE__QUERY__TOPIC__SUBSCRIBE, &args, take_subscription);
	else
		ask_again(job, POLL_NS);
	if (record->is_stand_in)
		job->node = NULL;
}

static void conclude(struct tracked_job *job)
{
	const Wire__Record *record = job->record;

	if (record && job_has_result(record->state)) {
		job->has_ended = true;
	} else if (job->node && (!record || record->state == JOB_LOST)) {
		job->node = NULL;
		make_ready(job);
	} else if (record && record->state == JOB_LOST) {
		job->has_ended = is_loss_certain(job);
		ask_again(job, POLL_NS);
	} else if (!record) {
		note_absence(job);
	} else {
		job->absent_since_ns = 0;
		*job->lost_on = '\0';
		subscribe(job);
	}
	if (job->has_ended)
		make_ready(job);
}

static void take_records(void *context, const Wire__Answer *answer)
{
	struct tracked_job *job = context;
	/* Root's query goes to limited nodes too, which must not decide what root's jobs do. */
	bool is_believed = member_serves(
		cluster_find_or_add(job->tracker->origin->cluster, answer->node), job->key.user);

	job->has_missed_node |= answer->error;
	job->has_heard_node |= !answer->error && !strcmp(answer->node, job->lost_on);
	for (size_t i = 0; is_believed && i < answer->n_records; i++) {
		const Wire__Record *record = answer->records[i];

		if (record->detached && record->job == job->key.id &&
		    (!job->record || record_precedence(record) > record_precedence(job->record)))
			set_record(job, record);
	}
	if (answer->more)
		return;
	rpc_ended(job);
	conclude(job);
}

static void ask_for_records(struct tracked_job *job)
{
	Wire__JobSelector args = WIRE(job_selector, .job = job->key.id, .all = true);

	stop_asking(job);
	set_remote(job, !origin_job_find(job->tracker->origin, job->key.id, job->key.user));
	if (!job->is_remote)
		return;
	set_record(job, NULL);
	job->has_missed_node = job->has_heard_node = false;
	if (job->node && !job->node->up)
		job->node = NULL;
	ask(job, WIRE__QUERY__TOPIC__JOBS, &args, take_records);
}

static void tracked_job_free(struct tracked_job *job)
{
	stop_asking(job);
	set_remote(job, false);
	set_record(job, NULL);
	HASH_DEL(job->tracker->jobs, job);
	HASH_DELETE(by_id, job->tracker->by_id, job);
	free(job);
}

void tracking_stop(struct tracking *tracking)
{
	struct tracked_job *job = tracking->job;

	if (!job)
		return;
	tracking->job = NULL;
	DL_DELETE(job->trackings, tracking);
	if (!job->trackings)
		tracked_job_free(job);
}

static void end_first_tracking(struct tracked_job *job)
{
	Wire__Record *end = job->record ? must(wire_copy(&job->record->base)) : NULL;
	struct tracking *tracking = job->trackings;

	tracking_stop(tracking);
	tracking->ended(tracking->context, end);
	wire__record__free_unpacked(end, NULL);
}

static void work(void *context)
{
	struct tracker *tracker = context;

	for (unsigned int count = 0; tracker->ready; count++) {
		if (count == ENDINGS_MAX) {
			watch_within(&tracker->work, 0);
			return;
		}
		if (tracker->ready->has_ended)
			end_first_tracking(tracker->ready);
		else if (tracker->asking_count < ASKING_MAX)
			ask_for_records(tracker->ready);
		else
			return;
	}
}

void tracking_start(struct tracking *tracking, struct tracker *tracker, struct job_key key,
		    tracking_fn *ended, void *context)
{
	struct tracked_job *job;

	HASH_FIND(hh, tracker->jobs, &key, job_key_size(&key), job);
	if (!job) {
		job = allocate(struct tracked_job);
		*job = (struct tracked_job){ .key = key, .tracker = tracker };
		watch_timer(&job->due, tracker->origin->cluster->loop, make_ready, job);
		HASH_ADD(hh, tracker->jobs, key, job_key_size(&key), job);
		HASH_ADD(by_id, tracker->by_id, key.id, sizeof(key.id), job);
		if (!origin_job_find(tracker->origin, key.id, key.user))
			make_ready(job);
	}
	*tracking = (struct tracking){ .job = job, .ended = ended, .context = context };
	DL_APPEND(job->trackings, tracking);
}

void tracker_job_leaves(struct tracker *tracker, const struct origin_job *left)
{
	struct tracked_job *job;

	HASH_FIND(hh, tracker->jobs, &left->key, job_key_size(&left->key), job);
	if (!job || job->has_ended)
		return;
	stop_asking(job);
	job->has_ended = origin_job_is_terminal(left) && job_has_result(left->entry.record.state);
	if (job->has_ended) {
		set_record(job, &left->entry.record);
		/* It goes first, so that no silent node delays it. */
		DL_PREPEND(tracker->ready, job);
	}
	make_ready(job);
}

/* If two users track one job, the second finds out at its next repeat. */
void tracker_receive(struct tracker *tracker, const Wire__JobMsg *msg)
{
	struct tracked_job *job;

	if (!is_notice(msg->notice, CHANGED))
		return;
	HASH_FIND(by_id, tracker->by_id, &msg->job, sizeof(msg->job), job);
	if (job)
		make_ready(job);
}

void tracker_init(struct tracker *tracker, struct origin *origin, struct rpc_client *rpcs)
{
	*tracker = (struct tracker){ .origin = origin, .rpcs = rpcs };
	watch_timer(&tracker->work, origin->cluster->loop, work, tracker);
}

void tracker_exit(struct tracker *tracker)
{
	watch_stop(&tracker->work);
}
