/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A job as its client holds it. job_options.c fills in its spec, job.c sends the spec to the agent,
 * and attach.c follows an attached job from then on.
 */
#ifndef LOADSHARE_LIB_CLIENT_JOB_H
#define LOADSHARE_LIB_CLIENT_JOB_H

#include "job/record.h"
#include "lib/client/bring.h"
#include "lib/client/caller.h"
#include "lib/client/forward.h"
#include "lib/client/passing.h"
#include "lib/client/session.h"
#include "lib/client/terminal.h"
#include "wire/direct.h"

#define FACT_COUNT (LOADSHARE_FACT_ENDING + 1)

struct loadshare_job {
	struct loadshare *handle;
	/* Sent to the agent whole. Its pointers lead to the fields after it. */
	Wire__JobSpec spec;
	Wire__Constraints constraints;
	Wire__Resources resources;
	Wire__Array array;
	Wire__Parallel parallel;
	Wire__Bring bring;
	struct caller_directory directory;
	char summary[SUMMARY_SIZE], name[JOB_NAME_SIZE];
	/* It has an option that an agent of release 0.1.0 would ignore. */
	bool has_new_option;
	/* A job_option_bit() for each option that has been set. */
	u64 given_options;
	/* These go in a detached job's command. */
	Wire__DetachedOptions detached;
	/* From --script and --chdir, or NULL. */
	char *script_path, *chosen_directory;

	/* From the policy "service:NAME", or NULL; the node that it chose; and how to ask it. */
	char *scheduler, suggestion[NODE_NAME_SIZE];
	int (*consult_scheduler)(struct loadshare_job *job);
	protobuf_c_boolean in_home, wants_terminal;
	/* jobs.bring does not apply to it. */
	protobuf_c_boolean uses_nodes_files;
	struct passing passing;
	struct forwards forwards;
	/* More environment variables for a spawned child, ending in NULL. Set while it starts. */
	char **spawn_variables;
	/* Only the arguments, and only if the job is attached and its directory is on a network. */
	Wire__Command *command;

	enum {
		STAGE_NEW,
		STAGE_PLACING,
		STAGE_RUNNING,
		/* The command has exited, and the output that it wrote is still being copied. */
		STAGE_EXITED,
		/* The status has been returned, but the job's output is still open. */
		STAGE_LINGERING,
		STAGE_OVER
	} stage;
	char *facts[FACT_COUNT];
	struct session session;

	/* These are valid once it has started. A restarted agent is sent the record. */
	Wire__Record *record;
	struct channel channel;
	struct direct direct;
	struct streams streams;
	struct terminal terminal;
	struct watch reconnect;
	int signal_fd;
	/* Whether the caller stops when the job does; and the signal of a stop yet to be copied. */
	bool follows_stops;
	int stop_signal;
	int status;
	/* If set, this gets the supervisor's events, and the streams and status are unused. */
	void (*listener)(void *context, const Wire__Event *event);
	void *context;
};

int job_set_fact(struct loadshare_job *job, enum loadshare_fact fact, const char *text);
int job_set_id(struct loadshare_job *job, u64 id);

/* Puts the directory of --chdir, or else the current one, in the job's constraints. */
int job_set_directory(struct loadshare_job *job);
/* Quotes @argv as for a shell, and cuts it short with dots. */
void summarize_command(char *const argv[], char summary[SUMMARY_SIZE]);

/* Completes the spec with @argv, and opens the session by sending the spec. */
int job_request(struct loadshare_job *job, char *const argv[], const struct link_ops *ops);
/* Sends a detached job's spec, which is complete, and waits for the job's id. */
int job_resubmit(struct loadshare_job *job, Wire__JobSpec *spec);
/* Makes what an attached job has written on a network mount visible here. */
void job_revalidate(const struct loadshare_job *job);
/* Closes the session, which kills an attached job that still runs. */
void job_disconnect(struct loadshare_job *job);

/* Asks a running job for a direct connection, and waits for the result, which is in .direct. */
int job_try_direct(struct loadshare_job *job);

/* For the session of an attached job. */
extern const struct link_ops attach_link_ops;

#endif
