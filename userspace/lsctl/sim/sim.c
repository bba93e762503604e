// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/sim/sim.h"

#include <fcntl.h>

#include "base/words.h"
#include "lsctl/common/same_file.h"

enum {
	OPTION_PARAMETER = OPTION_OWN,
	OPTION_SET,
	OPTION_POLICY,
	OPTION_SWEEP,
	OPTION_SUBMIT,
	OPTION_TRACE,
	OPTION_SAVE_TRACE,
	OPTION_SVG
};

/* clang-format off */
#define PARAMETER(name) { name, required_argument, NULL, OPTION_PARAMETER }
/* clang-format on */

static const struct option options[] = {
	{ "set", required_argument, NULL, OPTION_SET },
	{ "policy", required_argument, NULL, OPTION_POLICY },
	{ "sweep", required_argument, NULL, OPTION_SWEEP },
	{ "submit", no_argument, NULL, OPTION_SUBMIT },
	{ "trace", required_argument, NULL, OPTION_TRACE },
	{ "save-trace", required_argument, NULL, OPTION_SAVE_TRACE },
	{ "svg", required_argument, NULL, OPTION_SVG },
	PARAMETER("seed"),
	PARAMETER("nodes"),
	PARAMETER("cpus"),
	PARAMETER("speed"),
	PARAMETER("memory"),
	PARAMETER("loss"),
	PARAMETER("some"),
	PARAMETER("threshold"),
	PARAMETER("delay"),
	PARAMETER("cost"),
	PARAMETER("status-age"),
	PARAMETER("workload"),
	PARAMETER("jobs"),
	PARAMETER("load"),
	PARAMETER("rate"),
	PARAMETER("work"),
	PARAMETER("lengths"),
	PARAMETER("shape"),
	PARAMETER("burst"),
	PARAMETER("origins"),
	PARAMETER("io"),
	PARAMETER("mem"),
	{},
};

struct sim_args {
	struct invocation *invocation;
	struct setting {
		const char *name, *value;
	} * settings;
	size_t setting_count;
	const char *trace, *saved_trace, *svg;
	bool wants_all;
	struct study study;
};

/* A NULL @value stands for each value of the sweep. */
static void add_setting(struct sim_args *args, const char *name, const char *value)
{
	args->settings[args->setting_count++] = (struct setting){ .name = name, .value = value };
}

static void add_policy(struct sim_args *args, const struct policy *policy)
{
	struct study *study = &args->study;

	for (size_t i = 0; i < study->policy_count; i++)
		if (study->policies[i] == policy)
			return;
	study->policies[study->policy_count++] = policy;
}

static void parse_policies(struct sim_args *args, const char *list)
{
	char name[PATH_MAX];
	struct error why;

	while (next_word(&list, name)) {
		const struct policy *policy;
		bool is_known = false;

		for (size_t i = 0; (policy = simulated_policy(i)); i++) {
			if (strcmp(name, "all") != 0 && strcmp(name, policy->name) != 0)
				continue;
			add_policy(args, policy);
			is_known = true;
		}
		if (!is_known && check_policy(name, &why))
			bad_usage(args->invocation, "%s, or else exact, pooled, easy or all",
				  why.text);
		args->wants_all |= !strcmp(name, "all");
	}
}

static void drop_other_ideals(struct sim_args *args)
{
	struct study *study = &args->study;
	size_t kept = 0;

	for (size_t i = 0; i < study->policy_count; i++) {
		if (policy_can_simulate(study->policies[i], study->submits))
			study->policies[kept++] = study->policies[i];
		else if (!args->wants_all)
			bad_usage(args->invocation, "the ideal %s is for use %s --submit",
				  study->policies[i]->name, study->submits ? "without" : "with");
	}
	study->policy_count = kept;
}

/* Cuts NAME=VALUE at the equals sign, and returns VALUE. */
static char *split(const struct invocation *invocation, char *pair)
{
	char *value = strchr(pair, '=');

	if (!value || !value[1])
		bad_usage(invocation, "--%s takes NAME=VALUE", invocation->option_name);
	*value = '\0';
	return value + 1;
}

static void parse_sweep(struct sim_args *args, char *pair)
{
	struct study *study = &args->study;
	char *list = split(args->invocation, pair);

	if (study->swept)
		bad_usage(args->invocation, "give --sweep once");
	study->swept = pair;
	while (list && study->value_count < STUDY_VALUES_MAX)
		study->values[study->value_count++] = strsep(&list, ",");
	if (list)
		bad_usage(args->invocation, "a sweep has at most %d values", STUDY_VALUES_MAX);
}

static void parse_own_options(struct sim_args *args)
{
	struct invocation *invocation = args->invocation;
	struct study *study = &args->study;
	int option;

	while ((option = next_option(invocation, "", options, NULL)) != -1) {
		if (option == OPTION_PARAMETER)
			add_setting(args, invocation->option_name, optarg);
		else if (option == OPTION_SET)
			add_setting(args, optarg, split(invocation, optarg));
		else if (option == OPTION_POLICY)
			parse_policies(args, optarg);
		else if (option == OPTION_SUBMIT)
			study->submits = true;
		else if (option == OPTION_SWEEP)
			parse_sweep(args, optarg);
		else
			store_once(invocation, option == OPTION_TRACE ? &args->trace :
					       option == OPTION_SVG   ? &args->svg :
									&args->saved_trace);
	}
	operands(invocation, 0, 0);
	drop_other_ideals(args);
	if (!study->policy_count)
		add_policy(args, policies[0]);
	if (study->swept)
		add_setting(args, study->swept, NULL);
	else
		study->value_count = 1;
	if (study->swept && !strcmp(study->swept, "nodes") && args->trace &&
	    !strcmp(args->trace, "-"))
		bad_usage(invocation,
			  "a sweep of nodes reads the trace again for each, so it needs a file");
	if (study->swept && args->saved_trace)
		bad_usage(invocation, "a sweep has no one trace to save");
	check_files_differ({ "--trace", args->trace, O_RDONLY }, { "--svg", args->svg, O_WRONLY },
			   { "--save-trace", args->saved_trace, O_WRONLY });
}

/* When to apply a setting. A workload gives defaults, and --load and --some depend on the rest. */
static int pass_of(const char *name)
{
	if (!strcmp(name, "workload"))
		return 0;
	return !strcmp(name, "some") || !strcmp(name, "load") ? 2 : 1;
}

static void build_scenario(const struct sim_args *args, const char *swept_value,
			   struct scenario *scenario)
{
	const struct setting *end = args->settings + args->setting_count;
	bool has_nodes = false;
	struct error why;

	scenario_init(scenario);
	scenario->submits = args->study.submits;
	for (int pass = 0; pass < 3; pass++) {
		for (const struct setting *setting = args->settings; setting < end; setting++) {
			const char *name = setting->name, *value = setting->value ?: swept_value;

			has_nodes |= !strcmp(name, "nodes");
			if (args->trace && scenario_is_for_workload(name))
				bad_usage(
					args->invocation,
					"--%s is for jobs that are generated, and not for a trace",
					name);
			if (pass_of(name) == pass && scenario_set(scenario, name, value, &why))
				bad_usage(args->invocation, "%s %.100s: %s", name, value, why.text);
		}
	}
	if (args->trace && !has_nodes)
		bad_usage(args->invocation, "a trace needs --nodes");
	if (scenario_check(scenario, &why))
		bad_usage(args->invocation, "%s", why.text);
}

static int run_policies(const struct study *study, const struct scenario *scenario,
			const struct trace *trace, struct result *result, struct error *error)
{
	int err = 0;

	for (size_t i = 0; !err && i < study->policy_count; i++, result++) {
		*result = (struct result){ .nodes = scenario->nodes,
					   .seed = scenario->seed,
					   .jobs = trace->count,
					   .tasks = trace->tasks,
					   .skipped = trace->skipped };
		err = simulate(scenario, trace, study->policies[i], &result->outcome, error);
		if (!err)
			statistics_compute(&result->statistics, scenario, trace,
					   result->outcome.responses);
		free(result->outcome.responses);
	}
	return err;
}

static int run_study(struct sim_args *args, struct trace *trace, struct error *error)
{
	struct scenario *scenario = allocate(struct scenario);
	struct study *study = &args->study;
	int err = 0;

	/* So that a mistake in the last value is found before the first is run. */
	for (size_t i = 0; i < study->value_count; i++)
		build_scenario(args, study->values[i], scenario);
	for (size_t i = 0; !err && i < study->value_count; i++) {
		build_scenario(args, study->values[i], scenario);
		if (!i || !args->trace || !strcmp(study->swept, "nodes")) {
			trace_exit(trace);
			trace->is_whole = study->submits;
			err = args->trace ? trace_read(trace, args->trace, scenario->nodes, error) :
					    workload_generate(scenario, trace, error);
		}
		if (!err)
			err = run_policies(study, scenario, trace,
					   study->results + i * study->policy_count, error);
	}
	free(scenario);
	return err;
}

static void write_trace(const void *trace, FILE *file)
{
	trace_write(trace, file);
}

static int report(const struct sim_args *args, const struct trace *trace)
{
	if (args->invocation->json)
		print_json(stdout, study_describe(&args->study));
	else
		study_show(&args->study);
	return (args->svg ? save_file(args->svg, study_draw, &args->study) : 0) |
	       (args->saved_trace ? save_file(args->saved_trace, write_trace, trace) : 0);
}

static int run(struct invocation *invocation)
{
	struct sim_args args = { .invocation = invocation };
	struct study *study = &args.study;
	int status = EXIT_FAILURE;
	struct trace trace = {};
	struct error error;

	args.settings = allocate_array(struct setting, invocation->argc);
	parse_own_options(&args);
	study->results = allocate_array(struct result, study->value_count * study->policy_count);
	if (run_study(&args, &trace, &error))
		say("%s", error.text);
	else
		status = report(&args, &trace);
	trace_exit(&trace);
	free(study->results);
	free(args.settings);
	return status;
}

const struct command command_sim = {
	.name = "sim",
	.synopsis = "[--trace FILE | --workload W] [OPTIONS]",
	.summary = "Simulate policies on a job log or a model workload",
	.help = "It runs the agents' own policies, with their defaults, and needs no agent. A\n"
		"time T is in seconds, or has one of the units us, ms, s, m, h and d.\n\n"
		"  --policy P,...      any policies; the ideals exact and pooled; or all\n"
		"                      (automaton)\n"
		"  --submit            jobs are submitted whole, with --cpus and --time, and wait\n"
		"                      in the agents' queues. The ideal is then easy\n"
		"  --threshold X       a node is overloaded from X jobs for each CPU (1)\n"
		"  --set KEY=VALUE     a setting of the agents', such as placement.probe_limit=5\n"
		"  --sweep NAME=A,...  run with each value of an option or setting, such as\n"
		"                      threshold=1,2,3\n"
		"  --seed S            the same gives the same results (1)\n"
		"  --svg FILE          also draw the sweep, or else the run over time\n"
		"  --save-trace FILE   also write the jobs as CSV\n\n"
		"The cluster:\n"
		"  --nodes N           how many (the workload's)\n"
		"  --cpus N, --speed X, --loss X each one's CPUs (1), their speed (1), its share\n"
		"                      of lost messages (0)\n"
		"  --memory SIZE       each one's memory (enough)\n"
		"  --some A-B:K=V,...  for nodes A to B, from 0: cpus, speed, calibrated,\n"
		"                      memory, loss, refusals, fails, mended=T or down=T-T\n"
		"  --delay T           of a message (0.2ms)\n"
		"  --cost T            of a message, in CPU time at each end (0)\n"
		"  --status-age T      nodes measure and tell their status only every T\n\n"
		"The jobs:\n"
		"  --trace FILE        SWF, or CSV with arrival,origin,work; gzipped or not; -\n"
		"                      for stdin\n"
		"  --workload W        poisson (the default), kunz, ashraf-steady, ashraf-peak,\n"
		"                      balance or lab\n"
		"  --jobs N            how many\n"
		"  --load X            the share of the cluster that they need\n"
		"  --rate R            or jobs a second at each node; or a curve that repeats:\n"
		"                      T:R,T:R...\n"
		"  --work T            their mean length\n"
		"  --lengths L         exponential, constant, or lognormal or pareto with --shape\n"
		"                      X (1.5)\n"
		"  --mem SIZE          the memory that each uses (none)\n"
		"  --burst N           they come in groups of N on average\n"
		"  --origins N         they all come to the first N nodes\n"
		"  --io T              for kunz: what reading or writing a record adds (0)\n",
	.example = "lsctl sim --nodes 128 --trace jobs.swf.gz --policy all --svg policies.svg",
	.run = run,
};
