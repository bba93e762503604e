// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/constraints.h"

#include "agent/values.h"
#include "base/program.h"
#include "base/words.h"
#include "policy/policy.h"

#define SHARING_ADVICE "add it to jobs.shared_dirs if it is, or use --any-dir"

static bool is_under(const char *path, const char *directories)
{
	char directory[PATH_MAX];

	while (next_word(&directories, directory)) {
		size_t length = strlen(directory);

		while (length && directory[length - 1] == '/')
			length--;
		if (!strncmp(path, directory, length) && (!path[length] || path[length] == '/'))
			return true;
	}
	return false;
}

int constraints_init(struct constraints *constraints, const Wire__Wishes *wishes,
		     struct cluster *cluster, const struct config *config, struct error *error)
{
	const char *policy = *wishes->policy ? wishes->policy : config->policy;

	*constraints = (struct constraints){ cluster, policy_find(policy) };
	if (!constraints->policy)
		return check_policy(policy, error);
	if (*wishes->node) {
		constraints->policy = &policy_pinned;
		constraints->only = cluster_find(cluster, wishes->node);
		if (!constraints->only)
			return error_set(error, ENOENT,
					 "there is no node '%s'; 'lsctl nodes' lists them",
					 wishes->node);
	}
	constraints->directory = must(strndup(wishes->directory, PATH_MAX));
	constraints->verify_directory = !constraints->only && !wishes->any_directory &&
					!is_under(wishes->directory, config->shared_dirs);
	constraints->stays_on_machine = constraints->verify_directory &&
					!wishes->directory_on_network;
	return 0;
}

void constraints_exit(struct constraints *constraints)
{
	free(constraints->directory);
	free(constraints->excluded);
}

static bool has_directory(const struct constraints *constraints, const struct member *node)
{
	const struct member *self = constraints->cluster->self;

	return !constraints->stays_on_machine || node == self ||
	       (*self->status.machine && !strcmp(node->status.machine, self->status.machine));
}

static bool suits(void *context, unsigned int index)
{
	const struct constraints *constraints = context;
	const struct member *node = constraints->cluster->members[index];

	for (unsigned int i = 0; i < constraints->excluded_count; i++)
		if (constraints->excluded[i] == index)
			return false;
	return (!constraints->only || node == constraints->only) &&
	       has_directory(constraints, node);
}

struct placement constraints_placement(struct constraints *constraints)
{
	return (struct placement){ constraints->policy, suits, constraints };
}

void constraints_exclude(struct constraints *constraints, const struct member *node,
			 const char *why)
{
	unsigned int count = ++constraints->excluded_count;

	if (count == 1)
		error_set(&constraints->first_reason, 0, "%s did not take the job: %s", node->name,
			  why);
	constraints->excluded = must(reallocarray(constraints->excluded, count, sizeof(count)));
	constraints->excluded[count - 1] = node->index;
}

/* A node that would take jobs, and is free if @free_only, but for the directory. */
static const struct member *missed_node(const struct constraints *constraints, bool free_only)
{
	for (unsigned int i = 0; i < constraints->cluster->member_count; i++) {
		const struct member *node = constraints->cluster->members[i];

		if (node->up && node->status.takes_jobs && !has_directory(constraints, node) &&
		    (!free_only || node->status.state == LOADSHARE_UNDERLOADED))
			return node;
	}
	return NULL;
}

int constraints_explain(const struct constraints *constraints, struct error *error)
{
	const struct member *only = constraints->only;
	const char *reason = constraints->first_reason.text;

	if (constraints->excluded_count > 1)
		return error_set(error, EHOSTUNREACH, "%s (%u nodes were tried)", reason,
				 constraints->excluded_count);
	if (constraints->excluded_count)
		return error_set(error, EHOSTUNREACH, "%s", reason);
	if (constraints->policy == &policy_local)
		only = constraints->cluster->self;
	if (only)
		return error_set(error, EHOSTUNREACH, "%s %s; choose another from 'lsctl nodes'",
				 only->name,
				 only->up ? "is a client and takes no jobs" : "is down");
	if (missed_node(constraints, false))
		return error_set(
			error, EXDEV,
			"this node takes no jobs, and %s is not known to be shared; " SHARING_ADVICE,
			constraints->directory);
	return error_set(error, EHOSTUNREACH, "no node that takes jobs is up; see 'lsctl nodes'");
}

bool constraints_kept_local(const struct constraints *constraints, struct error *warning)
{
	const struct member *node = missed_node(constraints, true);

	if (!node || constraints->policy == &policy_local)
		return false;
	error_set(warning, 0,
		  "staying here though %s is free: %s is not known to be shared; " SHARING_ADVICE,
		  node->name, constraints->directory);
	return true;
}
