// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/constraints.h"

#include "agent/common/node_expr.h"
#include "base/program.h"
#include "base/units.h"
#include "job/directory.h"
#include "policy/policy.h"

static bool is_path_enough(const Wire__Constraints *asked, const struct config *config)
{
	return asked->any_directory || path_is_under(asked->directory, config->shared_dirs);
}

bool constraints_may_travel(const Wire__Constraints *asked, const struct config *config)
{
	return asked->directory_on_network || is_path_enough(asked, config);
}

Wire__Bring *constraints_settle_bring(const Wire__Constraints *asked, const struct config *config)
{
	Wire__Bring *bring = asked->bring;
	bool has_unshared = false;

	if (!bring ||
	    (!bring->is_asked && (!config->bring || constraints_may_travel(asked, config))))
		return NULL;
	for (size_t i = 0; i < bring->n_directories; i++) {
		Wire__BroughtDirectory *directory = bring->directories[i];

		directory->is_shared = path_is_under(directory->path, config->shared_dirs);
		has_unshared |= !directory->is_shared;
	}
	return has_unshared ? bring : NULL;
}

int constraints_validate(const Wire__Constraints *asked, const struct cluster *cluster,
			 struct error *error)
{
	if (!asked || strlen(asked->directory) >= PATH_MAX ||
	    strlen(asked->suggestion) >= NODE_NAME_SIZE ||
	    (asked->bring && !bring_is_valid(asked->bring)))
		return error_set(error, EINVAL, "the request is garbled");
	if (*asked->node && !cluster_find(cluster, asked->node))
		return error_set(error, ENOENT, "there is no node '%s'; 'lsctl nodes' lists them",
				 asked->node);
	if (asked->resources && asked->resources->time_ms > TIME_MAX_MS)
		return error_set(error, EINVAL, "--time is at most ten years");
	if (*asked->policy && check_policy(asked->policy, error))
		return error_append(error, -EINVAL,
				    "; or service:NAME for a scheduler of your own");
	return requirement_check(asked->requirement, cluster, error) ?:
		       order_check(asked->order, cluster, error);
}

static bool takes_jobs(const struct member *node)
{
	return node->up && profile_takes_jobs(&node->profile);
}

bool constraints_need_survey(const Wire__Constraints *asked, const struct cluster *cluster)
{
	enum requirement_result best = REQUIREMENT_UNMET;

	for (unsigned int i = 0; i < cluster->member_count && best != REQUIREMENT_MET; i++) {
		const struct member *node = cluster->members[i];

		if (takes_jobs(node) && (!*asked->node || !strcmp(asked->node, node->name)))
			best = max(best, requirement_test(asked->requirement, node));
	}
	return best == REQUIREMENT_UNKNOWN;
}

void constraints_init(struct constraints *constraints, const Wire__Constraints *asked,
		      struct cluster *cluster, const struct config *config)
{
	*constraints = (struct constraints){ .asked = asked,
					     .cluster = cluster,
					     .config = config,
					     .policy = policy_find(asked->policy) ?:
							       policy_find(config->policy),
					     .resources = resources_from_wire(asked->resources) };
	if (asked->prefers_automaton && policy_find(config->policy) == &policy_automaton)
		constraints->policy = &policy_automaton_for_batch;
	if (*asked->node) {
		/* A planned job keeps its policy, as any but "local" accepts the one node. */
		if (!asked->planned || constraints->policy == &policy_local)
			constraints->policy = &policy_pinned;
		constraints->only = cluster_find_or_add(cluster, asked->node);
		constraints->is_pinned = !asked->planned &&
					 !(asked->resources && asked->resources->gang);
	} else if (cluster_find(cluster, asked->suggestion)) {
		constraints->fallback = constraints->policy;
		constraints->policy = &policy_suggested;
		constraints->only = cluster_find(cluster, asked->suggestion);
	} else if (constraints->policy == &policy_local) {
		constraints->only = cluster->self;
		constraints->is_pinned = true;
	}
	if (constraints->only)
		member_hold(constraints->only);

	constraints->verify_directory = !constraints->is_pinned && !asked->bring &&
					!is_path_enough(asked, config);
	constraints->stays_on_machine = constraints->verify_directory &&
					!asked->directory_on_network;
}

struct placement constraints_placement(const struct constraints *constraints, const char *user,
				       const char *summary)
{
	const Wire__Constraints *asked = constraints->asked;
	const struct member *avoided = cluster_find(constraints->cluster, asked->avoid);
	u64 limit_ns = (asked->resources ? asked->resources->time_ms : 0) * NSEC_PER_MSEC;
	struct placement placement = {
		.policy = constraints->policy,
		.user = user,
		.keys = job_keys_from(user, asked->directory, summary, constraints->resources,
				      limit_ns),
		.is_unattended = asked->unattended,
		.is_presumed_long = limit_ns || asked->in_batch,
		.is_pinned = *asked->node && !asked->planned,
		.avoid_until_ns = avoided ? clock_ns() + RETRY_AVOIDS_NS : 0,
		.failed_node = avoided ? avoided->index : 0,
	};

	/* Every batch has the same program, so its file stands in for that. */
	if (asked->in_batch)
		placement.keys.program = hash_mix(placement.keys.command);
	return placement;
}

void constraints_exit(struct constraints *constraints)
{
	if (constraints->only)
		member_release(constraints->only);

	free(constraints->excluded);
	free(constraints->first_reason);
}

void constraints_confine(struct constraints *constraints, struct member *node)
{
	if (node)
		member_hold(node);
	if (constraints->only)
		member_release(constraints->only);
	constraints->only = node;
}

void constraints_fall_back(struct constraints *constraints, char warning[TEXT_SIZE])
{
	struct error why;

	constraints_explain(constraints, &why);
	snprintf(warning, TEXT_SIZE,
		 "placing the job by the default policy, since its scheduler's choice failed: %s",
		 why.text);
	constraints->policy = constraints->fallback;
	constraints->fallback = NULL;
	constraints_confine(constraints, constraints->policy == &policy_local ?
						 constraints->cluster->self :
						 NULL);
}

bool constraints_brings_to(const struct constraints *constraints, const struct member *node)
{
	return constraints->asked->bring && !member_shares_machine(node);
}

bool constraints_verify_program(const struct constraints *constraints)
{
	const struct cluster *cluster = constraints->cluster;

	for (unsigned int i = 1; !constraints->is_pinned && i < cluster->member_count; i++)
		if (member_is_listed(cluster->members[i]) &&
		    strcmp(cluster->members[i]->profile.architecture,
			   cluster->self->profile.architecture) != 0)
			return true;
	return false;
}

static bool has_directory(const struct constraints *constraints, const struct member *node)
{
	return !constraints->stays_on_machine || member_shares_machine(node);
}

/* The most that one job can have there. */
static struct resources largest_job(const struct member *node)
{
	struct resources most = node->profile.capacity;

	most.cpus = min(most.cpus, node->profile.user_cpus_max ?: most.cpus);
	return most;
}

static bool serves_user(const struct constraints *constraints, const struct member *node)
{
	return !constraints->user || member_serves(node, constraints->user);
}

static bool is_candidate(const struct constraints *constraints, const struct member *node)
{
	return (!constraints->only || node == constraints->only) && member_is_listed(node) &&
	       node->profile.role != ROLE_CLIENT &&
	       node->profile.features >= constraints->features && serves_user(constraints, node);
}

static bool is_wanted(const struct constraints *constraints, const struct member *node)
{
	return is_candidate(constraints, node) &&
	       requirement_test(constraints->asked->requirement, node) != REQUIREMENT_UNMET;
}

static bool is_large_enough(const struct constraints *constraints, const struct member *node)
{
	return resources_cover(largest_job(node), constraints->resources);
}

static bool is_suitable(const struct constraints *constraints, const struct member *node)
{
	for (unsigned int i = 0; i < constraints->excluded_count; i++)
		if (constraints->excluded[i] == node->index)
			return false;
	return is_large_enough(constraints, node) && has_directory(constraints, node);
}

bool constraints_allow(const struct constraints *constraints, const struct member *node)
{
	return is_suitable(constraints, node) && is_wanted(constraints, node);
}

const char *constraints_why_not(const struct constraints *constraints, const struct member *node)
{
	if (constraints->only && node != constraints->only)
		return "is not the job's node";
	if (node->profile.role == ROLE_CLIENT)
		return "is a client, and takes no jobs";
	if (!serves_user(constraints, node))
		return "is limited to other users, or this node is";
	if (!is_candidate(constraints, node))
		return "has an older loadshare, which lacks one of the job's options";
	if (!is_wanted(constraints, node))
		return "does not meet the job's requirement";
	if (!is_large_enough(constraints, node))
		return "is too small for the job";
	if (!has_directory(constraints, node))
		return "is not known to share the job's directory";
	return is_suitable(constraints, node) ? NULL : "has declined the job";
}

bool constraints_can_be_met(const struct constraints *constraints, bool now)
{
	for (unsigned int i = 0; i < constraints->cluster->member_count; i++) {
		const struct member *node = constraints->cluster->members[i];

		if ((!now || takes_jobs(node)) && is_candidate(constraints, node) &&
		    is_suitable(constraints, node) &&
		    requirement_could_hold(constraints->asked->requirement, node))
			return true;
	}
	return false;
}

const char *constraints_order(const struct constraints *constraints)
{
	if (constraints->only)
		return "";
	return *constraints->asked->order ? constraints->asked->order : constraints->config->order;
}

void constraints_exclude(struct constraints *constraints, const struct member *node,
			 const char *why)
{
	unsigned int count = constraints->excluded_count++;

	if (!constraints->first_reason)
		constraints->first_reason = format_text("%s did not take the job: %s", node->name,
							why);
	constraints->excluded = grow_array(constraints->excluded, count, sizeof(count));
	constraints->excluded[count] = node->index;
}

/* A node that only the directory keeps the job from. With @free_only it must be free too. */
static const struct member *missed_node(const struct constraints *constraints, bool free_only)
{
	for (unsigned int i = 0; i < constraints->cluster->member_count; i++) {
		const struct member *node = constraints->cluster->members[i];

		if (takes_jobs(node) && is_wanted(constraints, node) &&
		    is_large_enough(constraints, node) && !has_directory(constraints, node) &&
		    (!free_only || (node->fresh && node->status.state == LOADSHARE_UNDERLOADED)))
			return node;
	}
	return NULL;
}

/* Returns 0 if some node is large enough for the job. */
static int explain_size(const struct constraints *constraints, struct error *error)
{
	const struct member *only = constraints->only;
	const struct resources *resources = &constraints->resources;
	const char *where = only			     ? only->name :
			    *constraints->asked->requirement ? "any such node" :
							       "any node";
	char wanted[UNITS_TEXT_SIZE];
	struct resources most = {};

	for (unsigned int i = 0; i < constraints->cluster->member_count; i++) {
		const struct member *node = constraints->cluster->members[i];
		struct resources largest = largest_job(node);

		if (!is_wanted(constraints, node))
			continue;
		if (is_large_enough(constraints, node))
			return 0;
		most.cpus = max(most.cpus, largest.cpus);
		most.gpus = max(most.gpus, largest.gpus);
		most.memory = max(most.memory, largest.memory);
	}
	if (!most.cpus)
		return 0;
	if (resources->cpus > most.cpus)
		return error_set(error, E2BIG,
				 "--cpus %u is more than %s gives one user; the most is %u",
				 resources->cpus, where, most.cpus);
	if (resources->gpus > most.gpus)
		return error_set(error, E2BIG,
				 "--gpus %u is more than %s has for jobs; the most is %u",
				 resources->gpus, where, most.gpus);
	if (resources->memory > most.memory)
		return error_set(error, E2BIG,
				 "--mem %s is more than %s has for jobs; the most is %lluM",
				 show_size(resources->memory, wanted), where, most.memory >> 20);
	return error_set(error, E2BIG,
			 "no one node has all those CPUs, GPUs and memory; ask for less");
}

int constraints_check_requirement(const struct constraints *constraints, struct error *error)
{
	const struct member *only = constraints->only;

	if (!*constraints->asked->requirement || (only && !takes_jobs(only)))
		return 0;
	for (unsigned int i = 0; i < constraints->cluster->member_count; i++)
		if (is_wanted(constraints, constraints->cluster->members[i]))
			return 0;
	return error_set(error, ENOENT,
			 "%s %s the requirement '%.200s'; 'lsctl nodes --json' shows what each has",
			 only ? only->name : "no node", only ? "does not meet" : "meets",
			 constraints->asked->requirement);
}

/* Returns 0 unless the job could run but for the nodes' release. */
static int explain_features(const struct constraints *constraints, struct error *error)
{
	struct constraints any_release = *constraints;

	any_release.features = 0;
	if (constraints_can_be_met(constraints, false) ||
	    !constraints_can_be_met(&any_release, false))
		return 0;
	return error_set(
		error, EOPNOTSUPP,
		"%s has an older loadshare, which lacks one of the job's options; upgrade it",
		constraints->only ? constraints->only->name : "each node that suits the job");
}

int constraints_explain(const struct constraints *constraints, struct error *error)
{
	const struct member *only = constraints->only;

	if (constraints->excluded_count > 1)
		return error_set(error, EHOSTUNREACH, "%s (%u nodes were tried)",
				 constraints->first_reason, constraints->excluded_count);
	if (constraints->excluded_count)
		return error_set(error, EHOSTUNREACH, "%s", constraints->first_reason);
	if (only && !serves_user(constraints, only))
		return error_set(error, EPERM, "%s does not speak for %s",
				 member_speaks_for(only, constraints->user) ? "this node" :
									      only->name,
				 constraints->user);
	if (!only && constraints->user &&
	    !member_speaks_for(constraints->cluster->self, constraints->user) &&
	    !takes_jobs(constraints->cluster->self))
		return error_set(error, EPERM, "this node does not speak for %s",
				 constraints->user);
	if (explain_features(constraints, error))
		return -EOPNOTSUPP;
	if (constraints_check_requirement(constraints, error))
		return -ENOENT;
	if (explain_size(constraints, error))
		return -E2BIG;
	if (only && takes_jobs(only) && !has_directory(constraints, only))
		return error_set(error, EXDEV, "%s is not known to be shared; " BRINGING_ADVICE,
				 constraints->asked->directory);
	if (only && only->up && *only->profile.drain_reason)
		return error_set(error, EHOSTUNREACH,
				 "%s is draining; choose another from 'lsctl nodes' (%s)",
				 only->name, only->profile.drain_reason);
	if (only)
		return error_set(error, EHOSTUNREACH, "%s %s; choose another from 'lsctl nodes'",
				 only->name,
				 !only->up ? "is down" :
				 only->profile.role == ROLE_CLIENT ?
					     "is a client and takes no jobs" :
					     "is draining");
	if (missed_node(constraints, false))
		return error_set(
			error, EXDEV,
			"this node cannot take the job, and %s is not known to be shared; " BRINGING_ADVICE,
			constraints->asked->directory);
	return error_set(error, EHOSTUNREACH, "no node that takes %sjobs is up; see 'lsctl nodes'",
			 resources_is_empty(constraints->resources) &&
					 !*constraints->asked->requirement ?
				 "" :
				 "such ");
}

bool constraints_kept_local(const struct constraints *constraints, char warning[TEXT_SIZE])
{
	const struct member *node = missed_node(constraints, true);

	if (!node)
		return false;
	snprintf(warning, TEXT_SIZE,
		 "staying here though %s is free: %s is not known to be shared; " BRINGING_ADVICE,
		 node->name, constraints->asked->directory);
	return true;
}

void constraints_warn_if_confined(const struct constraints *constraints, char warning[TEXT_SIZE])
{
	if (missed_node(constraints, false))
		snprintf(
			warning, TEXT_SIZE,
			"the job can run only on this machine: %s is not known to be shared; " BRINGING_ADVICE,
			constraints->asked->directory);
}
