// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/limits.h"

#include <errno.h>

#include "base/units.h"

void limits_publish(struct cluster *cluster, const struct limits *limits)
{
	const uint64_t values[PROFILE_LIMITS] = { limits->user_cpus,	   limits->user_gpus,
						  limits->default_time_ms, limits->max_time_ms,
						  limits->default_memory,  limits->max_memory };

	if (!memcmp(cluster->self->profile.limits, values, sizeof(values)))
		return;
	memcpy(cluster->self->profile.limits, values, sizeof(values));
	cluster_announce(cluster);
}

struct limits limits_in_force(const struct cluster *cluster)
{
	u64 least[PROFILE_LIMITS] = {};

	for (unsigned int i = 0; i < cluster->member_count; i++) {
		const struct member *node = cluster->members[i];

		if (i &&
		    (!node->up || !node->profile.features || node->profile.role != ROLE_SERVER))
			continue;
		for (size_t which = 0; which < PROFILE_LIMITS; which++)
			if (node->profile.limits[which] &&
			    (!least[which] || node->profile.limits[which] < least[which]))
				least[which] = node->profile.limits[which];
	}
	return (struct limits){ least[0], least[1], least[2], least[3], least[4], least[5] };
}

struct resources limits_charge(const Wire__JobSpec *spec)
{
	const Wire__Resources *asked = spec->constraints->resources;

	if (spec->parallel)
		return (struct resources){ .cpus = spec->parallel->ranks * spec->parallel->cpus,
					   .gpus = spec->parallel->ranks * spec->parallel->gpus };
	return (struct resources){ .cpus = asked->cpus, .gpus = asked->gpus };
}

/* With no default, a job gets the greatest. */
static u64 default_of(u64 usual, u64 greatest)
{
	return greatest ? min(usual ?: greatest, greatest) : usual;
}

int limits_apply(const struct limits *limits, Wire__JobSpec *spec, struct error *error)
{
	Wire__Resources *asked = spec->constraints->resources;
	uint64_t *memory = spec->parallel ? &spec->parallel->memory : &asked->memory;
	struct resources charge = limits_charge(spec);
	char given[UNITS_TEXT_SIZE], most[UNITS_TEXT_SIZE];

	/* These belong to another job. */
	if (asked->gang || spec->part_of || spec->step_of || spec->takes_part_of)
		return 0;
	if (limits->max_time_ms && asked->time_ms > limits->max_time_ms)
		return error_set(error, E2BIG,
				 "--time %s is more than limits.max_time, which is %s",
				 show_duration(asked->time_ms, given),
				 show_duration(limits->max_time_ms, most));
	if (limits->max_memory && *memory > limits->max_memory)
		return error_set(error, E2BIG, "--mem %s is more than limits.max_mem, which is %s",
				 show_size(*memory, given), show_size(limits->max_memory, most));
	if (limits->user_cpus && charge.cpus > limits->user_cpus)
		return error_set(error, E2BIG,
				 "%u CPUs are more than limits.user_cpus, which is %u", charge.cpus,
				 limits->user_cpus);
	if (limits->user_gpus && charge.gpus > limits->user_gpus)
		return error_set(error, E2BIG,
				 "--gpus %u is more than limits.user_gpus, which is %u",
				 charge.gpus, limits->user_gpus);
	asked->time_ms = asked->time_ms ?: default_of(limits->default_time_ms, limits->max_time_ms);
	*memory = *memory ?: default_of(limits->default_memory, limits->max_memory);
	return 0;
}
