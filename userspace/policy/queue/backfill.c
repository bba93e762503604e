// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/queue/backfill.h"

#include <math.h>
#include <stdlib.h>

/* The first guess at a length of which nothing is known. */
#define GUESS_NS NSEC_PER_SEC

/* Limits are mostly far too high, and the user's other jobs may be nothing like this one. */
static u64 first_estimate_ns(const struct demand *job, enum estimate_by by)
{
	if (!job->limit_ns)
		return job->length_ns ?: GUESS_NS;
	if (job->length_ns && by <= BY_LENGTH)
		return min(job->length_ns, job->limit_ns);
	if (job->guess_ns && by == BY_GUESS)
		return (u64)sqrt((double)min(job->guess_ns, job->limit_ns) * (double)job->limit_ns);
	return job->limit_ns;
}

/* A job that outlasts its estimate is expected to reach its limit, or else to run as long again. */
struct step expected_end(const struct demand *job, enum estimate_by by, u64 started_ns, u64 now_ns)
{
	u64 length_ns = first_estimate_ns(job, by);

	if (job->limit_ns && started_ns + length_ns <= now_ns)
		length_ns = job->limit_ns;
	/* Nodes' forecasts are compared, so these must not depend on when a length last doubled. */
	if (!job->limit_ns && by == BY_LENGTH && started_ns + length_ns <= now_ns)
		length_ns = 2 * (now_ns - started_ns);
	while (!job->limit_ns && started_ns + length_ns <= now_ns)
		length_ns *= 2;
	return (struct step){ .at_ns = max(started_ns + length_ns, now_ns),
			      .spare = job->resources,
			      .is_guess = !job->limit_ns &&
					  (length_ns != job->length_ns || by == BY_LIMIT) };
}

static int compare_steps(const void *a, const void *b)
{
	return ORDER(((const struct step *)a)->at_ns, ((const struct step *)b)->at_ns);
}

/* The first half of the forecast has the next ends, and the rest are spread over the others. */
void forecast_from(struct forecast *forecast, struct step *ends, size_t count,
		   struct resources spare)
{
	const size_t half = FORECAST_STEPS / 2;
	bool is_guess = false;

	qsort(ends, count, sizeof(*ends), compare_steps);
	for (struct step *end = ends; end < ends + count; end++) {
		spare = end->spare = resources_plus(spare, end->spare);
		is_guess = end->is_guess |= is_guess;
	}
	forecast->count = min(count, (size_t)FORECAST_STEPS);
	for (size_t i = 0; i < forecast->count; i++) {
		bool is_spread = i >= half && count > FORECAST_STEPS;

		forecast->steps[i] =
			ends[is_spread ? half - 1 + (count - half) * (i + 1 - half) / half : i];
	}
}

const struct step *forecast_first_with(const struct forecast *forecast, struct resources wanted)
{
	for (unsigned int i = 0; i < forecast->count; i++)
		if (resources_cover(forecast->steps[i].spare, wanted))
			return &forecast->steps[i];
	return NULL;
}

bool reservation_find(struct reservation *reservation, struct resources wanted, struct step *ends,
		      size_t count, struct resources spare)
{
	size_t needed = 0;

	qsort(ends, count, sizeof(*ends), compare_steps);
	for (; needed < count && !resources_cover(spare, wanted); needed++) {
		spare = resources_plus(spare, ends[needed].spare);
		reservation->at_ns = ends[needed].at_ns;
	}
	/*
	 * A job that is only guessed to end first makes no room, or each such job would let in
	 * another.
	 */
	while (needed--)
		if (ends[needed].is_guess &&
		    resources_cover(resources_minus(spare, ends[needed].spare), wanted))
			spare = resources_minus(spare, ends[needed].spare);
	reservation->beside = resources_minus(spare, wanted);
	return resources_cover(spare, wanted);
}

/* A new command of a user whose jobs are short is taken to need half of its limit. */
static u64 passing_length_ns(const struct demand *job)
{
	if (job->length_ns || !job->guess_ns || !job->limit_ns)
		return job->length_ns ?: job->limit_ns;
	return max(job->guess_ns, job->limit_ns / 2);
}

bool reservation_lets_pass(const struct reservation *reservation, const struct demand *job,
			   u64 now_ns)
{
	u64 length_ns = reservation->is_overdue ? job->limit_ns : passing_length_ns(job);

	return resources_cover(reservation->beside, job->resources) ||
	       (length_ns && now_ns + length_ns <= reservation->at_ns);
}
