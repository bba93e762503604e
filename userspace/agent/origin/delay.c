// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/delay.h"

#include "base/units.h"
#include "policy/policy.h"

static void explain_shortage(struct resources resources, const char *where, char text[TEXT_SIZE])
{
	char size[UNITS_TEXT_SIZE], options[96] = "";

	if (resources.cpus)
		append_into(options, " --cpus %u", resources.cpus);
	if (resources.gpus)
		append_into(options, " --gpus %u", resources.gpus);
	if (resources.memory)
		append_into(options, " --mem %s", show_size(resources.memory, size));
	snprintf(text, TEXT_SIZE, "%s to have room for%s", where, options);
}

static bool is_avoided(const struct origin_job *job, const struct member *node)
{
	return placer_avoids(&job->origin->placer, &job->placement, node->index);
}

/* A node that suits the job and has its resources to spare, or NULL. */
static const struct member *find_roomy_node(const struct origin_job *job)
{
	const struct constraints *constraints = &job->constraints;

	for (unsigned int i = 0; i < constraints->cluster->member_count; i++) {
		const struct member *node = constraints->cluster->members[i];

		if (node->fresh && profile_takes_jobs(&node->profile) &&
		    resources_cover(node->status.spare, constraints->resources) &&
		    constraints_allow(constraints, node) && !is_avoided(job, node))
			return node;
	}
	return NULL;
}

void delay_explain(const struct origin_job *job, char text[TEXT_SIZE])
{
	const struct constraints *constraints = &job->constraints;
	const char *where = constraints->only ? constraints->only->name : "a suitable node";
	const struct member *roomy = find_roomy_node(job);

	if (job->node)
		snprintf(text, TEXT_SIZE, "%s to %s", job->node->name,
			 job->state == ORIGIN_OFFERED ? "answer" : "start the job");
	else if (!roomy && !resources_is_empty(constraints->resources))
		explain_shortage(constraints->resources, where, text);
	else if (!roomy)
		snprintf(text, TEXT_SIZE, "%s to answer", where);
	else if (job->queued.class && queue_was_refused_at(&job->queued, roomy->index))
		snprintf(
			text, TEXT_SIZE,
			"its turn on %s: other jobs are ahead, you are at your limit there, or the node is short of memory or descriptors",
			roomy->name);
	else
		snprintf(text, TEXT_SIZE, "%s to be underloaded", where);
}

static bool is_at_limit(const struct origin_job *job, const struct member *node)
{
	const struct share_report *report = &node->status.shares;
	u32 cpus = max(job->constraints.resources.cpus, 1U);

	for (unsigned int i = 0; i < report->count; i++)
		if (report->users[i].user == user_key(job->key.user))
			cpus += report->users[i].use.cpus;
	return node->profile.user_cpus_max && cpus > node->profile.user_cpus_max;
}

/* The reason that no node would take the job even with room, or NULL. */
static const char *find_obstacle(const struct origin_job *job)
{
	const struct constraints *constraints = &job->constraints;
	const char *obstacle = NULL;

	for (unsigned int i = 0; i < constraints->cluster->member_count; i++) {
		const struct member *node = constraints->cluster->members[i];

		if (!node->up || !profile_takes_jobs(&node->profile) ||
		    !constraints_allow(constraints, node))
			continue;
		if (!is_at_limit(job, node))
			return NULL;
		obstacle = "limit";
	}
	return obstacle						 ?:
		       constraints_can_be_met(constraints, true) ? "requirement" :
								   "unreachable";
}

static bool waits_for_turn(const struct origin_job *job)
{
	const struct job_class *class = job->queued.class;
	const struct member *roomy;

	if (job->state != ORIGIN_QUEUED || !class || resources_is_empty(job->constraints.resources))
		return false;
	if (class->head != &job->queued || class->gatherer == PLACER_NOWHERE)
		return true;
	roomy = find_roomy_node(job);
	return roomy && roomy->status.state == LOADSHARE_UNDERLOADED &&
	       queue_was_refused_at(&job->queued, roomy->index);
}

void delay_describe(const struct origin_job *job, Wire__Record *record)
{
	const char *reason = find_obstacle(job) ?: waits_for_turn(job) ? "turn" : NULL;
	u64 start_ns = !reason && job->queued.class ? job->queued.class->start_ns : 0;

	record->reason = (char *)(reason ?: "resources");
	if (start_ns && job->state == ORIGIN_QUEUED)
		record->expected_start_ms = wall_clock_ms() +
					    (start_ns - min(start_ns, clock_ns())) / NSEC_PER_MSEC;
}
