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

static bool is_limited(const struct origin_job *job)
{
	return job->state == ORIGIN_QUEUED &&
	       allowances_are_spent(&job->origin->allowances, &job->queued);
}

void delay_explain(const struct origin_job *job, char text[TEXT_SIZE])
{
	const struct constraints *constraints = &job->constraints;
	const char *where = constraints->only ? constraints->only->name : "a suitable node";
	const struct member *roomy = find_roomy_node(job);

	if (is_limited(job))
		snprintf(
			text, TEXT_SIZE,
			"your other jobs to end, since you are at limits.user_cpus or limits.user_gpus");
	else if (job->node)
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

static void explain_lack(struct resources wanted, struct resources spare, char text[TEXT_SIZE])
{
	char list[TEXT_SIZE] = "";

	if (wanted.cpus > spare.cpus)
		append_into(list, ", %u of the %u CPUs", spare.cpus, wanted.cpus);
	if (wanted.gpus > spare.gpus)
		append_into(list, ", %u of the %u GPUs", spare.gpus, wanted.gpus);
	if (wanted.memory > spare.memory)
		append_into(list, ", %llu of the %llu MiB", spare.memory >> 20,
			    wanted.memory >> 20);
	snprintf(text, TEXT_SIZE, "has free only%s that the job needs", list + 1);
}

/* For a node that has the job's resources to spare. */
static const char *explain_refusal(const struct origin_job *job, const struct member *node)
{
	if (job->node == node)
		return "is being offered the job";
	if (is_limited(job))
		return "has room";
	if (is_avoided(job, node))
		return "is avoided, since it has failed such jobs or has too little memory available";
	if (node->status.lacks_memory)
		return "is short of memory";
	if (node->status.state != LOADSHARE_UNDERLOADED)
		return "is busy with other work";
	return "has room, but keeps it for jobs that are ahead";
}

void delay_explain_node(const struct origin_job *job, const struct member *node,
			char text[TEXT_SIZE])
{
	const char *why = constraints_why_not(&job->constraints, node);

	if (!why && !node->up)
		why = "is down";
	else if (!why && node->profile.draining)
		why = "is draining";
	else if (!why && !node->fresh)
		why = "has yet to be asked";
	else if (!why && is_at_limit(job, node))
		why = "has as many CPUs of yours as jobs.max_cpus_per_user allows";
	if (why || resources_cover(node->status.spare, job->constraints.resources))
		snprintf(text, TEXT_SIZE, "%s", why ?: explain_refusal(job, node));
	else
		explain_lack(job->constraints.resources, node->status.spare, text);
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
	const char *reason = find_obstacle(job)	     ?:
				     is_limited(job) ? "limit" :
			     waits_for_turn(job)     ? "turn" :
						       NULL;
	u64 start_ns = !reason && job->queued.class ? job->queued.class->start_ns : 0;

	record->reason = (char *)(reason ?: "resources");
	if (start_ns && job->state == ORIGIN_QUEUED)
		record->expected_start_ms = wall_clock_ms() +
					    (start_ns - min(start_ns, clock_ns())) / NSEC_PER_MSEC;
}
