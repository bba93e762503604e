// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "job/program.h"
#include "job/revalidate.h"
#include "job/script.h"
#include "lib/client/job_options.h"
#include "lib/client/records.h"
#include "lib/client/script.h"

#define NOT_FOR_GANGS "--bring is not for gangs, whose nodes have to share the directory"
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

struct loadshare_job *loadshare_job_new(struct loadshare *handle)
{
	struct loadshare_job *job = calloc(1, sizeof(*job));

	if (!job)
		return NULL;
	job->handle = handle;
	/* Copied, since loadshare_spawn() gives the job a handle that has only a socket. */
	job->consult_scheduler = handle ? handle->consult_scheduler : NULL;
	job->spec = (Wire__JobSpec)WIRE(job_spec, .constraints = &job->constraints,
					.summary = job->summary, .name = job->name);
	job->constraints = (Wire__Constraints)WIRE(constraints, .resources = &job->resources,
						   .directory = job->directory.path);
	job->resources = (Wire__Resources)WIRE(resources);
	job->array = (Wire__Array)WIRE(array);
	job->parallel = (Wire__Parallel)WIRE(parallel);
	job->bring = (Wire__Bring)WIRE(bring);
	job->detached = (Wire__DetachedOptions)WIRE(detached_options);
	job->terminal.fd = -1;
	return job;
}

void job_revalidate(const struct loadshare_job *job)
{
	revalidate_mounts();
	if (job->command)
		revalidate_named(job->directory.path, job->command->arguments,
				 job->command->n_arguments);
}

void job_disconnect(struct loadshare_job *job)
{
	if (job->record) {
		job_revalidate(job);
		streams_exit(&job->streams);
		forwards_exit(&job->forwards);
		direct_exit(&job->direct);
		channel_exit(&job->channel);
		watch_stop(&job->reconnect);
		wire__record__free_unpacked(job->record, NULL);
		job->record = NULL;
	}
	terminal_exit(&job->terminal);
	session_close(&job->session);
	job->stage = STAGE_OVER;
}

void loadshare_job_free(struct loadshare_job *job)
{
	if (!job)
		return;
	job_disconnect(job);
	for (size_t i = 0; i < FACT_COUNT; i++)
		free(job->facts[i]);
	job_options_exit(job);
	free(job->spec.command.data);
	wire__command__free_unpacked(job->command, NULL);
	free(job);
}

int job_set_fact(struct loadshare_job *job, enum loadshare_fact fact, const char *text)
{
	return replace_text(job->handle, &job->facts[fact], text);
}

int job_set_id(struct loadshare_job *job, u64 id)
{
	return job_set_fact(job, LOADSHARE_FACT_ID, job_id_format(id, false).text);
}

int loadshare_job_pass(struct loadshare_job *job, int fd, int number)
{
	if (job->stage != STAGE_NEW || number < 3)
		return error_set(&job->handle->error, EINVAL,
				 "descriptors from 3 up are passed, before the start");
	return passing_add(&job->passing, fd, number, (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY,
			   &job->handle->error);
}

const char *loadshare_job_fact(const struct loadshare_job *job, enum loadshare_fact fact)
{
	return fact < FACT_COUNT && job->facts[fact] ? job->facts[fact] : "";
}

/* A job that accepts any directory of that path may name one that only its node has. */
static int find_chosen_directory(struct loadshare_job *job)
{
	const char *path = job->chosen_directory;
	int err = caller_directory_at(&job->directory, path, &job->handle->error);

	if (err == -ENOENT && *path == '/' &&
	    (job->constraints.node || job->constraints.any_directory))
		return 0;
	return err ? error_prefix(&job->handle->error, err, "--chdir: ") : 0;
}

static int choose_brought(struct loadshare_job *job)
{
	bool is_inner = job->in_home || job->resources.gang || job->parallel.ranks;
	int err;

	if (job->bring.is_asked && is_inner)
		return error_set(&job->handle->error, EINVAL, NOT_FOR_GANGS);
	if (job->constraints.bring ||
	    (!job->bring.is_asked && (is_inner || job->uses_nodes_files ||
				      job->constraints.any_directory || !job->directory.inode)))
		return 0;
	err = bring_choose(&job->bring, &job->directory, &job->handle->error);
	if (!err && job->bring.n_directories)
		job->constraints.bring = &job->bring;
	return err;
}

int job_set_directory(struct loadshare_job *job)
{
	int err = 0;

	if (job->in_home)
		job->directory = (struct caller_directory){};
	else if (job->chosen_directory)
		err = find_chosen_directory(job);
	else
		err = caller_directory(&job->directory, &job->handle->error);
	if (!err && !job->in_home)
		err = caller_directory_find_shared(&job->directory, job->handle);
	job->constraints.directory_on_network = job->directory.on_network;
	job->constraints.any_directory |= job->in_home;
	return err ?: choose_brought(job);
}

/* A step goes to its parent's node, and is given its directory there. */
static int find_parent(struct loadshare_job *job)
{
	struct error *error = &job->handle->error;
	struct records records;
	int err = records_find(&records, job->handle, job->spec.step_of);
	const Wire__Record *parent = err ? NULL : records.record[0];

	if (parent && parent->spec && parent->spec->array)
		err = error_set(error, EINVAL, "%s is an array; name one of its tasks, as %s_INDEX",
				record_id(parent), record_id(parent));
	else if (parent && parent->state != JOB_RUNNING)
		err = error_set(error, ESRCH, "the job %s is %s, not running", record_id(parent),
				job_state_name(parent->state));
	else if (parent)
		err = replace_text(job->handle, &job->constraints.node, parent->node);
	job->in_home = true;
	records_exit(&records);
	return err;
}

static int prepare_placement(struct loadshare_job *job)
{
	int err = job->spec.step_of ? find_parent(job) : 0;

	err = err ?: job_set_directory(job);
	return !err && job->scheduler && job->consult_scheduler ? job->consult_scheduler(job) : err;
}

static int add_warning(struct loadshare_job *job, char **json)
{
	const char *warning = loadshare_job_fact(job, LOADSHARE_FACT_WARNING);
	json_t *placement;

	if (!*warning)
		return 0;
	placement = json_loads(*json, 0, NULL);
	json_object_set_new(placement, "warning", json_text(warning));
	free(*json);
	return dump_json(job->handle, placement, 0, json);
}

int loadshare_job_place_command(struct loadshare_job *job, char *const argv[], char **json)
{
	char summary[SUMMARY_SIZE];
	Wire__KeyValue args = WIRE(key_value, .value = summary);
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__PLACE,
				 .constraints = &job->constraints);
	int err;

	summarize_command(argv, summary);
	err = prepare_placement(job) ?: session_query(job->handle, &query, &args, json);
	return err ?: json ? add_warning(job, json) : 0;
}

int loadshare_job_place(struct loadshare_job *job, char **json)
{
	return loadshare_job_place_command(job, (char *[]){ NULL }, json);
}

void summarize_command(char *const argv[], char summary[SUMMARY_SIZE])
{
	char *end = summary, *limit = summary + SUMMARY_SIZE - 16;

	for (; *argv && end < limit; argv++) {
		const char *quote = **argv && !(*argv)[strspn(*argv, SHELL_SAFE)] ? "" : "'",
			   *byte = *argv;

		end = stpcpy(stpcpy(end, end == summary ? "" : " "), quote);
		/* A UTF-8 character is not cut in two. */
		for (; *byte && end < limit + ((*byte & 0xc0) == 0x80 ? 3 : 0); byte++)
			end = *byte == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, byte, 1);
		if (*byte)
			break;
		end = stpcpy(end, quote);
	}
	snprintf(end, 4, "%s", *argv ? "..." : "");
}

static ProtobufCBinaryData pack_command(struct loadshare_job *job, char *const argv[])
{
	Wire__Command command = WIRE(command, .arguments = (char **)argv,
				     .environment = job->spawn_variables,
				     .options = job->spec.detached ? &job->detached : NULL,
				     .spawned = job->spawn_variables != NULL);
	Wire__Terminal terminal = terminal_describe(&job->terminal);

	while (command.spawned && command.environment[command.n_environment])
		command.n_environment++;
	while (argv[command.n_arguments])
		command.n_arguments++;
	if (!job->spec.detached && job->directory.on_network)
		job->command = wire_copy(&(Wire__Command)WIRE(command,
							      .arguments = command.arguments,
							      .n_arguments = command.n_arguments)
						  .base);
	if (!job->spec.detached) {
		command.descriptors = job->passing.pointers;
		command.n_descriptors = job->passing.count;
		command.terminal = job->wants_terminal ? &terminal : NULL;
	}
	return caller_pack_command(command, &job->directory);
}

int job_request(struct loadshare_job *job, char *const argv[], const struct link_ops *ops)
{
	Wire__JobSpec *spec = &job->spec;
	Wire__Local request = WIRE(local);
	int err;

	if (job->stage != STAGE_NEW || !argv[0])
		return error_set(&job->handle->error, EINVAL, "a job starts once, with a command");
	job->stage = STAGE_PLACING;
	summarize_command(argv, job->summary);
	if (!*job->name)
		copy_text(job->name, basename(argv[0]));
	*(job->has_new_option ? &request.new_spec : &request.spec) = spec;
	err = job_options_check(job) ?: prepare_placement(job);
	if (err)
		return err;
	spec->command = pack_command(job, argv);
	if (!spec->command.data)
		return out_of_memory(job->handle);
	if (spec->command.len > WIRE_COMMAND_MAX)
		err = error_set(&job->handle->error, E2BIG,
				"the arguments and environment exceed %u MiB",
				WIRE_COMMAND_MAX >> 20);
	else
		err = session_open(&job->session, job->handle, &request, ops, job);
	/* It can be megabytes, and the job may run for long. */
	free(spec->command.data);
	spec->command = (ProtobufCBinaryData){};
	return err;
}

static void submit_receive(void *context, Wire__Local *message)
{
	struct loadshare_job *job = context;
	const Wire__Answer *answer = message->answer;

	if (answer && answer->n_jobs && *answer->text)
		job_set_fact(job, LOADSHARE_FACT_WARNING, answer->text);
	if (answer && answer->n_jobs)
		session_finish(&job->session, job_set_id(job, answer->jobs[0]));
	else if (answer)
		session_take_answer(&job->session, answer);
}

static void submit_closed(void *context)
{
	struct loadshare_job *job = context;

	session_lose_agent(&job->session);
}

#define add_doubt(doubt, format, ...) \
	append_into((doubt)->text, "%s" format, *(doubt)->text ? "; " : "", __VA_ARGS__)

/*
 * Another node may have what this one lacks. So a program that cannot run here is refused only if
 * the job would get this very file. Otherwise @doubt says what is wrong with it.
 */
static int check_program(struct loadshare_job *job, const char *name, struct error *doubt)
{
	const Wire__Constraints *constraints = &job->constraints;
	bool is_relative = strchr(name, '/') && *name != '/';
	char from_here[PATH_MAX], path[PATH_MAX];
	const char *warning;
	struct error why;
	int err;

	if (job->in_home || strstr(name, ARCH_PLACEHOLDER))
		return 0;
	if (is_relative && job->chosen_directory) {
		format_into(from_here, "%s/%s", job->chosen_directory, name);
		name = from_here;
	}
	err = program_check(name, &why);
	if (err == -EACCES && is_relative && !constraints->node && !constraints->any_directory)
		return error_set(&job->handle->error, EACCES, "cannot run '%s': %s", name,
				 why.text);
	if (err)
		add_doubt(doubt, "the job may fail, since '%s' cannot run here: %s", name,
			  why.text);
	warning = program_find(name, getenv("PATH"), path) ? program_script_warning(path) : NULL;
	if (warning)
		add_doubt(doubt, "%s: %s", name, warning);
	return 0;
}

static int check_script(struct loadshare_job *job, struct error *doubt)
{
	const char *warning = job_script_warning(job);
	struct interpreter interpreter;

	if (warning)
		add_doubt(doubt, "%s: %s", job_script_name(job), warning);
	return script_interpreter(job->detached.script, &interpreter, &job->handle->error) ?:
		       check_program(job, interpreter.path, doubt);
}

static void check_shared_output(struct loadshare_job *job, const char *pattern, struct error *doubt)
{
	if (job->spec.array && pattern && !job->detached.appends && !strstr(pattern, "%a") &&
	    !strstr(pattern, "%j") && strcmp(pattern, "/dev/null") != 0)
		add_doubt(doubt, "each task empties %s; put %%a in its name", pattern);
}

/* Puts @doubt before any warning from the agent. */
static void report_doubt(struct loadshare_job *job, struct error *doubt)
{
	const char *warning = loadshare_job_fact(job, LOADSHARE_FACT_WARNING);

	if (*warning)
		add_doubt(doubt, "%s", warning);
	job_set_fact(job, LOADSHARE_FACT_WARNING, doubt->text);
}

static int check_dependency(struct loadshare *handle, Wire__Dependency *dependency)
{
	struct records records;
	int err = records_find(&records, handle, dependency->job);

	if (!err && !records.record[0]->detached)
		err = error_set(
			&handle->error, EINVAL,
			"the job %s was not submitted, so only its client learns how it ends",
			record_id(records.record[0]));
	if (!err)
		dependency->is_task = spec_is_task(records.record[0]->spec);
	records_exit(&records);
	return err ? error_prefix(&handle->error, err, "--%s: ", dependency_option(dependency)) : 0;
}

static const struct link_ops submit_ops = { .receive = submit_receive, .closed = submit_closed };

static int await_id(struct loadshare_job *job)
{
	int err = session_run(&job->session);

	if (err == -ECONNRESET || err == -ETIMEDOUT)
		append_into(
			job->handle->error.text,
			". It may have kept the job: see 'lsctl jobs --all' before submitting it again");
	return err;
}

/* With --ranks, the options for a job's size and place are those of its gang. */
static int prepare_parallel(struct loadshare_job *job)
{
	struct error *error = &job->handle->error;
	Wire__Parallel *parallel = &job->parallel;
	int err;

	if (!parallel->ranks)
		return parallel->share || parallel->priority || parallel->exclusive ?
			       error_set(error, EINVAL,
					 "--share, --exclusive and --gang-priority need --ranks") :
			       0;
	if ((job->resources.gpus && !job->spec.is_gangless) || job->constraints.policy ||
	    job->scheduler)
		return error_set(error, EINVAL, "--ranks does not go with --gpus or --policy");
	if (job->bring.is_asked)
		return error_set(error, EINVAL, NOT_FOR_GANGS);
	if (parallel->share && parallel->exclusive)
		return error_set(error, EINVAL,
				 "--exclusive takes all that its nodes allow; leave out --share");
	parallel->cpus = job->resources.cpus ?: 1;
	parallel->memory = job->resources.memory;
	parallel->nodes = job->constraints.node;
	parallel->gpus = job->resources.gpus;
	job->resources.cpus = job->resources.gpus = job->resources.memory = 0;
	job->constraints.node = NULL;
	job->constraints.any_directory |= parallel->nodes != NULL;
	job->spec.parallel = parallel;
	err = replace_text(job->handle, &job->constraints.policy, "automaton");
	return err || job->spec.is_gangless ? err : job->handle->check_gang(job);
}

static int submit(struct loadshare_job *job, char *const argv[])
{
	struct error doubt = {};
	int err = 0;

	if (job->detached.script)
		err = check_script(job, &doubt);
	else if (argv[0])
		err = check_program(job, argv[0], &doubt);
	check_shared_output(job, job->detached.output, &doubt);
	check_shared_output(job, job->detached.error, &doubt);
	for (size_t i = 0; !err && i < job->spec.n_dependencies; i++)
		err = check_dependency(job->handle, job->spec.dependencies[i]);
	err = err ?: prepare_parallel(job);
	job->spec.detached = true;
	err = err ?: job_request(job, argv, &submit_ops);
	err = err ?: await_id(job);
	if (!err && *doubt.text)
		report_doubt(job, &doubt);
	return err;
}

static int submit_script(struct loadshare_job *job, char *const arguments[])
{
	size_t count = 0;
	char **argv;
	int err;

	while (arguments[count])
		count++;
	argv = calloc(count + 2, sizeof(*argv));
	if (!argv)
		return out_of_memory(job->handle);
	argv[0] = (char *)job_script_name(job);
	memcpy(argv + 1, arguments, count * sizeof(*argv));
	err = job_load_script(job) ?: submit(job, argv);
	free(argv);
	return err;
}

int loadshare_job_submit(struct loadshare_job *job, char *const argv[])
{
	int err = job_has_script(job) ? submit_script(job, argv) : submit(job, argv);

	job_disconnect(job);
	return err;
}

int job_resubmit(struct loadshare_job *job, Wire__JobSpec *spec)
{
	Wire__Local request = WIRE(local, .new_spec = spec);

	return session_open(&job->session, job->handle, &request, &submit_ops, job) ?:
										      await_id(job);
}
