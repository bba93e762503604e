// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/queue/reservations.h"

#include <utlist.h>

#include "base/program.h"
#include "policy/policy.h"

/* Besides the job that a node gathers for, it is told of this many of each user's. */
#define USER_PENDING_MAX 3
/* A job that has fitted its node for this long is kept from it by something else, such as load. */
#define FITTED_MAX_NS (5 * NSEC_PER_SEC)
#define MOVE_GAIN_NS (5 * NSEC_PER_SEC)
#define NEVER_NS (~0ULL)

struct ordered_class {
	struct job_class *class;
	struct rank rank;
};

static int compare_own(const void *first, const void *second)
{
	const struct ordered_class *a = first, *b = second;

	return queue_compare_own(a->class->head, b->class->head);
}

static int compare_turns(const void *first, const void *second)
{
	const struct ordered_class *a = first, *b = second;

	return compare_ranks(&a->rank, &b->rank) ?:
						   (a->class->user == b->class->user ?
							    compare_own(a, b) :
							    ORDER(a->class->head->sequence, b->class->head->sequence));
}

static bool needs_room(const struct queue *queue, const struct job_class *class)
{
	const struct queued_job *head = class->head;

	return !resources_is_empty(head->demand.resources) &&
	       (head != class->jobs || queue_allows(queue, head));
}

/* A job ranks no better than its user's earlier ones. */
static void order_user(struct queue *queue, const struct queue_user *user, u64 now_ns)
{
	struct ordered_class *first = queue->order + queue->order_count, *end = first;
	struct job_class *class;

	DL_FOREACH(user->classes, class) {
		if (class->jobs && (!class->head || class->jobs->sequence < class->head->sequence))
			class->head = class->jobs;
		if (class->head && needs_room(queue, class))
			*end++ = (struct ordered_class){
				.class = class, .rank = queue_rank(queue, class->head, now_ns)
			};
		else
			class->gatherer = PLACER_NOWHERE;
	}
	qsort(first, end - first, sizeof(*first), compare_own);
	for (struct ordered_class *next = first + 1; next < end; next++)
		if (compare_ranks(&next->rank, &next[-1].rank) < 0)
			next->rank = next[-1].rank;
	queue->order_count += end - first;
}

static bool suits(const struct queue *queue, const struct queued_job *job, unsigned int node)
{
	return job->placement->allows(job->placement->context, node) &&
	       !placer_avoids(queue->placer, job->placement, node);
}

static bool fits(const struct queue *queue, const struct job_class *class, unsigned int node)
{
	return resources_cover(queue->nodes[node].room.spare, class->head->demand.resources);
}

/* A node that has room and has not taken the job comes last, as one that gives no forecast does. */
static struct step expected_start(const struct queue *queue, const struct job_class *class,
				  unsigned int node, u64 now_ns)
{
	const struct step *step = forecast_first_with(&queue->nodes[node].room.forecast,
						      class->head->demand.resources);

	if (!fits(queue, class, node))
		return step ? *step : (struct step){ .at_ns = NEVER_NS - 1, .is_guess = true };
	if (node == class->gatherer && now_ns < (class->has_fitted_ns ?: now_ns) + FITTED_MAX_NS)
		return (struct step){ .at_ns = now_ns, .is_guess = true };
	return (struct step){ .at_ns = NEVER_NS, .is_guess = true };
}

/* The wait on the present gatherer counts for less, since moving gives up what it has. */
static void choose_gatherer(struct queue *queue, struct job_class *class, u64 now_ns)
{
	unsigned int best = PLACER_NOWHERE;
	u64 best_wait_ns = 0;

	class->start_ns = 0;
	for_each_available(node, queue->placer) {
		struct step start;
		u64 wait_ns;

		if (queue->nodes[node].gathers_for || !suits(queue, class->head, node))
			continue;
		start = expected_start(queue, class, node, now_ns);
		wait_ns = start.at_ns - min(start.at_ns, now_ns);
		if (node == class->gatherer && start.at_ns != NEVER_NS)
			wait_ns = wait_ns / 2 - min(wait_ns / 2, MOVE_GAIN_NS);
		if (best != PLACER_NOWHERE && wait_ns + (node != class->gatherer) > best_wait_ns)
			continue;
		best = node;
		best_wait_ns = wait_ns;
		class->start_ns = start.is_guess ? 0 : start.at_ns;
	}
	if (best == PLACER_NOWHERE || !fits(queue, class, best))
		class->has_fitted_ns = 0;
	else
		class->has_fitted_ns = class->has_fitted_ns ?: now_ns;
	class->gatherer = best;
	if (best != PLACER_NOWHERE)
		queue->nodes[best].gathers_for = class;
}

void reservations_plan(struct queue *queue, u64 now_ns)
{
	if (!queue->is_plan_stale)
		return;
	queue->is_plan_stale = false;
	queue->plans++;
	queue->placer->now_ns = now_ns;
	queue->order = must(
		reallocarray(queue->order, HASH_COUNT(queue->classes) + 1, sizeof(*queue->order)));
	queue->order_count = 0;
	for (struct queue_user *user = queue->users; user; user = user->hh.next)
		order_user(queue, user, now_ns);
	qsort(queue->order, queue->order_count, sizeof(*queue->order), compare_turns);
	for (unsigned int node = 0; node < queue->node_count; node++)
		queue->nodes[node].gathers_for = NULL;
	for (size_t i = 0; i < queue->order_count; i++)
		choose_gatherer(queue, queue->order[i].class, now_ns);
}

/* Returns its part of the digest. That leaves out which job of a class it is, unless it gathers. */
static u64 add_pending(struct queue *queue, struct pending_list *list,
		       const struct job_class *class, unsigned int node)
{
	bool gathers = class->gatherer == node;

	list->jobs[list->count++] = (struct pending){
		.demand = queue_demand_at(queue, class->head, node), .gathers = gathers
	};
	return hash_mix(class->hh.hashv + (gathers ? hash_mix(class->head->sequence + 1) : 0)) | 1;
}

static bool user_has_enough(const struct pending_list *list, const char *user)
{
	unsigned int count = 0;

	for (size_t i = 0; i < list->count; i++)
		count += !strcmp(list->jobs[i].demand.user, user);
	return count >= USER_PENDING_MAX;
}

/* Returns the list's digest, which is zero for an empty one. */
static u64 make_list(struct queue *queue, unsigned int node, struct pending_list *list)
{
	const struct job_class *holder = queue->nodes[node].gathers_for;
	u64 digest;

	list->count = 0;
	digest = holder ? add_pending(queue, list, holder, node) : 0;
	for (size_t i = 0; i < queue->order_count && list->count < PENDING_MAX; i++) {
		const struct job_class *class = queue->order[i].class;

		if (class != holder && !user_has_enough(list, class->head->demand.user) &&
		    suits(queue, class->head, node))
			digest += add_pending(queue, list, class, node);
	}
	return digest;
}

bool reservations_list(struct queue *queue, unsigned int node, struct pending_list *list,
		       u64 repeat_ns, u64 now_ns)
{
	struct queue_node *known = &queue->nodes[node];
	bool is_due = known->told_digest && now_ns - known->told_ns >= repeat_ns;
	u64 digest;

	reservations_plan(queue, now_ns);
	if (known->told_plan == queue->plans && !is_due)
		return false;
	known->told_plan = queue->plans;
	digest = make_list(queue, node, list);
	if (digest == known->told_digest && !is_due)
		return false;
	known->told_digest = digest;
	known->told_ns = now_ns;
	return true;
}
