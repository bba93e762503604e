// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/statistics.h"

#include <math.h>

#include "base/program.h"

/*
 * Jobs that arrive together wait together, so their responses are far from independent. The results
 * of long batches nearly are, and the margin comes from their spread, by Student's t.
 */
#define BATCHES 20
#define STUDENT_T 2.093
#define BATCH_MIN 5UL

#define RECOVERED 1.1

static int compare_samples(const void *a, const void *b)
{
	return ORDER(*(const double *)a, *(const double *)b);
}

/* Sorts @samples. A percentile is the least sample with that share of samples at or below it. */
static void measure(double *samples, size_t count, double results[MEASURES])
{
	static const size_t percents[] = {
		[MEASURE_P50] = 50, [MEASURE_P95] = 95, [MEASURE_P99] = 99
	};
	double sum = 0;

	qsort(samples, count, sizeof(*samples), compare_samples);
	for (size_t i = 0; i < count; i++)
		sum += samples[i];
	results[MEASURE_MEAN] = sum / (double)count;
	for (int which = MEASURE_P50; which < MEASURES; which++)
		results[which] = count ? samples[(count * percents[which] - 1) / 100] : NAN;
}

static void estimate(double *samples, size_t count, struct estimate estimates[MEASURES])
{
	double batches[BATCHES][MEASURES], whole[MEASURES];

	for (size_t batch = 0; batch < BATCHES; batch++) {
		size_t from = count * batch / BATCHES;

		measure(samples + from, count * (batch + 1) / BATCHES - from, batches[batch]);
	}
	measure(samples, count, whole);
	for (int which = 0; which < MEASURES; which++) {
		double squares = 0;

		for (size_t batch = 0; batch < BATCHES; batch++)
			squares += pow(batches[batch][which] - whole[which], 2);
		estimates[which].value = whole[which];
		estimates[which].margin = STUDENT_T * sqrt(squares / (BATCHES - 1) / BATCHES);
		if (count < BATCHES * BATCH_MIN)
			estimates[which].margin = NAN;
	}
}

/* For how long each step of the series is covered by spans, which may wrap round many times. */
struct cover {
	double laps, begun[SERIES_STEPS], part[SERIES_STEPS];
};

/* Adds, or with @sign -1 takes away, the span from zero to @steps. */
static void cover_until(struct cover *cover, double steps, double sign)
{
	size_t step = (size_t)fmod(steps, SERIES_STEPS);

	cover->laps += sign * floor(steps / SERIES_STEPS);
	cover->begun[step] += sign;
	cover->part[step] += sign * (steps - floor(steps));
}

static double covered(const struct cover *cover, size_t step)
{
	double total = cover->laps + cover->part[step];

	while (++step < SERIES_STEPS)
		total += cover->begun[step];
	return total;
}

/* The series ends with the last arrival, after which the cluster only drains. */
static void compute_series(struct statistics *statistics, const struct trace *trace,
			   const double *responses, double period)
{
	double last = to_seconds(trace->jobs[trace->count - 1].at_ns), arrivals[SERIES_STEPS] = {};
	double step = statistics->step = (period > 0 ? period : last * 1.001 + 1e-6) / SERIES_STEPS;
	struct cover present = {}, observed = {};

	cover_until(&observed, last / step, 1);
	for (size_t i = 0; i < trace->count; i++) {
		double at = to_seconds(trace->jobs[i].at_ns);
		size_t arrived = (size_t)fmod(at / step, SERIES_STEPS);

		cover_until(&present, fmin(at + responses[i], last) / step, 1);
		cover_until(&present, at / step, -1);
		statistics->arrivals_response[arrived] += responses[i];
		arrivals[arrived]++;
	}
	for (size_t i = 0; i < SERIES_STEPS; i++) {
		double span = covered(&observed, i);

		statistics->jobs_present[i] = span > 0 ? fmax(covered(&present, i), 0) / span : NAN;
		statistics->arrivals_response[i] /= arrivals[i];
	}
}

static double find_recovery(const struct statistics *statistics, struct peak peak)
{
	size_t before = max((size_t)(peak.begins / statistics->step), 1UL);
	double usual = 0;

	for (size_t i = 0; i < before; i++)
		usual += statistics->jobs_present[i] / (double)before;
	for (size_t i = (size_t)ceil(peak.ends / statistics->step); i < SERIES_STEPS; i++)
		if (statistics->jobs_present[i] <= RECOVERED * usual)
			return (double)i * statistics->step - peak.ends;
	return NAN;
}

void statistics_compute(struct statistics *statistics, const struct scenario *scenario,
			const struct trace *trace, const double *responses)
{
	double *samples = allocate_array(double, trace->count), members[CLASS_COUNT] = {}, work = 0;
	double period = curve_period(&scenario->rate);
	size_t count = 0;

	*statistics = (struct statistics){};
	for (size_t i = 0; i < trace->count; i++) {
		const struct arrival *job = &trace->jobs[i];

		if (job->work_ns)
			samples[count++] = responses[i] / to_seconds(job->work_ns);
		work += to_seconds(job->work_ns) * job->tasks * job->cpus;
		statistics->class_response[job->class] += responses[i];
		members[job->class]++;
	}
	estimate(samples, count, statistics->slowdown);
	estimate(memcpy(samples, responses, trace->count * sizeof(*samples)), trace->count,
		 statistics->response);
	free(samples);
	for (int class = 0; class < CLASS_COUNT; class ++)
		statistics->class_response[class] /= members[class];
	statistics->load = work / scenario_capacity(scenario) /
			   to_seconds(trace->jobs[trace->count - 1].at_ns);

	compute_series(statistics, trace, responses, period);
	statistics->recovery = period > 0 ? find_recovery(statistics, curve_peak(&scenario->rate)) :
					    NAN;
}
