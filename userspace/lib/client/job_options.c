// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/job_options.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "base/words.h"
#include "job/array.h"
#include "job/pattern.h"
#include "kmod/uapi/loadshare.h"
#include "lib/client/job.h"
#include "lib/client/records.h"
#include "wire/naming.h"

/* Less would not hold the supervisor. */
#define MEMORY_MIN (4U << 20)
#define SCHEDULER_PREFIX "service:"

#define FIELD(member) offsetof(struct loadshare_job, member)

static void *field(struct loadshare_job *job, const struct job_option *option)
{
	return (char *)job + option->offset;
}

static int set_text(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	return replace_text(job->handle, field(job, option), value);
}

/* If a second one replaced the first, the job could run where it must not. */
static int set_require(struct loadshare_job *job, const struct job_option *option,
		       const char *value)
{
	if (job->constraints.requirement)
		return error_set(&job->handle->error, EINVAL,
				 "give --require once, and join requirements with &&");
	return set_text(job, option, value);
}

struct loadshare_name parse_scheduler(const char *scheduler, char user[USER_NAME_SIZE])
{
	const char *slash = strchr(scheduler, '/');

	if (!slash)
		return (struct loadshare_name){ .index = scheduler };
	snprintf(user, USER_NAME_SIZE, "%.*s", (int)(slash - scheduler), scheduler);
	return (struct loadshare_name){ .index = slash + 1, .user = user };
}

/* The agent carries out a built-in policy. A user's scheduler is for the client to ask. */
static int set_policy(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	size_t length = strlen(SCHEDULER_PREFIX);
	const char *scheduler = strncmp(value, SCHEDULER_PREFIX, length) ? NULL : value + length;
	struct error *error = &job->handle->error;
	char user[USER_NAME_SIZE];
	struct loadshare_name name = parse_scheduler(scheduler ?: "", user);

	if ((name.user && name_check("scheduler's user", name.user, error)) ||
	    (scheduler && name_check("scheduler's name", name.index, error)))
		return -EINVAL;
	return replace_text(job->handle, &job->scheduler, scheduler) ?:
		       set_text(job, option, scheduler ? NULL : value);
}

/* Puts the option before a parser's error. */
static int name_option(struct loadshare_job *job, int err, const char *name, const char *value)
{
	return err ? error_prefix(&job->handle->error, err, "--%s %s: ", name, value) : 0;
}

static int set_count(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	struct error *error = &job->handle->error;
	int err = parse_number(value, option->least, option->most, field(job, option), error);

	return name_option(job, err, option->name, value);
}

static int set_nodes(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	job->spec.is_gangless = true;
	return set_count(job, option, value);
}

static int set_size(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	struct error *error = &job->handle->error;
	u64 bytes;
	int err = parse_size(value, &bytes, error);

	if (!err && bytes < option->least)
		err = error_set(error, EINVAL, "expected at least %uM", option->least >> 20);
	if (!err)
		*(uint64_t *)field(job, option) = bytes;
	return name_option(job, err, option->name, value);
}

static int set_time(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	u64 ms;
	int err = parse_duration(value, &ms, &job->handle->error);

	if (!err && !ms)
		err = error_set(&job->handle->error, EINVAL, "expected more than zero");
	if (!err)
		*(uint64_t *)field(job, option) = ms;
	return name_option(job, err, option->name, value);
}

static int set_class(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	bool is_guest = !strcmp(value, "guest");

	if (!is_guest && strcmp(value, "normal") != 0)
		return error_set(&job->handle->error, EINVAL, "--%s %s: expected normal or guest",
				 option->name, value);
	*(protobuf_c_boolean *)field(job, option) = is_guest;
	return 0;
}

static int set_name(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	if (strlen(value) >= JOB_NAME_SIZE)
		return error_set(&job->handle->error, EINVAL, "--name has at most %d bytes",
				 JOB_NAME_SIZE - 1);
	copy_text(job->name, value);
	return 0;
}

static int set_array(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	char start[64];
	int err;

	free(job->array.ranges);
	job->array = (Wire__Array)WIRE(array);
	err = array_parse(&job->array, value, &job->handle->error);
	job->spec.array = err ? NULL : &job->array;
	copy_text(start, value);
	return name_option(job, err, option->name, start);
}

static int add_dependency(struct loadshare_job *job, Wire__Dependency__Kind kind, const char *id)
{
	Wire__Dependency dependency = WIRE(dependency, .kind = kind);
	Wire__JobSpec *spec = &job->spec;
	int err = parse_job_id(job->handle, id, &dependency.job);

	if (err)
		return err;
	if (spec->n_dependencies == DEPENDENCIES_MAX)
		return error_set(&job->handle->error, EINVAL,
				 "a job depends on at most %d others; an array counts as one",
				 DEPENDENCIES_MAX);
	spec->dependencies = spec->dependencies ?:
				     calloc(DEPENDENCIES_MAX, sizeof(Wire__Dependency *));
	if (!spec->dependencies ||
	    !(spec->dependencies[spec->n_dependencies] = wire_copy(&dependency.base)))
		return out_of_memory(job->handle);
	spec->n_dependencies++;
	return 0;
}

/* The option's .least is the kind of dependency. */
static int set_after(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	int err = count_words(value) ? 0 : add_dependency(job, option->least, value);
	char id[PATH_MAX];

	while (!err && next_word(&value, id))
		err = add_dependency(job, option->least, id);
	return err ? error_prefix(&job->handle->error, err, "--%s: ", option->name) : 0;
}

static int set_priority(struct loadshare_job *job, const struct job_option *option,
			const char *value)
{
	int err = parse_integer(value, PRIORITY_MAX, field(job, option), &job->handle->error);

	return name_option(job, err, option->name, value);
}

static int set_pattern(struct loadshare_job *job, const struct job_option *option,
		       const char *value)
{
	char start[64];

	copy_text(start, value);
	return name_option(job, pattern_check(value, &job->handle->error), option->name, start) ?:
		       set_text(job, option, value);
}

static int set_warn(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	struct error *error = &job->handle->error;
	const char *at = strchr(value, '@');
	char name[32];
	int err, number;
	u64 ms;

	if (!at)
		return error_set(error, EINVAL,
				 "--warn %s: expected SIGNAL@DURATION, such as USR1@5m", value);
	format_into(name, "%.*s", (int)(at - value), value);
	err = parse_signal(name, &number, error) ?: parse_duration(at + 1, &ms, error);
	if (!err && !ms)
		err = error_set(error, EINVAL, "expected more than zero");
	if (err)
		return name_option(job, err, option->name, value);
	job->detached.warning_signal = number;
	job->detached.warning_ms = ms;
	return 0;
}

static int set_id(struct loadshare_job *job, const struct job_option *option, const char *value)
{
	return parse_job_id(job->handle, value, field(job, option));
}

static int set_bring_dir(struct loadshare_job *job, const struct job_option *option,
			 const char *value)
{
	int err = bring_add(&job->bring, value, &job->handle->error);

	return err ? error_prefix(&job->handle->error, err, "--%s: ", option->name) : 0;
}

static int set_forward(struct loadshare_job *job, const struct job_option *option,
		       const char *value)
{
	return name_option(job, forwards_add(&job->forwards, value, &job->handle->error),
			   option->name, value);
}

const struct job_option job_options[] = {
	{ "on", set_text, FIELD(constraints.node), JOB_OPTIONS_PLACEMENT,
	  "  --on NODE    use NODE and no other\n" },
	{ "policy", set_policy, FIELD(constraints.policy), JOB_OPTIONS_PLACEMENT,
	  "  --policy P   place by P: automaton, automaton-classic, local, random,\n"
	  "               threshold, shortest, broadcast, central, immediate, delay or\n"
	  "               service:NAME\n" },
	{ "require", set_require, FIELD(constraints.requirement), JOB_OPTIONS_PLACEMENT,
	  REQUIRE_HELP },
	{ "order", set_text, FIELD(constraints.order), JOB_OPTIONS_PLACEMENT, ORDER_HELP },
	{ "any-dir", NULL, FIELD(constraints.any_directory), JOB_OPTIONS_PLACEMENT,
	  "  --any-dir    accept any node with a directory of this name, shared or not\n" },
	{ "chdir", set_text, FIELD(chosen_directory), JOB_OPTIONS_PLACEMENT,
	  "  --chdir DIR  run in DIR, and not in the current directory\n" },
	{ "cpus", set_count, FIELD(resources.cpus), JOB_OPTIONS_RESOURCES,
	  "  --cpus N     wait until N CPUs can be set aside for it, and hold it to them\n",
	  .least = 1, .most = LOADSHARE_CPUS_MAX },
	{ "mem", set_size, FIELD(resources.memory), JOB_OPTIONS_RESOURCES,
	  "  --mem SIZE   the same for memory, such as 512M or 1.5G\n", .least = MEMORY_MIN },
	{ "gpus", set_count, FIELD(resources.gpus), JOB_OPTIONS_RESOURCES,
	  "  --gpus N     the same for GPUs, which it finds in CUDA_VISIBLE_DEVICES\n",
	  .most = GPUS_MAX },
	{ "time", set_time, FIELD(resources.time_ms), JOB_OPTIONS_RESOURCES,
	  "  --time T     end it after T, such as 90s or 1h30m\n" },
	{ "class", set_class, FIELD(resources.guest), JOB_OPTIONS_RESOURCES,
	  "  --class C    normal; or guest, to use only what others leave\n" },
	{ "bring", NULL, FIELD(bring.is_asked), JOB_OPTIONS_BRING,
	  "  --bring      let it use this machine's files on any node: your home directory\n"
	  "               if its own directory is in that, and otherwise its own\n",
	  .novelty = NEW_TO_BOTH },
	{ "bring-dir", set_bring_dir, 0, JOB_OPTIONS_BRING,
	  "  --bring-dir DIR\n"
	  "               the same, and DIR too\n",
	  .novelty = NEW_TO_BOTH },
	{ "forward", set_forward, 0, JOB_OPTIONS_FORWARD,
	  "  --forward [LOCAL:]PORT\n"
	  "               make localhost:LOCAL here lead to localhost:PORT on its node\n",
	  .novelty = NEW_TO_BOTH },
	{ "name", set_name, FIELD(name), JOB_OPTIONS_DETACHED,
	  "  --name TEXT  call it TEXT, and not by the program's name\n",
	  .novelty = NEW_TO_ORIGIN },
	{ "script", set_text, FIELD(script_path), JOB_OPTIONS_DETACHED,
	  "  --script F   run a copy of the script F, or of stdin for -, with COMMAND as\n"
	  "               its arguments. Its first lines may be '#LS OPTION...'\n",
	  .novelty = NEW_TO_BOTH },
	{ "output", set_pattern, FIELD(detached.output), JOB_OPTIONS_DETACHED,
	  "  --output F   write its output to the file F on its node. In F, %j is its id,\n"
	  "               %A its array, %a its index, %x its name and %N the node\n",
	  .novelty = NEW_TO_BOTH },
	{ "error", set_pattern, FIELD(detached.error), JOB_OPTIONS_DETACHED,
	  "  --error F    the same for stderr alone\n", .novelty = NEW_TO_BOTH },
	{ "warn", set_warn, 0, JOB_OPTIONS_DETACHED,
	  "  --warn S@T   send it the signal S when T of --time is left, as in USR1@5m\n",
	  .novelty = NEW_TO_BOTH },
	{ "array", set_array, FIELD(array), JOB_OPTIONS_DETACHED,
	  "  --array R    one task for each index in R, such as 0-99, 1,5,9 or 0-99:3; a\n"
	  "               final %8 runs at most 8 at once. See LOADSHARE_ARRAY_INDEX\n",
	  .novelty = NEW_TO_BOTH },
	{ "after", set_after, 0, JOB_OPTIONS_DETACHED,
	  "  --after IDS  start once these jobs, separated by commas, have succeeded\n",
	  .least = WIRE__DEPENDENCY__KIND__SUCCESS, .novelty = NEW_TO_ORIGIN },
	{ "after-any", set_after, 0, JOB_OPTIONS_DETACHED,
	  "  --after-any IDS\n"
	  "               the same, once they have ended in any way\n",
	  .least = WIRE__DEPENDENCY__KIND__ANY, .novelty = NEW_TO_ORIGIN },
	{ "after-fail", set_after, 0, JOB_OPTIONS_DETACHED,
	  "  --after-fail IDS\n"
	  "               the same, once they have ended without success\n",
	  .least = WIRE__DEPENDENCY__KIND__FAILURE, .novelty = NEW_TO_ORIGIN },
	{ "hold", NULL, FIELD(spec.is_held), JOB_OPTIONS_DETACHED,
	  "  --hold       do not start before 'lsctl release'\n", .novelty = NEW_TO_ORIGIN },
	{ "priority", set_priority, FIELD(spec.priority), JOB_OPTIONS_DETACHED,
	  "  --priority N start before your jobs that have a lower N; the default is 0\n",
	  .novelty = NEW_TO_ORIGIN },
	{ "notify", set_text, FIELD(spec.notify), JOB_OPTIONS_DETACHED,
	  "  --notify C   at the end, run the shell command C with the job's JSON as stdin\n",
	  .novelty = NEW_TO_ORIGIN },
	{ "ranks", set_count, FIELD(parallel.ranks), JOB_OPTIONS_DETACHED,
	  "  --ranks N    wait for N ranks, and run it as 'lsctl gang alloc' does. --cpus\n"
	  "               and --mem are then for each rank, and --on is a list\n",
	  .least = 1, .most = GANG_RANKS_MAX, .novelty = NEW_TO_BOTH },
	{ "share", set_count, FIELD(parallel.share), JOB_OPTIONS_DETACHED,
	  "  --share PCT, --exclusive, --gang-priority P\n"
	  "               with --ranks: as for a gang, whose --priority the last one is\n",
	  .least = 1, .most = LOADSHARE_SHARE_MAX },
	{ "exclusive", NULL, FIELD(parallel.exclusive), JOB_OPTIONS_DETACHED, "" },
	{ "gang-priority", set_count, FIELD(parallel.priority), JOB_OPTIONS_DETACHED, "",
	  .least = 1, .most = LOADSHARE_PRIORITY_MAX },
	{ "retries", set_count, FIELD(spec.retries), JOB_OPTIONS_DETACHED,
	  "  --retries N  run it again up to N times if it is lost with its node\n",
	  .most = RETRIES_MAX },
	{ "gang", set_id, FIELD(resources.gang) },
	{ "inside", set_id, FIELD(spec.step_of), .novelty = NEW_TO_BOTH },
	{ "home", NULL, FIELD(in_home) },
	{ "no-bring", NULL, FIELD(uses_nodes_files) },
	{ "terminal", NULL, FIELD(wants_terminal) },
	{ "script-text", set_text, FIELD(detached.script), .novelty = NEW_TO_BOTH },
	{ "lsctl", set_text, FIELD(parallel.launcher) },
	{ "append", NULL, FIELD(detached.appends), .novelty = NEW_TO_BOTH },
	{ "comment", set_text, FIELD(spec.comment), .novelty = NEW_TO_BOTH },
	{ "nodes", set_nodes, FIELD(parallel.ranks), .least = 1, .most = GANG_NODES_MAX,
	  .novelty = NEW_TO_BOTH },
	{ "part-of", set_id, FIELD(spec.takes_part_of), .novelty = NEW_TO_BOTH },
	{},
};

static_assert(ARRAY_SIZE(job_options) <= 64, "job_option_bit() has too few bits");

int loadshare_job_set(struct loadshare_job *job, const char *option, const char *value)
{
	const struct job_option *row = job_options;
	struct error *error = &job->handle->error;

	while (row->name && strcmp(row->name, option) != 0)
		row++;
	job->given_options |= job_option_bit(row);
	job->has_new_option |= row->novelty != NEW_TO_NONE;
	if (row->novelty == NEW_TO_BOTH)
		job->spec.features = FEATURES;
	if (row->name && !row->set) {
		*(protobuf_c_boolean *)field(job, row) = true;
		return 0;
	}
	if (!value || !*value)
		return error_set(error, EINVAL, "--%s needs a value", option);
	if (!row->name)
		return error_set(error, EINVAL, "--%s %s: there is no such job option", option,
				 value);
	return row->set(job, row, value);
}

bool job_has_script(const struct loadshare_job *job)
{
	return job->script_path || job->detached.script;
}

int job_options_check(struct loadshare_job *job)
{
	struct error *error = &job->handle->error;

	if (!job->spec.detached &&
	    (job->script_path || wire__detached_options__get_packed_size(&job->detached)))
		return error_set(error, EINVAL,
				 "--script, --output, --error and --warn are for submitted jobs");
	if (job->spec.detached && job->spec.step_of)
		return error_set(error, EINVAL, "a job inside another cannot be submitted");
	if (job->spec.detached && job->forwards.count)
		return error_set(error, EINVAL,
				 "--forward needs a client that stays; use it with 'lsctl exec'");
	if (!job->spec.detached && job->parallel.ranks)
		return error_set(error, EINVAL, "--ranks is for submitted jobs");
	if (job->detached.warning_signal && job->detached.warning_ms >= job->resources.time_ms)
		return error_set(error, EINVAL, "--warn needs a --time that is longer than it");
	return 0;
}

void job_options_exit(struct loadshare_job *job)
{
	for (const struct job_option *option = job_options; option->name; option++)
		if (option->set == set_text || option->set == set_require ||
		    option->set == set_policy || option->set == set_pattern)
			free(*(char **)field(job, option));
	free(job->scheduler);
	bring_exit(&job->bring);
	free(job->parallel.nodes);
	free(job->array.ranges);
	while (job->spec.n_dependencies)
		wire__dependency__free_unpacked(job->spec.dependencies[--job->spec.n_dependencies],
						NULL);
	free(job->spec.dependencies);
}
