/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Starts a job's command, signals it and records how it ended. A pilot job runs one command after
 * another, so that a batch of short commands does not pay for a job each.
 */
#ifndef LOADSHARE_SUPERVISOR_COMMAND_H
#define LOADSHARE_SUPERVISOR_COMMAND_H

#include "supervisor/bring.h"
#include "supervisor/hostfiles.h"
#include "supervisor/logs.h"
#include "supervisor/script.h"
#include "supervisor/stdio.h"
#include "supervisor/supervisor.h"
#include "supervisor/usage.h"
#include "wire/bridge.h"

struct command {
	/* The supervisor sets these. */
	struct event_base *loop;
	const struct node_info *info;
	const struct spool_files *spool;
	const char *cgroup;
	struct channel *channel;
	/* Called just before the command starts, and when it has ended. */
	watch_fn *starting, *ended;
	void *context;

	/* Kept up to date. Its state is QUEUED until the start. */
	Wire__Record record;
	char note[TEXT_SIZE];
	/* From directory_enter(). */
	char warning[TEXT_SIZE];
	/* If not zero, the job ends in this state whatever its exit status is. */
	Wire__Record__State forced_state;
	bool kills_descendants, has_timed_out;

	/* A pilot job's commands, and the job's steps, inherit from it. */
	Wire__Command *description;
	/* Runs between a pilot job's commands. */
	struct watch idle;

	const Wire__Grant *grant;
	/* Also the id of its process group. Zero while a pilot job is between two commands. */
	pid_t pid;
	/* The first process has ended with this status, and the job's end waits for .grace. */
	bool has_exited;
	int status;
	/* The last signal that asked the whole process group to end, or zero. */
	int ending_signal;
	/* Why the command could not be started, or empty. */
	struct error failure;
	struct usage usage;
	/* As of the last command that ended. */
	u64 reaped_cpu_us;
	/* A gang's cgroup is older than the job. */
	u64 earlier_oom_kills;
	u64 started_ns;
	u32 started_count;
	struct streams streams;
	/* The connections of --forward. */
	struct bridges bridges;
	struct stdio stdio;
	struct bring bring;
	struct logs logs;
	struct hostfiles hostfiles;
	struct script_copy script;
	int signal_fd, warning_signal;
	struct watch signalled, time_warning, time_limit, grace;
};

/* @start must outlive @command. @packed is a Wire__Command. If this fails, nothing has run. */
int command_start(struct command *command, const Wire__Start *start, ProtobufCBinaryData packed,
		  struct error *error);

/* Acts on an event from the client. */
void command_deliver(struct command *command, const Wire__Event *event);

/* The signals that a terminal or a shell sends to a whole job go to the process group. */
void command_signal(struct command *command, int number);
/* Sends every process SIGTERM now, and SIGKILL after 5 s. */
void command_terminate(struct command *command, Wire__Record__State forced_state, const char *why);
/* Kills everything at once, and records the job as lost. */
void command_abort(struct command *command, const char *why);

/* Brings the usage in .record up to date. */
void command_measure(struct command *command);

/* Whether "lsctl exec" runs it inside another job. */
static inline bool command_is_step(const struct command *command)
{
	return command->record.spec && command->record.spec->step_of;
}

static inline bool command_is_running(const struct command *command)
{
	return command->record.state == JOB_RUNNING;
}

#endif
