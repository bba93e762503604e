// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/queue/queue.h"

#include <utlist.h>

#include "base/program.h"
#include "policy/policy.h"
#include "policy/prediction.h"

/* A program that is kept from the free nodes holds up only the jobs in its group. */
#define PROGRAM_GROUPS 8

void queue_init(struct queue *queue, struct placer *placer, struct shares *shares)
{
	*queue = (struct queue){ .placer = placer, .shares = shares };
}

void queue_exit(struct queue *queue)
{
	for_each_class(class, queue)
		free(class->full_at);
	free_hash_table(queue->classes);
	free_hash_table(queue->users);
	free(queue->nodes);
	free(queue->order);
}

void queue_update(struct queue *queue, unsigned int node, const struct node_room *room,
		  const struct share_report *shares, u64 now_ns)
{
	while (queue->node_count < queue->placer->node_count) {
		queue->nodes = grow_array(queue->nodes, queue->node_count, sizeof(*queue->nodes));
		queue->nodes[queue->node_count++] = (struct queue_node){};
	}
	queue->is_plan_stale |= !resources_equals(queue->nodes[node].room.spare, room->spare);
	queue->nodes[node].room = *room;
	if (node != PLACER_SELF)
		shares_replace(queue->shares, &queue->nodes[node].shares, shares, now_ns);
}

static void set_length(struct demand *demand, enum basis basis, u64 length_ns)
{
	length_ns = min(length_ns, demand->limit_ns ?: length_ns);
	demand->length_ns = basis > BASIS_USER ? length_ns : 0;
	demand->guess_ns = basis > BASIS_USER ? 0 : length_ns;
}

static void predict(struct queue *queue, struct queued_job *job)
{
	struct prediction prediction = placer_predict(queue->placer, job->placement);

	set_length(&job->demand, prediction.basis, prediction.length_ns + job->slack_ns);
	job->placement->expected_memory = prediction.memory;
}

struct demand queue_demand_at(struct queue *queue, const struct queued_job *job, unsigned int node)
{
	struct prediction prediction = placer_predict(queue->placer, job->placement);
	struct demand demand = job->demand;

	set_length(&demand, prediction.basis,
		   placer_length_at(queue->placer, &prediction, node) + job->slack_ns);
	return demand;
}

static u8 bits_in(u64 amount)
{
	return amount ? 64 - __builtin_clzll(amount) : 0;
}

/* Four steps for each doubling. */
static u64 leading_bits(u64 amount)
{
	u8 dropped = bits_in(amount >> 3);

	return amount >> dropped << dropped;
}

static struct class_key key_of(const struct queued_job *job)
{
	const struct demand *demand = &job->demand;

	return (struct class_key){ .user = user_key(demand->user),
				   .kind = job->kind,
				   .cpus = demand->resources.cpus,
				   .gpus = demand->resources.gpus,
				   .depth = demand->depth,
				   .priority = demand->priority,
				   .priority_is_global = demand->priority_is_global,
				   .is_detached = job->is_detached,
				   .program_group = job->placement->keys.program % PROGRAM_GROUPS,
				   .memory_scale = leading_bits(demand->resources.memory),
				   .limit_scale = bits_in(demand->limit_ns),
				   .length_scale = bits_in(demand->length_ns / NSEC_PER_SEC / 10) };
}

struct queue_user *queue_find_user(const struct queue *queue, const char *name)
{
	u64 key = user_key(name);
	struct queue_user *user;

	HASH_FIND(hh, queue->users, &key, sizeof(key), user);
	return user;
}

static struct job_class *add_class(struct queue *queue, const struct queued_job *job)
{
	struct queue_user *user = queue_find_user(queue, job->demand.user);
	struct job_class *class = allocate(struct job_class);

	class->key = key_of(job);
	if (!user) {
		user = allocate(struct queue_user);
		user->key = class->key.user;
		user->share = share_of(queue->shares, user->key);
		HASH_ADD(hh, queue->users, key, sizeof(user->key), user);
	}
	class->user = user;
	class->kind_bytes = job->kind_bytes;
	class->gatherer = PLACER_NOWHERE;
	DL_APPEND(user->classes, class);
	HASH_ADD(hh, queue->classes, key, sizeof(class->key), class);
	return class;
}

static void join_class(struct queue *queue, struct queued_job *job)
{
	struct class_key key;

	predict(queue, job);
	key = key_of(job);
	HASH_FIND(hh, queue->classes, &key, sizeof(key), job->class);
	job->class = job->class ?: add_class(queue, job);
	job->class->members++;
	job->class->bytes += job->bytes;
}

static void stop_placing(struct queued_job *job)
{
	struct queue_user *user = job->class->user;

	user->placing = resources_minus(user->placing, job->demand.resources);
}

void queue_add(struct queue *queue, struct queued_job *job)
{
	struct job_class *class;

	if (job->class && job->class->key.kind != job->kind)
		queue_remove(queue, job);
	if (job->class)
		stop_placing(job);
	else
		join_class(queue, job);
	class = job->class;
	if (!class->jobs || queue_compare_own(class->jobs->prev, job) < 0)
		DL_APPEND(class->jobs, job);
	else
		DL_INSERT_INORDER(class->jobs, job, queue_compare_own);
	queue->is_plan_stale |= !class->head || queue_compare_own(job, class->head) < 0;
}

void queue_take(struct queue *queue, struct queued_job *job)
{
	struct job_class *class = job->class;

	if (!class)
		return;
	DL_DELETE(class->jobs, job);
	class->user->placing = resources_plus(class->user->placing, job->demand.resources);
}

void queue_remove(struct queue *queue, struct queued_job *job)
{
	struct job_class *class = job->class;
	struct queue_user *user;

	if (!class)
		return;
	stop_placing(job);
	job->class = NULL;
	class->bytes -= job->bytes;
	queue->is_plan_stale = true;
	class->moved_ns = 0;
	if (class->head == job)
		class->head = NULL;
	if (--class->members)
		return;
	user = class->user;
	if (class->gatherer != PLACER_NOWHERE)
		queue->nodes[class->gatherer].gathers_for = NULL;
	DL_DELETE(user->classes, class);
	HASH_DEL(queue->classes, class);
	free(class->full_at);
	free(class);
	if (!user->classes) {
		HASH_DEL(queue->users, user);
		free(user);
	}
}

void queue_note_full(struct queued_job *job, unsigned int node, u32 epoch)
{
	struct job_class *class = job->class;

	while (class->full_count <= node) {
		class->full_at = grow_array(class->full_at, class->full_count,
					    sizeof(*class->full_at));
		class->full_at[class->full_count++] = 0;
	}
	class->full_at[node] = epoch + 1;
}

bool queue_was_refused_at(const struct queued_job *job, unsigned int node)
{
	return node < job->class->full_count && job->class->full_at[node];
}

/* Whether @node has room for @count such jobs, by what it last said. */
static bool has_room_for(const struct queue *queue, const struct queued_job *job, unsigned int node,
			 u32 count)
{
	const struct node_view *view = &queue->placer->nodes[node].view;
	const struct node_room *room = &queue->nodes[node].room;
	const struct placement *placement = job->placement;
	struct resources spare = room->spare;

	if (!view->available || (job->is_detached && !view->underloaded) ||
	    (queue_was_refused_at(job, node) && job->class->full_at[node] == room->epoch + 1))
		return false;
	/* Such a job waits here, where one job is examined for its class, and not in the placer. */
	if (placement->policy->holds_for_ever && !node_has_room(queue->placer, node))
		return false;
	spare.cpus += job->demand.depth ? room->lendable_cpus : 0;
	return resources_cover(spare, resources_times(job->demand.resources, count)) &&
	       placement->allows(placement->context, node);
}

bool queue_has_node_for(const struct queue *queue, const struct queued_job *job)
{
	for_each_available(node, queue->placer)
		if (job->placement->allows(job->placement->context, node))
			return true;
	return false;
}

static bool is_closed(const struct queue *queue, const struct queued_job *job, unsigned int node)
{
	return queue->nodes[node].is_awaited && !resources_is_empty(job->demand.resources);
}

bool queue_has_room_at(const struct queue *queue, const struct queued_job *job, unsigned int node)
{
	const struct job_class *holder = queue->nodes[node].gathers_for;
	u32 offers = queue->placer->nodes[node].offers;

	/* A node that has had no room for this class is offered only one job at a time. */
	if ((offers && queue_was_refused_at(job, node)) || is_closed(queue, job, node))
		return false;
	/* If the job that it gathers for is admitted, the node must first be told of the next. */
	if (holder && holder != job->class && holder->head &&
	    holder->head->placement->stage == PLACEMENT_AWAITING_ANSWER &&
	    !resources_is_empty(job->demand.resources))
		return false;
	return has_room_for(queue, job, node, offers + 1);
}

/* The same, but as if no offer were unanswered. */
static bool may_have_room_at(const struct queue *queue, const struct queued_job *job,
			     unsigned int node)
{
	if (resources_is_empty(job->demand.resources))
		return queue_has_room_at(queue, job, node);
	return !is_closed(queue, job, node) && has_room_for(queue, job, node, 1);
}

static bool finds_room(const struct queue *queue, const struct queued_job *job,
		       typeof(queue_has_room_at) *has_room)
{
	for_each_available(node, queue->placer)
		if (has_room(queue, job, node) &&
		    !placer_avoids(queue->placer, job->placement, node))
			return true;
	return false;
}

struct rank queue_rank(struct queue *queue, struct queued_job *job, u64 now_ns)
{
	const struct queue_user *user = job->class->user;
	struct use use = share_in_cluster(user->share, now_ns);

	use.cpus += (int)user->placing.cpus;
	use.gpus += (int)user->placing.gpus;
	predict(queue, job);
	job->class->moved_ns = job->class->moved_ns ?: now_ns;
	job->demand.head_ns = (long long)job->class->moved_ns;
	return rank_of(&job->demand, use, user->share->turn, now_ns);
}

static struct queued_job *own_first_with_room(const struct queue *queue,
					      const struct queue_user *user)
{
	struct queued_job *first = NULL;
	const struct job_class *class;

	DL_FOREACH(user->classes, class)
		if (class->jobs && (!first || queue_compare_own(class->jobs, first) < 0) &&
		    queue_allows(queue, class->jobs) &&
		    finds_room(queue, class->jobs, may_have_room_at))
			first = class->jobs;
	return first;
}

static struct queued_job *first_with_room(struct queue *queue, u64 now_ns)
{
	struct queued_job *best = NULL, *job;
	struct rank best_rank, rank;

	for (struct queue_user *user = queue->users; user; user = user->hh.next) {
		job = own_first_with_room(queue, user);
		if (!job)
			continue;
		rank = queue_rank(queue, job, now_ns);
		if (!best || compare_ranks(&rank, &best_rank) < 0) {
			best = job;
			best_rank = rank;
		}
	}
	return best;
}

static void reopen_nodes(struct queue *queue)
{
	for_each_available(node, queue->placer)
		queue->nodes[node].is_awaited = false;
}

struct queued_job *queue_next(struct queue *queue, u64 now_ns)
{
	struct queued_job *job;

	queue->placer->now_ns = now_ns;
	reopen_nodes(queue);
	while ((job = first_with_room(queue, now_ns)) && !finds_room(queue, job, queue_has_room_at))
		for_each_available(node, queue->placer)
			queue->nodes[node].is_awaited |= may_have_room_at(queue, job, node);
	if (job)
		job->class->user->share->turn = ++queue->turns;
	else
		reopen_nodes(queue);
	return job;
}
