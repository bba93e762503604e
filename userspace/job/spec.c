// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/spec.h"

#include "job/record.h"

static Wire__JobSpec *copy_with(Wire__JobSpec spec, Wire__Resources *resources)
{
	Wire__Constraints constraints = WIRE(constraints);
	Wire__Resources none = WIRE(resources);
	Wire__Array array;

	if (spec.constraints)
		constraints = *spec.constraints;
	constraints.resources = resources ?: constraints.resources ?: &none;
	spec.constraints = &constraints;
	spec.command.len = 0;
	if (spec.array) {
		array = *spec.array;
		array.n_ranges = 0;
		spec.array = &array;
	}
	return wire_copy(&spec.base);
}

Wire__JobSpec *spec_copy(const Wire__JobSpec *spec)
{
	return copy_with(*spec, NULL);
}

Wire__JobSpec *spec_from_offer(const Wire__Offer *offer)
{
	Wire__JobSpec spec = WIRE(job_spec, .detached = offer->detached, .group = offer->group);

	return offer->spec ? spec_copy(offer->spec) : copy_with(spec, offer->resources);
}

static Wire__JobSpec attached_part_of(const Wire__JobSpec *spec)
{
	return (Wire__JobSpec)WIRE(job_spec, .constraints = spec->constraints,
				   .parent = spec->parent, .step_of = spec->step_of,
				   .comment = spec->comment, .takes_part_of = spec->takes_part_of,
				   .name = strlen(spec->name ?: "") < JOB_NAME_SIZE ? spec->name :
										      "");
}

/* A user's process may have written @record, so its sizes are checked and not all of it is taken.
 */
Wire__JobSpec *spec_from_record(const Wire__Record *record, Wire__Resources *resources)
{
	Wire__JobSpec spec = WIRE(job_spec, .retries = record->retries);
	char summary[SUMMARY_SIZE];

	if (record->spec && wire__job_spec__get_packed_size(record->spec) <= SPEC_SIZE_MAX)
		spec = record->detached ? *record->spec : attached_part_of(record->spec);
	copy_text(summary, record->summary);
	spec.summary = summary;
	spec.detached = record->detached;
	spec.group = NULL;
	return copy_with(spec, resources);
}

Wire__Offer spec_to_offer(Wire__JobSpec *spec)
{
	return (Wire__Offer)WIRE(offer, .spec = spec, .resources = spec->constraints->resources,
				 .detached = spec->detached, .group = spec->group);
}

Wire__Record spec_to_record(Wire__JobSpec *spec)
{
	return (Wire__Record)WIRE(record, .spec = spec, .summary = spec->summary,
				  .detached = spec->detached, .status = -1);
}
