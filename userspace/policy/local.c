// SPDX-License-Identifier: GPL-2.0-or-later
/* No load sharing: the baseline that the other policies are measured against. */
#include "policy/policy.h"

static struct decision choose(struct placer *placer, const struct placement *job, bool may_hold)
{
	return (struct decision){
		.kind = node_is_eligible(placer, job, PLACER_SELF) ? DECISION_OFFER : DECISION_FAIL,
		.node = PLACER_SELF,
		.force = true,
		.reason = "the policy is local",
	};
}

const struct policy policy_local = { "local", choose };
