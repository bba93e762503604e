// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Arrivals are drawn at the highest rate that any node ever has, and each is kept with the chance
 * of its own node's rate at the time. This is the thinning of Lewis and Shedler.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "sim/world.h"

/* Kunz's Table 1. Rates are per second. A node's remaining tasks are CPU-bound. */
#define KUNZ_RATE 0.14
static const struct kunz_node {
	double arrival_rate, service_rate, balanced, io;
} kunz_nodes[] = {
	{ 0.102, 0.224, 0.355, 0.350 }, { 0.036, 0.196, 0.053, 0.789 },
	{ 0.020, 0.210, 0.048, 0.952 }, { 0.130, 0.176, 0.159, 0.062 },
	{ 0.140, 0.209, 0.097, 0.171 },
};

/* A node's share of the scenario's rate, its jobs' mean work, and its row if it has one. */
struct source {
	double share, work;
	const struct kunz_node *row;
};

static struct source source_at(const struct scenario *scenario, u32 node)
{
	const struct kunz_node *row = &kunz_nodes[node % ARRAY_SIZE(kunz_nodes)];

	if (!scenario->is_kunz)
		return (struct source){ .share = 1, .work = scenario->work };
	return (struct source){ .share = row->arrival_rate / KUNZ_RATE,
				.work = scenario->work / KUNZ_WORK / row->service_rate,
				.row = row };
}

static double stretch_by_io(const struct scenario *scenario, enum kunz_class class)
{
	return 1 + 2 * kunz_classes[class].records * scenario->io;
}

static double work_per_arrival(const struct scenario *scenario, struct source source)
{
	const struct kunz_node *row = source.row;

	if (!row)
		return source.work;
	return source.share * source.work *
	       (row->balanced * stretch_by_io(scenario, CLASS_BALANCED) +
		row->io * stretch_by_io(scenario, CLASS_IO) +
		(1 - row->balanced - row->io) * stretch_by_io(scenario, CLASS_CPU));
}

/* What the rates must be multiplied by to give the load that was asked for. */
static double rate_factor(const struct scenario *scenario)
{
	double work = 0;

	for (u32 node = 0; node < scenario->nodes; node++)
		work += work_per_arrival(scenario, source_at(scenario, node));
	return scenario->load * scenario_capacity(scenario) / (work * curve_mean(&scenario->rate));
}

/* With a mean of one. */
static double draw_length(const struct scenario *scenario, unsigned short *random)
{
	double shape = scenario->shape;

	switch (scenario->lengths) {
	case LENGTHS_LOGNORMAL:
		return exp(shape * draw_normal(random) - shape * shape / 2);
	case LENGTHS_PARETO:
		return (shape - 1) / shape * exp(draw_exponential(random) / shape);
	case LENGTHS_CONSTANT:
		return 1;
	default:
		return draw_exponential(random);
	}
}

static struct arrival draw_job(const struct scenario *scenario, u32 node, double time,
			       unsigned short *random)
{
	struct source source = source_at(scenario, node);
	double work = source.work * draw_length(scenario, random), draw;
	enum kunz_class class = CLASS_NONE;

	if (source.row) {
		draw = erand48(random) - source.row->balanced;
		class = draw < 0 ? CLASS_BALANCED : draw < source.row->io ? CLASS_IO : CLASS_CPU;
		work *= stretch_by_io(scenario, class);
	}
	return (struct arrival){ .at_ns = to_ns(time),
				 .work_ns = to_ns(fmin(work, TRACE_WORK_MAX)),
				 .tasks = 1,
				 .memory_mib = scenario->job_memory_mib,
				 .user = node % scenario->origins,
				 .origin = node % scenario->origins,
				 .class = class };
}

int workload_generate(const struct scenario *scenario, struct trace *trace, struct error *why)
{
	double highest = curve_peak(&scenario->rate).rate, time = 0;
	double factor = scenario->load > 0 ? rate_factor(scenario) : 1;
	double gap = 1 / (highest * factor * scenario->nodes);
	unsigned short random[3];

	if (scenario->is_lab)
		return lab_generate(scenario, trace, why);
	seed_random(random, scenario->seed, "workload");
	while (trace->count < scenario->jobs) {
		u32 node = (u32)(erand48(random) * scenario->nodes), size = 1;

		/* In BALANCE's groups, both the size and the time between are uniform. */
		if (scenario->burst)
			size += (u32)(erand48(random) * (2 * scenario->burst - 1));
		time += gap * (scenario->burst ? 2 * scenario->burst * erand48(random) :
						 draw_exponential(random));
		if (!(time <= TRACE_ARRIVAL_MAX))
			return error_set(why, EINVAL, TOO_MANY_JOBS);
		if (erand48(random) * highest >=
		    source_at(scenario, node).share * curve_rate(&scenario->rate, time))
			continue;
		for (; size && trace->count < scenario->jobs; size--)
			trace_add(trace, draw_job(scenario, node, time, random), why);
	}
	return 0;
}
