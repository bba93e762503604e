// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/submit/request.h"

#include <unistd.h>

#include "base/units.h"
#include "base/words.h"
#include "slurm/common/allocation.h"
#include "slurm/common/nodes.h"
#include "slurm/node/leader.h"
#include "slurm/parse/hostlist.h"
#include "slurm/submit/dependencies.h"
#include "slurm/submit/environment.h"
#include "slurm/submit/requirement.h"

#define NICE_DEFAULT 100
#define NICE_MAX 1000000

void request_check_values(const struct options *options)
{
	static const struct {
		const char *name, *values;
	} limited[] = {
		{ "begin", "now" }, { "distribution", "block cyclic *" }, { "exclusive", "" },
		{ "mpi", "none" },  { "open-mode", "append truncate" },
	};

	check_cluster_name(options);
	for (size_t i = 0; i < ARRAY_SIZE(limited); i++) {
		const char *value = option(options, limited[i].name);

		/* What follows a colon in --distribution is about sockets and cores. */
		if (value && *value &&
		    !has_word(limited[i].values,
			      brief_text("%.*s", (int)strcspn(value, ":"), value)))
			die("--%s=%s is not supported by loadshare", limited[i].name, value);
	}
}

void request_add_files(json_t *json, const struct options *options)
{
	static const char *const names[] = { "input", "output", "error" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *value = option(options, names[i]);

		if (value && json_object_set_new(
				     json, names[i],
				     json_string(strcasecmp(value, "none") ? value : "/dev/null")))
			die("--%s: the name is not UTF-8", names[i]);
	}
	if (!strcmp(option(options, "open-mode") ?: "", "append"))
		json_object_set_new(json, "append", json_true());
}

int request_patience(const struct options *options)
{
	const char *seconds = option(options, "immediate");

	return !seconds ? LOADSHARE_FOREVER :
	       *seconds ? (int)read_count(options, "immediate", 1) :
			  1;
}

void request_enter_directory(const struct options *options)
{
	const char *directory = option(options, "chdir");

	if (!directory)
		return;
	if (chdir(directory))
		die("--chdir %s: %m", directory);
	unsetenv("PWD");
	set_variable("PWD", "%s", get_current_dir_name() ?: "/");
}

static void set(const struct request *request, const char *name, const char *value)
{
	check(loadshare_job_set(request->job, name, value));
}

static void set_resources(struct request *request, const struct options *options,
			  const struct size *size)
{
	struct shape shape = request->shape;
	char names[TEXT_SIZE * 16] = "";
	json_t *name;
	size_t i;

	set(request, "cpus", brief_text("%llu", shape.cpus));
	if (shape.gpus)
		set(request, "gpus", brief_text("%llu", shape.gpus));
	if (shape.memory)
		set(request, "mem", brief_text("%lluM", shape.memory));
	if (read_minutes(options))
		set(request, "time", brief_text("%um", read_minutes(options)));
	json_array_foreach(size->nodelist, i, name)
		append_into(names, "%s%s", i ? "," : "", json_string_value(name));
	if (*names)
		set(request, "on", names);
	if (option(options, "exclusive"))
		set(request, "exclusive", NULL);
	if (shape.nodes > 1 || option(options, "exclusive")) {
		set(request, "nodes", brief_text("%u", shape.nodes));
		request->must_be_submitted = true;
	}
}

static void set_order(struct request *request, const struct options *options, const char *name)
{
	const char *nice = option(options, "nice");
	int amount = nice ? NICE_DEFAULT : 0;
	struct error why;

	if (nice && *nice)
		check_value(parse_integer(nice, NICE_MAX, &amount, &why), options, "nice", &why);
	if (amount)
		set(request, "priority", brief_text("%d", -amount));
	if (option(options, "hold"))
		set(request, "hold", NULL);
	dependencies_set(request->job, option(options, "dependency") ?: "", name);
	request->must_be_submitted |= amount || option(options, "hold") ||
				      option(options, "dependency");
}

static void add_warning(json_t *json, const struct options *options)
{
	struct time_warning warning;
	struct error why;

	if (!option(options, "signal"))
		return;
	check_value(slurm_parse_warning(option(options, "signal"), &warning, &why), options,
		    "signal", &why);
	json_object_update_new(json, json_pack("{si si ss}", "signal", warning.signal,
					       "signal_seconds", warning.seconds, "signal_to",
					       warning.is_for_script ? "script" : "steps"));
}

static json_t *describe(const struct options *options, const char *command, const struct size *size,
			struct shape shape)
{
	static const char *const as_given[] = { "account",   "comment", "constraint",
						"partition", "qos",	"wckey" };
	json_t *json = json_pack("{ss si si si si sI si}", "slurm", command, "version", 1, "nodes",
				 shape.nodes, "tasks", shape.tasks, "cpus_per_task",
				 size->cpus_per_task, "gpus", (json_int_t)shape.gpus, "minutes",
				 read_minutes(options));

	for (size_t i = 0; i < ARRAY_SIZE(as_given); i++)
		if (option(options, as_given[i]))
			json_object_set_new(json, as_given[i],
					    json_text(option(options, as_given[i])));
	if (json_array_size(size->nodelist))
		json_object_set_new(json, "nodelist", json_text(hostlist_compress(size->nodelist)));
	if (json_array_size(size->exclude))
		json_object_set_new(json, "exclude", json_text(hostlist_compress(size->exclude)));
	if (size->memory_per_cpu)
		set_count(json, "memory_per_cpu", size->memory_per_cpu);
	if (option(options, "exclusive"))
		json_object_set_new(json, "exclusive", json_true());
	add_warning(json, options);
	return json;
}

struct request request_new(const struct options *options, const char *command, const char *name)
{
	struct request request = { .job = must(loadshare_job_new(cluster())) };
	struct size size = size_read(options);
	char *requirement = requirement_from(options, &size), *json;
	const json_t *nodes = nodes_all();

	request_check_values(options);
	if (!!option(options, "mem") + !!option(options, "mem-per-cpu") +
		    !!option(options, "mem-per-gpu") >
	    1)
		die("give only one of --mem, --mem-per-cpu and --mem-per-gpu");
	if (*requirement) {
		nodes = check_json(loadshare_select_nodes(cluster(), requirement, NULL, &json),
				   &json);
		set(&request, "require", requirement);
	}
	request.shape = size_fit(&size, nodes);
	request.json = describe(options, command, &size, request.shape);
	name = *(option(options, "job-name") ?: "") ? option(options, "job-name") : name;
	set(&request, "name", name);
	set_resources(&request, options, &size);
	set_order(&request, options, name);
	environment_leave_job();
	environment_export(options);
	environment_describe(options, &size, request.shape);
	set_variable("SLURM_JOB_NAME", "%s", name);
	return request;
}

void request_finish(const struct request *request)
{
	const char *text = must(json_dumps(request->json, JSON_COMPACT));

	set(request, "comment", text);
	set_variable(REQUEST_VARIABLE, "%s", text);
}

static void interrupt(int number)
{
	allocation_is_interrupted = true;
}

int request_allocate(const struct request *request, const struct options *options)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	sighandler_t handlers[ARRAY_SIZE(signals)];
	const char *id;
	struct error why;
	int fd;

	request_finish(request);
	check(loadshare_job_submit(request->job, own_command("--leader", NULL)));
	unsetenv(REQUEST_VARIABLE);
	id = loadshare_job_fact(request->job, LOADSHARE_FACT_ID);
	if (*loadshare_job_fact(request->job, LOADSHARE_FACT_WARNING))
		say("warning: %s", loadshare_job_fact(request->job, LOADSHARE_FACT_WARNING));
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		handlers[i] = signal(signals[i], interrupt);
	fd = allocation_connect(job_number(id), request_patience(options), &why);
	if (fd < 0) {
		loadshare_kill(cluster(), id, NULL, NULL);
		die("giving up the job %s: %s", id, why.text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		signal(signals[i], handlers[i]);
	return fd;
}
