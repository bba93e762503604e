// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/program.h"
#include "job/revalidate.h"
#include "job/spec.h"
#include "supervisor/directory.h"
#include "supervisor/environment.h"
#include "supervisor/executable.h"
#include "supervisor/parallel.h"
#include "supervisor/process.h"
#include "supervisor/redirect.h"
#include "supervisor/step.h"
#include "supervisor/variables.h"
#include "wire/loopback.h"

#define GRACE_NS (5 * NSEC_PER_SEC)
/* At a shutdown, the command can get its SIGTERM just before the supervisor does. */
#define SHUTDOWN_LAG_NS (500 * NSEC_PER_MSEC)
/* A stream usually ends because the command exits. After this delay, one event reports both. */
#define END_DELAY_NS (2 * NSEC_PER_MSEC)
/* An idle pilot job ends after this, so that a stopped client cannot keep CPUs from others. */
#define PILOT_IDLE_NS (10 * NSEC_PER_SEC)
/* A shorter command's client would notice the time that measuring its memory takes. */
#define MEASURED_NS (100 * NSEC_PER_MSEC)

static void process_exited(struct command *command, int status);

void command_signal(struct command *command, int number)
{
	bool ends = number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
	bool to_group = ends || number == SIGTSTP || number == SIGSTOP || number == SIGCONT ||
			number == SIGWINCH;

	if (!command_is_running(command) || command->pid <= 0)
		return;
	command->ending_signal = ends ? number : command->ending_signal;
	if ((!to_group || kill(-command->pid, number)) && !command->has_exited)
		kill(command->pid, number);
}

/* Whether the whole job has been asked to end, so that each process has time to. */
static bool is_ending(const struct command *command)
{
	return command->forced_state || (WIFSIGNALED(command->status) &&
					 WTERMSIG(command->status) == command->ending_signal);
}

static void end_if_all_have_exited(struct command *command)
{
	if (command_is_running(command) && command->has_exited && is_ending(command) &&
	    !process_has_children())
		process_exited(command, command->status);
}

static void force_state(struct command *command, Wire__Record__State forced_state, const char *why)
{
	if (command->forced_state)
		return;
	command->forced_state = forced_state;
	bring_hurry(&command->bring);
	copy_text(command->note, why);
}

void command_terminate(struct command *command, Wire__Record__State forced_state, const char *why)
{
	if (command->forced_state || !command_is_running(command))
		return;
	force_state(command, forced_state, why);
	if (!command->pid) {
		process_exited(command, W_EXITCODE(0, SIGTERM));
		return;
	}
	command_signal(command, SIGTERM);
	command_signal(command, SIGCONT);
	process_terminate_others(command->pid, SIGTERM);
	/* The GPUs of a step's parent may be another job's by now. */
	watch_after(&command->grace, command_is_step(command) ? 0 : GRACE_NS);
	end_if_all_have_exited(command);
}

/* It has no files left to save its state in, so it gets no time to. */
static void lose_files(void *context, const char *why)
{
	struct command *command = context;

	force_state(command, JOB_LOST, why);
	if (command_is_running(command))
		process_exited(command,
			       command->has_exited ? command->status : W_EXITCODE(0, SIGKILL));
}

static void sync_files(struct command *command)
{
	struct error error;

	if (bring_sync(&command->bring, &error))
		force_state(command, JOB_LOST, error.text);
}

static void grace_expired(void *context)
{
	struct command *command = context;

	if (command->has_exited && command_is_running(command))
		process_exited(command, command->status);
	else
		command_signal(command, SIGKILL);
}

static void time_limit_reached(void *context)
{
	struct command *command = context;

	command->has_timed_out = !command->forced_state;
	command_terminate(command, JOB_KILLED, NOTE_TIME_LIMIT);
}

static void time_limit_is_near(void *context)
{
	struct command *command = context;

	if (!command->forced_state)
		command_signal(command, command->warning_signal);
}

static void idle_too_long(void *context)
{
	command_terminate(context, JOB_DONE, "it had nothing more to run");
}

static bool shares_cgroup(const struct command *command)
{
	return command->grant->resources->gang || command_is_step(command);
}

void command_measure(struct command *command)
{
	/* A shared cgroup has the usage of all its jobs together. */
	usage_measure(&command->usage, shares_cgroup(command) ? "" : command->cgroup);
	command->record.cpu_us = command->usage.cpu_us;
	command->record.peak_memory = command->usage.peak_memory;
}

static bool ran_out_of_memory(const struct command *command)
{
	return usage_oom_kills(command->cgroup) > command->earlier_oom_kills;
}

static int write_outcome(struct command *command)
{
	int fd = command->spool->fds[SPOOL_OUTCOME], err;

	if (!command->spool->count)
		return 0;
	err = spool_write_outcome(fd, &command->record);
	return err ?: command->record.detached && fdatasync(fd) ? -errno : 0;
}

#define add_note(command, format, ...) \
	append_into((command)->note, "%s" format, *(command)->note ? "; " : "", __VA_ARGS__)

static void note_dropped_output(struct command *command, int error)
{
	if (error)
		add_note(command, "some of its output was dropped: %s",
			 error == EFBIG ? "it passed jobs.log_limit" : strerror(error));
}

/* A node with no cgroups at all says so in its log and to doctor, and not on every job. */
static void note_unenforced_limits(struct command *command)
{
	const char *options = *command->cgroup ?
				      usage_unenforced(command->cgroup, command->grant->resources) :
				      NULL;

	if (options)
		add_note(command, "%s not enforced: the limit could not be set in its cgroup",
			 options);
}

/* A job that was cut short never has the status of a success, whatever its command exited with. */
static void decide_outcome(struct command *command, int status)
{
	bool is_out_of_memory = ran_out_of_memory(command);
	Wire__Record *record = &command->record;

	if (command->forced_state)
		record->state = command->forced_state;
	else if (is_out_of_memory || WIFSIGNALED(status))
		record->state = JOB_KILLED;
	else
		record->state = status ? JOB_FAILED : JOB_DONE;
	record->status = status;
	if (!status && record->state != JOB_DONE)
		record->status = W_EXITCODE(0, command->forced_state ? SIGTERM : SIGKILL);

	if (is_out_of_memory)
		add_note(command, "%s" NOTE_OUT_OF_MEMORY,
			 command->grant->resources->gang ? "its gang" : "it");
	/* An attached job's caller has had a failed exec's message on stderr. */
	if (*command->failure.text && (record->detached || status == W_EXITCODE(125, 0)))
		add_note(command, "%s", command->failure.text);
	note_unenforced_limits(command);
}

static void remove_files(struct command *command)
{
	hostfiles_remove(&command->hostfiles);
	script_copy_remove(&command->script);
}

static void record_end(struct command *command, int status)
{
	Wire__Record *record = &command->record;
	int dropped = 0;

	if (command->kills_descendants || command->forced_state || WIFSIGNALED(status))
		process_kill_descendants();
	if (command->kills_descendants || clock_ns() - command->started_ns >= MEASURED_NS)
		command_measure(command);
	if (record->detached)
		dropped = logs_finish(&command->logs);
	sync_files(command);
	bring_release(&command->bring);
	record->ended_ms = wall_clock_ms();
	decide_outcome(command, status);
	note_dropped_output(command, dropped);
	remove_files(command);
	write_outcome(command);
}

void command_abort(struct command *command, const char *why)
{
	if (!command_is_running(command))
		return;
	force_state(command, JOB_LOST, why);
	record_end(command, -1);
}

/* The CPU time of the command that has just ended. */
static u64 take_cpu_us(struct command *command)
{
	u64 before = command->reaped_cpu_us;

	command->reaped_cpu_us = usage_reaped_cpu_us();
	return command->reaped_cpu_us - before;
}

static void wait_for_next(struct command *command, u64 elapsed_ns)
{
	command->pid = command->ending_signal = 0;
	command->has_exited = false;
	watch_stop(&command->time_limit);
	watch_after(&command->idle, PILOT_IDLE_NS);
	stdio_reset(&command->stdio);
	streams_flush_sources(&command->streams);
	channel_tell(command->channel, DONE, .elapsed_ns = elapsed_ns,
		     .cpu_us = take_cpu_us(command), .peak_memory = command->usage.peak_memory);
}

static void process_exited(struct command *command, int status)
{
	u64 elapsed_ns = command->pid ? max(clock_ns() - command->started_ns, 1ULL) : 0;

	if (command->description->pilot && !status) {
		/* All later output must be the next command's. */
		process_kill_descendants();
		sync_files(command);
	}
	if (command->description->pilot && !status && !command->forced_state &&
	    !ran_out_of_memory(command)) {
		wait_for_next(command, elapsed_ns);
		return;
	}
	record_end(command, status);
	command->ended(command->context);
	if (command->record.detached)
		return;
	stdio_end_input(&command->stdio, &command->streams);
	streams_flush_sources(&command->streams);
	channel_tell(command->channel, EXIT, .number = command->record.status,
		     .cut_short = command->forced_state && !command->has_timed_out,
		     .cpu_us = take_cpu_us(command),
		     .peak_memory = elapsed_ns >= MEASURED_NS ? command->usage.peak_memory : 0,
		     .elapsed_ns = elapsed_ns, .ended = streams_take_ends(&command->streams),
		     .data = { .len = strlen(command->note), .data = (u8 *)command->note });
}

static void first_process_exited(struct command *command, int status)
{
	command->has_exited = true;
	command->status = status;
	if (command->forced_state ? watch_is_due(&command->grace) : is_ending(command)) {
		if (!command->forced_state)
			process_terminate_others(command->pid, command->ending_signal);
		watch_within(&command->grace, GRACE_NS);
	} else if (!command->forced_state && command->record.detached &&
		   (status == W_EXITCODE(0, SIGTERM) || status == W_EXITCODE(128 + SIGTERM, 0))) {
		watch_after(&command->grace, SHUTDOWN_LAG_NS);
	} else {
		process_exited(command, status);
	}
}

/* A shutdown sends SIGTERM, and not always from init. */
static void take_signals(struct command *command)
{
	struct signalfd_siginfo info;

	while (read(command->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		if (info.ssi_pid == 1)
			command_terminate(command, JOB_LOST, "its node shut down");
		else if (info.ssi_signo == SIGTERM)
			command_terminate(command, JOB_LOST,
					  "its supervisor got SIGTERM, as at a shutdown");
		else
			command_signal(command, (int)info.ssi_signo);
	}
}

static void signal_receive(void *context)
{
	struct command *command = context;
	int status;
	pid_t pid;

	take_signals(command);
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		if (pid != command->pid || command->has_exited || !command_is_running(command))
			continue;
		if (!WIFSTOPPED(status)) {
			/* A signal that came before the command ended may be why it did. */
			take_signals(command);
			first_process_exited(command, status);
		} else if (!command->record.detached) {
			streams_flush_sources(&command->streams);
			channel_tell(command->channel, STOPPED, .number = WSTOPSIG(status));
		}
	}
	end_if_all_have_exited(command);
}

static int watch_children(struct command *command, struct error *error)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	command->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (command->signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1))
		return error_set(error, errno, "cannot watch its processes: %m");
	watch_fd(&command->signalled, command->loop, command->signal_fd, EV_READ, signal_receive,
		 command);
	watch_start(&command->signalled);
	watch_timer(&command->grace, command->loop, grace_expired, command);
	watch_timer(&command->time_warning, command->loop, time_limit_is_near, command);
	watch_timer(&command->time_limit, command->loop, time_limit_reached, command);
	watch_timer(&command->idle, command->loop, idle_too_long, command);
	return 0;
}

/* @extra has more environment variables, or is NULL. */
static pid_t spawn(struct command *command, const Wire__Command *description,
		   const Wire__Command *extra)
{
	const Wire__Grant *grant = command->grant;
	char **variables = variables_list(command, description, extra);
	struct process_options options = {
		.terminal = -1,
		.variables = variables,
		.warning = command->warning,
		.guest = grant->resources->guest && !grant->resources->gang,
	};
	pid_t pid;

	if (command->record.detached) {
		options.mappings = command->logs.mappings;
		options.count = ARRAY_SIZE(command->logs.mappings);
	} else {
		options.terminal = command->stdio.slave;
		options.mappings = command->stdio.mappings;
		options.count = description->n_descriptors;
	}
	pid = process_spawn(description, &options, &command->failure);
	variables_free(variables);
	return pid;
}

static void start_timers(struct command *command, const Wire__DetachedOptions *options)
{
	u64 limit_ms = command->grant->resources->time_ms;

	watch_after(&command->time_limit, limit_ms * NSEC_PER_MSEC);
	if (!options || !options->warning_signal)
		return;
	command->warning_signal = options->warning_signal;
	watch_after(&command->time_warning,
		    (limit_ms - min(limit_ms, options->warning_ms)) * NSEC_PER_MSEC);
}

static void start_process(struct command *command, const Wire__Command *description,
			  const Wire__Command *extra)
{
	command->started_count++;
	command->started_ns = clock_ns();
	command->pid = spawn(command, description, extra);
	if (command->pid < 0)
		format_into(command->note, "cannot start a process: %m");
	if (!command->record.detached && !command->description->pilot)
		stdio_close_child_ends(&command->stdio);
	if (command->pid < 0)
		process_exited(command, W_EXITCODE(125, 0));
	else if (command->grant->resources->time_ms)
		start_timers(command, description->options);
}

static void start_next(struct command *command, ProtobufCBinaryData packed)
{
	Wire__Command *next, description;
	struct error error;

	if (!command_is_running(command) || !command->description->pilot || command->pid)
		return;
	if (command->started_count && bring_refresh(&command->bring, &error)) {
		lose_files(command, error.text);
		return;
	}
	next = wire_unpack(&wire__command__descriptor, packed.len, packed.data);
	if (next && next->n_arguments) {
		description = *command->description;
		description.arguments = next->arguments;
		description.n_arguments = next->n_arguments;
		watch_stop(&command->idle);
		revalidate(".", next->arguments, next->n_arguments);
		start_process(command, &description, next);
	}
	wire__command__free_unpacked(next, NULL);
}

void command_deliver(struct command *command, const Wire__Event *event)
{
	if (event->kind == WIRE__EVENT__KIND__CONNECT)
		bridge_open(&command->bridges, event->connection, loopback_connect(event->number));
	else if (event->connection)
		bridges_deliver(&command->bridges, event);
	else if (event->kind == WIRE__EVENT__KIND__SIGNAL)
		command_signal(command, (int)event->number);
	else if (event->kind == WIRE__EVENT__KIND__RESIZE)
		stdio_resize(&command->stdio, event->number);
	else if (event->kind == WIRE__EVENT__KIND__NEXT)
		start_next(command, event->data);
	else
		streams_deliver(&command->streams, event);
}

/* Takes on the job's directory and environment. */
static int enter(struct command *command, const Wire__Start *start, Wire__Command *description,
		 struct error *error)
{
	int err;

	if (command_is_step(command))
		return step_inherit(description, start->inherited, error);
	err = directory_enter(description, start->verify_directory, command->warning, error);
	if (!err)
		environment_localize(description, &command->record, command->info);
	return err;
}

static int prepare(struct command *command, const Wire__Start *start, Wire__Command *description,
		   struct error *error)
{
	int err;

	if (description->pilot ? command->record.detached : !description->n_arguments)
		return error_set(error, EINVAL, "the command is garbled");
	command->bring =
		(struct bring){ .loop = command->loop, .lost = lose_files, .context = command };
	err = bring_enter(&command->bring, start, command->info, error);
	command->kills_descendants |= command->bring.is_mounted;
	err = err ?: watch_children(command, error);
	err = err ?: enter(command, start, description, error);
	if (!err && command->record.detached && description->options &&
	    *description->options->script)
		err = script_copy_create(&command->script, description, error);
	if (!err && start->verify_program && !description->pilot)
		err = executable_check(description, error);
	if (!err && start->grant->resources->gang)
		err = hostfiles_create(&command->hostfiles, description, error);
	if (err)
		return err;
	if (!command->record.detached)
		return stdio_open(&command->stdio, description, &command->streams, error);
	if (spec_makes_gang(command->record.spec))
		parallel_wrap(description, command->record.spec->parallel);
	err = logs_open(&command->logs, command->loop, command->spool, start->log_limit, error);
	/* A file that cannot be opened fails the job in launch(), and does not decline it. */
	if (!err && description->options)
		redirect_streams(&command->logs, description, &command->record, &command->failure);
	return err;
}

static int launch(struct command *command, const Wire__Command *description, struct error *error)
{
	int err;

	/* Until the outcome's file and the agent are told, both assume that nothing has run. */
	command->record.state = JOB_RUNNING;
	err = write_outcome(command);
	if (err) {
		command->record.state = JOB_UNSTARTED;
		write_outcome(command);
		return error_set(error, -err, "cannot write to its spool: %m");
	}
	command->starting(command->context);
	if (*command->failure.text)
		process_exited(command, -1);
	else if (description->pilot)
		watch_after(&command->idle, PILOT_IDLE_NS);
	else
		start_process(command, description, NULL);
	return 0;
}

int command_start(struct command *command, const Wire__Start *start, ProtobufCBinaryData packed,
		  struct error *error)
{
	Wire__Command *description = wire__command__unpack(NULL, packed.len, packed.data);
	const Wire__Resources *resources = start->grant->resources;
	int err;

	if (!description)
		return error_set(error, EINVAL, "the command is garbled");
	command->record = *start->record;
	command->record.state = JOB_QUEUED;
	command->record.note = command->note;
	command->grant = start->grant;
	command->earlier_oom_kills = shares_cgroup(command) ? usage_oom_kills(command->cgroup) : 0;
	command->description = description;
	command->kills_descendants = command->record.detached || description->pilot ||
				     description->spawned || command_is_step(command) ||
				     resources->time_ms ||
				     !resources_is_empty(resources_from_wire(resources));
	streams_init(&command->streams, command->loop, command->channel, NULL, NULL);
	command->streams.end_delay_ns = END_DELAY_NS;
	command->bridges = (struct bridges){ .loop = command->loop, .channel = command->channel };
	err = prepare(command, start, description, error);
	err = err ?: launch(command, description, error);
	if (err)
		remove_files(command);
	return err;
}
