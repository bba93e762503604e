// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For a job that names its node, or whose scheduler has. There is no choice to make, wait for or
 * learn from.
 */
#include "policy/policy.h"

static struct decision choose(struct placer *placer, const struct placement *job, bool may_hold)
{
	struct decision decision = policy_share_least_loaded(placer, job);

	decision.reason = job->policy == &policy_pinned ? "it was asked for" :
							  "its scheduler named it";
	return decision;
}

const struct policy policy_pinned = { "pinned", choose };
const struct policy policy_suggested = { "suggested", choose };
