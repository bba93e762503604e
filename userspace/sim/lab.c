// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The workload "lab": users who work in sessions, and run their own few commands again and again.
 * Commands differ widely in length and width, time limits are generous, and some runs stop early.
 */
#include <errno.h>
#include <math.h>

#include "base/program.h"
#include "sim/world.h"

#define USERS 60
#define COMMANDS 6
/* The shortest and the longest typical length, in seconds. */
#define LENGTH_MIN 20.0
#define LENGTH_MAX 20000.0
#define SESSION_JOBS 5
/* The mean time between a session's jobs, as a share of their length. */
#define THINKING 1.0
/* The chance that the user turns to another command; and that its runs then stop early. */
#define CHANGES 0.25
#define EARLY_STOPS 0.15

struct lab_command {
	double length, spread;
	u32 cpus, limit_s;
};

static double log_uniform(double least, double most, unsigned short *random)
{
	return least * pow(most / least, erand48(random));
}

/* A third are serial, and the rest have a power of two CPUs. Wide ones are shorter. */
static struct lab_command draw_command(u32 cpus_max, unsigned short *random)
{
	static const u32 limits[] = { 300, 900, 3600, 14400, 43200, 86400 };
	struct lab_command command = { .cpus = 1, .spread = log_uniform(0.1, 1.5, random) };
	double wanted;
	size_t at = 0;

	if (erand48(random) > 1.0 / 3)
		command.cpus <<= (int)(pow(erand48(random), 1.5) * log2(1.1 * cpus_max));
	command.cpus = min(command.cpus, cpus_max);
	command.length = log_uniform(LENGTH_MIN, LENGTH_MAX / (1 + 9.0 * command.cpus / cpus_max),
				     random);
	wanted = command.length * log_uniform(1.5, 20, random);
	while (at + 1 < ARRAY_SIZE(limits) && limits[at] < wanted)
		at++;
	command.limit_s = limits[at];
	return command;
}

static double draw_work(const struct lab_command *command, bool stops_early, unsigned short *random)
{
	if (stops_early)
		return log_uniform(1, LENGTH_MIN * 3, random);
	return fmin(command->length * exp(command->spread * draw_normal(random)), command->limit_s);
}

/* Adds a session, with times from its own start. Returns its CPU-seconds. */
static double add_session(const struct scenario *scenario, struct trace *trace,
			  struct lab_command commands[USERS][COMMANDS], unsigned short *random)
{
	u32 user = (u32)log_uniform(1, USERS + 1, random) - 1, which = 0;
	double time = 0, work = 0;
	bool stops_early = false;
	struct error why;

	do {
		const struct lab_command *command;
		struct arrival job;

		if (time == 0 || erand48(random) < CHANGES) {
			which = (u32)(erand48(random) * COMMANDS);
			stops_early = erand48(random) < EARLY_STOPS;
		}
		command = &commands[user][which];
		job = (struct arrival){ .at_ns = to_ns(time),
					.work_ns = to_ns(draw_work(command, stops_early, random)),
					.tasks = command->cpus,
					.limit_s = command->limit_s,
					.user = user,
					.command = which,
					.memory_mib = scenario->job_memory_mib,
					.origin = user % min(scenario->origins, scenario->nodes) };
		if (trace_add(trace, job, &why))
			break;
		work += to_seconds(job.work_ns) * job.tasks;
		time += 1 + THINKING * to_seconds(job.work_ns) * draw_exponential(random);
	} while (erand48(random) * SESSION_JOBS > 1 && trace->count < scenario->jobs);
	return work;
}

/* The sessions are drawn first, and then spread over the time that gives the load. */
int lab_generate(const struct scenario *scenario, struct trace *trace, struct error *why)
{
	struct lab_command commands[USERS][COMMANDS];
	double work = 0, span, start = 0, highest = curve_peak(&scenario->rate).rate;
	unsigned short random[3];

	seed_random(random, scenario->seed, "lab");
	for (size_t i = 0; i < ARRAY_SIZE(commands) * COMMANDS; i++)
		commands[i / COMMANDS][i % COMMANDS] = draw_command(scenario_cpus_max(scenario),
								    random);
	for (size_t count = 0; count < scenario->jobs; count = trace->count) {
		work += add_session(scenario, trace, commands, random);
		if (trace->count == count)
			return trace_add(trace, (struct arrival){ .tasks = TRACE_TASKS_MAX }, why);
	}
	span = work / scenario->load / scenario_capacity(scenario);
	if (!(span <= TRACE_ARRIVAL_MAX))
		return error_set(why, EINVAL, TOO_MANY_JOBS);
	for (struct arrival *job = trace->jobs; job < trace->jobs + trace->count; job++) {
		if (!job->at_ns)
			do
				start = span * erand48(random);
			while (erand48(random) * highest >= curve_rate(&scenario->rate, start));
		job->at_ns += to_ns(start);
	}
	trace_sort(trace);
	return 0;
}
