// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Arrivals are drawn at the highest rate that any node ever has, and each is kept with the chance
 * of its own node's rate at the time. This is the thinning of Lewis and Shedler.
 */
#include "sim/workload.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Kunz's Table 1. Rates are a second, and the rest of a host's tasks are CPU-bound. */
#define KUNZ_RATE 0.14
static const struct host {
	double arrival_rate, service_rate, balanced, io;
} kunz_hosts[] = {
	{ 0.102, 0.224, 0.355, 0.350 }, { 0.036, 0.196, 0.053, 0.789 },
	{ 0.020, 0.210, 0.048, 0.952 }, { 0.130, 0.176, 0.159, 0.062 },
	{ 0.140, 0.209, 0.097, 0.171 },
};

/* Of the scenario's rate, and the mean work. */
struct source {
	double share, work;
	const struct host *host;
};

static struct source source_at(const struct scenario *scenario, u32 node)
{
	const struct host *host = &kunz_hosts[node % ARRAY_SIZE(kunz_hosts)];

	if (!scenario->is_kunz)
		return (struct source){ 1, scenario->work };
	return (struct source){ host->arrival_rate / KUNZ_RATE,
				scenario->work / KUNZ_WORK / host->service_rate, host };
}

static double stretch_by_io(const struct scenario *scenario, enum job_class class)
{
	return 1 + 2 * job_classes[class].records * scenario->io;
}

static double work_per_arrival(const struct scenario *scenario, struct source source)
{
	const struct host *host = source.host;

	if (!host)
		return source.work;
	return source.share * source.work *
	       (host->balanced * stretch_by_io(scenario, CLASS_BALANCED) +
		host->io * stretch_by_io(scenario, CLASS_IO) +
		(1 - host->balanced - host->io) * stretch_by_io(scenario, CLASS_CPU));
}

/* What the rates must be multiplied by to give the load that was asked for. */
static double rate_factor(const struct scenario *scenario)
{
	double work = 0;

	for (u32 node = 0; node < scenario->nodes; node++)
		work += work_per_arrival(scenario, source_at(scenario, node));
	return scenario->load > 0 ? scenario->load * scenario_capacity(scenario) /
					    (work * curve_mean(&scenario->rate)) :
				    1;
}

static double exponential(unsigned short *random)
{
	return -log(1 - erand48(random));
}

/* With a mean of one. */
static double draw_length(const struct scenario *scenario, unsigned short *random)
{
	double shape = scenario->shape, drawn = exponential(random);

	switch (scenario->lengths) {
	case LENGTHS_LOGNORMAL:
		/* Box and Muller's normal variate. */
		return exp(shape * sqrt(2 * drawn) * cos(2 * M_PI * erand48(random)) -
			   shape * shape / 2);
	case LENGTHS_PARETO:
		return (shape - 1) / shape * exp(drawn / shape);
	case LENGTHS_CONSTANT:
		return 1;
	default:
		return drawn;
	}
}

static struct arrival draw_job(const struct scenario *scenario, u32 node, double time,
			       unsigned short *random)
{
	struct source source = source_at(scenario, node);
	double work = source.work * draw_length(scenario, random), lot;
	enum job_class class = CLASS_NONE;

	if (source.host) {
		lot = erand48(random) - source.host->balanced;
		class = lot < 0 ? CLASS_BALANCED : lot < source.host->io ? CLASS_IO : CLASS_CPU;
		work *= stretch_by_io(scenario, class);
	}
	return (struct arrival){ to_ns(time), to_ns(fmin(work, TRACE_WORK_MAX)), 1,
				 node % scenario->origins, class };
}

int workload_generate(const struct scenario *scenario, struct trace *trace, struct error *why)
{
	double highest = curve_peak(&scenario->rate).rate, time = 0;
	double gap = 1 / (highest * rate_factor(scenario) * scenario->nodes);
	unsigned short random[3];

	seed_random(random, scenario->seed, "workload");
	while (trace->count < scenario->jobs) {
		u32 node = (u32)(erand48(random) * scenario->nodes), size = 1;

		/* In BALANCE's groups, both the size and the time between are uniform. */
		if (scenario->burst)
			size += (u32)(erand48(random) * (2 * scenario->burst - 1));
		time += gap * (scenario->burst ? 2 * scenario->burst * erand48(random) :
						 exponential(random));
		if (!(time <= TRACE_ARRIVAL_MAX))
			return error_set(
				why, EINVAL,
				"so many jobs would take over a century to arrive; ask for fewer");
		if (erand48(random) * highest >=
		    source_at(scenario, node).share * curve_rate(&scenario->rate, time))
			continue;
		for (; size && trace->count < scenario->jobs; size--)
			trace_add(trace, draw_job(scenario, node, time, random), why);
	}
	return 0;
}
