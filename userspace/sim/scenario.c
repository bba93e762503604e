// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/scenario.h"

#include <errno.h>
#include <math.h>

#include "base/units.h"
#include "base/words.h"
#include "sim/trace.h"

struct parameter {
	const char *name;
	enum {
		INTEGER,
		REAL,
		SECONDS,
		CHOICE,
		OTHER
	} kind;
	size_t offset;
	double least, most;
	const char *words[6];
	int (*set)(void *field, const char *value, struct error *why);
};

#define AT(field) offsetof(struct scenario, field)
#define TUNING_PARAMETER(name, initial, least, most) \
	{ "placement." #name, INTEGER, AT(tuning.name), least, most },

static int set_outage(void *field, const char *value, struct error *why)
{
	struct machine *machine = field;
	char text[64], *until = text, *from;

	copy_text(text, value);
	from = strsep(&until, "-");
	machine->up = INFINITY;
	if (parse_seconds(from, TRACE_ARRIVAL_MAX, &machine->down, why) ||
	    (until && parse_seconds(until, TRACE_ARRIVAL_MAX, &machine->up, why)))
		return -EINVAL;
	if (machine->up <= machine->down)
		return error_set(why, EINVAL, "it must come up after it goes down");
	return 0;
}

static int set_mib(void *field, const char *value, struct error *why)
{
	u64 bytes;

	if (parse_size(value, &bytes, why))
		return -EINVAL;
	if (bytes >> 20 < 1 || bytes >> 20 > ~0U)
		return error_set(why, EINVAL, "expected a size from 1M to 4000T");
	*(u32 *)field = bytes >> 20;
	return 0;
}

static const struct parameter machine_parameters[] = {
	{ "cpus", INTEGER, offsetof(struct machine, cpus), 1, 16384 },
	{ "speed", REAL, offsetof(struct machine, speed), 0.001, 1000 },
	{ "calibrated", REAL, offsetof(struct machine, calibrated), 0.001, 1000 },
	{ "memory", OTHER, offsetof(struct machine, memory_mib), .set = set_mib },
	{ "fails", REAL, offsetof(struct machine, fails), 0, 1 },
	{ "mended", SECONDS, offsetof(struct machine, mended), 0, TRACE_ARRIVAL_MAX },
	{ "loss", REAL, offsetof(struct machine, loss), 0, 0.9 },
	{ "refusals", REAL, offsetof(struct machine, refusals), 0, 1 },
	{ "down", OTHER, .set = set_outage },
	{},
};

static const struct parameter *find(const struct parameter *parameter, const char *name)
{
	while (parameter->name && strcmp(parameter->name, name) != 0)
		parameter++;
	return parameter->name ? parameter : NULL;
}

static int store(void *object, const struct parameter *parameter, const char *value,
		 struct error *why)
{
	void *field = (char *)object + parameter->offset;

	switch (parameter->kind) {
	case INTEGER:
		return parse_number(value, (u32)parameter->least, (u32)parameter->most, field, why);
	case REAL:
		return parse_real(value, parameter->least, parameter->most, field, why);
	case SECONDS:
		return parse_seconds(value, parameter->most, field, why);
	case CHOICE:
		return parse_choice(value, parameter->words, field, why);
	default:
		return parameter->set(field, value, why);
	}
}

static int set_machines(struct scenario *scenario, u32 first, u32 last, const char *name,
			const char *value, struct error *why)
{
	const struct parameter *parameter = find(machine_parameters, name);
	int err = 0;

	if (!parameter)
		return error_set(why, EINVAL, "there is no parameter '%.60s'", name);
	while (!err && first <= last)
		err = store(&scenario->machines[first++], parameter, value, why);
	return err;
}

/* FIRST[-LAST]:NAME=VALUE,... */
static int set_some(void *field, const char *value, struct error *why)
{
	struct scenario *scenario = field;
	const char *list = strchr(value, ':');
	char word[PATH_MAX], *second;
	u32 first, last;

	if (!list++ || !*list)
		return error_set(why, EINVAL,
				 "expected nodes and what they have, such as 0-3:speed=0.5,cpus=2");
	format_into(word, "%.*s", (int)(list - 1 - value), value);
	second = word;
	if (parse_number(strsep(&second, "-"), 0, scenario->nodes - 1, &first, why) ||
	    parse_number(second ?: word, first, scenario->nodes - 1, &last, why))
		return error_prefix(why, -EINVAL, "for a node, ");
	while (next_word(&list, word)) {
		second = word;
		strsep(&second, "=");
		if (set_machines(scenario, first, last, word, second ?: "", why))
			return error_prefix(why, -EINVAL, "for %.60s, ", word);
	}
	return 0;
}

static int set_rate(void *field, const char *value, struct error *why)
{
	struct scenario *scenario = field;

	scenario->load = 0;
	return curve_parse(&scenario->rate, value, why);
}

static int set_workload(void *field, const char *value, struct error *why)
{
	static const char *const names[] = { "poisson",	    "kunz",    "ashraf-steady",
					     "ashraf-peak", "balance", "lab",
					     NULL };
	static const struct preset {
		const char *rate;
		double load, work;
		u32 nodes, jobs, burst;
		bool is_kunz, is_lab;
	} presets[] = {
		{ .rate = "1", .load = 0.8, .work = 1 },
		{ .rate = "0.14", .work = KUNZ_WORK, .nodes = 5, .is_kunz = true },
		{ .rate = "0.106", .work = 5.67 },
		/* A hundred periods, so that each batch of the statistics has as many peaks. */
		{ .rate = "0:0.09,20m:0.09,30m:0.26,40m:0.09,120m:0.09",
		  .work = 5.67,
		  .jobs = 600000 },
		{ .rate = "1", .load = 0.8, .work = 10, .burst = 8 },
		/* Four times as many sessions begin at noon as at midnight. */
		{ .rate = "0:1,12h:4,24h:1",
		  .load = 0.7,
		  .work = 1,
		  .jobs = 30000,
		  .is_lab = true },
	};
	struct scenario *scenario = field;
	u32 choice;

	if (parse_choice(value, names, &choice, why))
		return -EINVAL;
	scenario->nodes = presets[choice].nodes ?: 8;
	scenario->jobs = presets[choice].jobs ?: 200000;
	scenario->burst = presets[choice].burst;
	scenario->work = presets[choice].work;
	scenario->load = presets[choice].load;
	scenario->is_kunz = presets[choice].is_kunz;
	scenario->is_lab = presets[choice].is_lab;
	return curve_parse(&scenario->rate, presets[choice].rate, why);
}

static const struct parameter workload_parameters[] = {
	{ "workload", OTHER, .set = set_workload },
	{ "jobs", INTEGER, AT(jobs), 1, TRACE_TASKS_MAX },
	{ "origins", INTEGER, AT(origins), 1, MEMBERS_MAX },
	{ "burst", INTEGER, AT(burst), 1, 100000 },
	{ "lengths", CHOICE, AT(lengths),
	  .words = { "exponential", "lognormal", "pareto", "constant" } },
	{ "rate", OTHER, .set = set_rate },
	{ "load", REAL, AT(load), 0.001, 100 },
	{ "work", SECONDS, AT(work), 0, 1e6 },
	{ "shape", REAL, AT(shape), 0, 10 },
	{ "mem", OTHER, AT(job_memory_mib), .set = set_mib },
	{ "io", SECONDS, AT(io), 0, 1 },
	{},
};

static const struct parameter cluster_parameters[] = {
	{ "seed", INTEGER, AT(seed), 0, ~0U },
	{ "nodes", INTEGER, AT(nodes), 1, MEMBERS_MAX },
	{ "some", OTHER, .set = set_some },
	{ "threshold", REAL, AT(threshold), 0.001, 1e6 },
	{ "delay", SECONDS, AT(delay), 0, 1 },
	{ "cost", SECONDS, AT(cost), 0, 10 },
	{ "status-age", SECONDS, AT(status_age), 0, 86400 },
	{ "placement.learn", CHOICE, AT(tuning.learn), .words = { "no", "yes" } },
	TUNING_NUMBERS(TUNING_PARAMETER){},
};

void scenario_init(struct scenario *scenario)
{
	struct error why;

	*scenario = (struct scenario){ .seed = 1,
				       .threshold = 1,
				       .delay = 0.0002,
				       .tuning = TUNING_DEFAULTS,
				       .origins = MEMBERS_MAX,
				       .shape = 1.5 };
	for (size_t i = 0; i < ARRAY_SIZE(scenario->machines); i++)
		scenario->machines[i] = (struct machine){ .cpus = 1, .speed = 1 };
	set_workload(scenario, "poisson", &why);
}

int scenario_set(struct scenario *scenario, const char *name, const char *value, struct error *why)
{
	const struct parameter *parameter = find(workload_parameters, name) ?:
						    find(cluster_parameters, name);

	return parameter ? store(scenario, parameter, value, why) :
			   set_machines(scenario, 0, MEMBERS_MAX - 1, name, value, why);
}

bool scenario_is_for_workload(const char *name)
{
	return find(workload_parameters, name);
}

int scenario_check(const struct scenario *scenario, struct error *why)
{
	if (scenario->work < 1e-6)
		return error_set(why, EINVAL, "--work is at least 1us");
	if (scenario->lengths == LENGTHS_PARETO && scenario->shape <= 1)
		return error_set(why, EINVAL,
				 "Pareto lengths have no mean unless --shape is above 1");
	if (scenario->io > 0 && !scenario->is_kunz)
		return error_set(why, EINVAL, "only the jobs of --workload kunz have --io");
	if (scenario->is_lab && scenario->load == 0)
		return error_set(why, EINVAL, "--workload lab needs --load with --rate");
	for (u32 node = 0; node < scenario->nodes; node++)
		if (scenario->machines[node].up == 0 && scenario->machines[node].fails < 1)
			return 0;
	return error_set(why, EINVAL, "at least one node must never be down, nor fail every job");
}

u32 scenario_cpus_max(const struct scenario *scenario)
{
	u32 most = 0;

	for (u32 node = 0; node < scenario->nodes; node++)
		most = max(most, scenario->machines[node].cpus);
	return most;
}

double scenario_capacity(const struct scenario *scenario)
{
	double capacity = 0;

	for (u32 node = 0; node < scenario->nodes; node++)
		capacity += scenario->machines[node].cpus * scenario->machines[node].speed;
	return capacity;
}
