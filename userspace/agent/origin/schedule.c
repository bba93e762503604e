// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes jobs from the queue to the placer, and carries out what the placer decides. */
#include "agent/common/node_expr.h"
#include "agent/origin/job.h"
#include "policy/suspects.h"

static void offer(struct origin_job *job, unsigned int node)
{
	job->node = job->origin->cluster->members[node];
	member_hold(job->node);
	job->attempt++;
	job->waited_ns = clock_ns() - job->waiting_since_ns;
	job->seemed_free = job->origin->placer.nodes[node].view.underloaded;
	if (!resources_is_empty(job->constraints.resources))
		pending_send_to(&job->origin->pending, job->node);
	origin_job_transition(job, ORIGIN_OFFERED);
}

void origin_offer_step(struct origin_job *step)
{
	struct member *node = step->constraints.only;
	struct origin *origin = step->origin;

	if (!node || !node->up || !constraints_allow(&step->constraints, node))
		return;
	cluster_view_update(&origin->view);
	origin_job_transition(step, ORIGIN_PLACING);
	placer_submit(&origin->placer, &step->placement, clock_ns());
	placer_force(&origin->placer, &step->placement, node->index);
	offer(step, node->index);
}

static void carry_out_decisions(struct origin *origin)
{
	struct placement *placement;

	while ((placement = placer_next(&origin->placer, clock_ns()))) {
		if (placement->decision.kind == DECISION_FAIL)
			origin_job_transition(placement->context, ORIGIN_QUEUED);
		else
			offer(placement->context, placement->decision.node);
	}
}

/* A detached job waits even for nodes that we do not know yet, unless it was declined. */
static bool is_unplaceable(const struct origin_job *job)
{
	const struct constraints *constraints = &job->constraints;

	if (!job->spec->detached || constraints->fallback)
		return !constraints_can_be_met(constraints, true);
	return constraints->excluded_count && !constraints_can_be_met(constraints, false) &&
	       (constraints->only || clock_ns() - job->origin->since_ns > ADOPTION_NS);
}

static void fall_back(struct origin_job *job)
{
	char warning[TEXT_SIZE];

	constraints_fall_back(&job->constraints, warning);
	origin_job_warn(job, warning);
	job->placement.policy = job->constraints.policy;
}

/* An attached job needs no check that some node suits it, since it fails in the queue at once. */
static int check_constraints(const struct origin_job *job, struct error *error)
{
	int err = constraints_check_requirement(&job->constraints, error);

	if (err || !job->spec->detached || constraints_can_be_met(&job->constraints, false))
		return err;
	return constraints_explain(&job->constraints, error);
}

/* A plan names each pilot job's node, and does without a node whose pilots are refused. */
static bool is_planned_for_suspect(const struct origin_job *job)
{
	const struct constraints *constraints = &job->constraints;

	job->origin->placer.now_ns = clock_ns();
	return constraints->asked->planned && constraints->only && constraints->policy->avoids &&
	       suspects_bar_for_others(&job->origin->placer, &job->placement,
				       constraints->only->index);
}

int origin_check_placeable(struct origin_job *job, struct error *error)
{
	if (is_planned_for_suspect(job))
		return error_set(error, EAGAIN, "it fails lines that run on other nodes");
	if (job->constraints.fallback && (is_unplaceable(job) || check_constraints(job, error)))
		fall_back(job);
	return check_constraints(job, error);
}

static void give_up(struct origin_job *job)
{
	struct error error;

	if (job->constraints.fallback) {
		fall_back(job);
		origin_job_transition(job, ORIGIN_QUEUED);
		return;
	}
	job->origin->counters.unplaced++;
	origin_job_finish(job, JOB_FAILED, constraints_explain(&job->constraints, &error),
			  error.text);
}

static double score(void *context, unsigned int node)
{
	const struct origin_job *job = context;

	return order_score(constraints_order(&job->constraints),
			   job->origin->cluster->members[node]);
}

/* Only the oldest job of each class is looked at. */
static struct origin_job *find_unplaceable(const struct origin *origin)
{
	for_each_class(class, &origin->queue)
		if (class->jobs && is_unplaceable(origin_job_of(class->jobs)))
			return origin_job_of(class->jobs);
	return NULL;
}

/* An agent that has just started may not have heard yet that the node is back. */
static bool must_inquire(const struct origin_job *job)
{
	return job->silent_node && member_serves(job->silent_node, job->key.user) &&
	       (job->silent_node->up || clock_ns() - job->origin->since_ns < ADOPTION_NS);
}

void origin_schedule(void *context)
{
	struct origin *origin = context;
	struct queued_job *next;
	struct origin_job *job;
	u64 deadline_ns;

	if (origin->limits_changes != origin->cluster->changes) {
		origin->limits_changes = origin->cluster->changes;
		origin->limits = limits_in_force(origin->cluster);
		allocator_review(&origin->allocator);
	}
	cluster_view_update(&origin->view);
	if (origin->is_paused)
		return;
	carry_out_decisions(origin);
	/* One job at a time, since each offer takes some of a node's room. */
	while ((next = queue_next(&origin->queue, clock_ns()))) {
		job = origin_job_of(next);
		if (must_inquire(job)) {
			origin_job_transition(job, ORIGIN_INQUIRING);
			continue;
		}
		origin_job_transition(job, ORIGIN_PLACING);
		job->placement.score = *constraints_order(&job->constraints) ? score : NULL;
		placer_submit(&origin->placer, &job->placement, clock_ns());
		carry_out_decisions(origin);
	}
	while ((job = find_unplaceable(origin)))
		give_up(job);
	allowances_update(&origin->allowances);
	pending_send(&origin->pending);
	origin_scan_peers(origin);
	deadline_ns = placer_deadline(&origin->placer);
	if (deadline_ns)
		watch_within(&origin->schedule, deadline_ns - min(deadline_ns, clock_ns()));
}
