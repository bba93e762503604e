// SPDX-License-Identifier: LGPL-2.1-or-later
/* The client's end of a job. job/supervisor.c is the other. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/caller.h"
#include "lib/session.h"
#include "wire/streams.h"

#define FACT_COUNT (LOADSHARE_FACT_WARNING + 1)

struct loadshare_job {
	struct loadshare *handle;
	char *node, *policy;
	bool any_directory;

	enum {
		NEW,
		PLACING,
		RUNNING,
		EXITED,
		/* The status has been returned, but the job's output is still open. */
		LINGERING,
		OVER
	} stage;
	char *facts[FACT_COUNT];
	struct session session;
	struct channel channel;
	struct streams streams;
	int signal_fd;
	int status;
};

struct loadshare_job *loadshare_job_new(struct loadshare *handle)
{
	struct loadshare_job *job = calloc(1, sizeof(*job));

	if (job)
		job->handle = handle;
	return job;
}

static void disconnect(struct loadshare_job *job)
{
	if (job->stage >= RUNNING && job->stage != OVER) {
		streams_exit(&job->streams);
		channel_exit(&job->channel);
	}
	session_close(&job->session);
	job->stage = OVER;
}

void loadshare_job_free(struct loadshare_job *job)
{
	if (!job)
		return;
	disconnect(job);
	for (size_t i = 0; i < FACT_COUNT; i++)
		free(job->facts[i]);
	free(job->node);
	free(job->policy);
	free(job);
}

static int keep(struct loadshare_job *job, char **field, const char *text)
{
	free(*field);
	*field = strdup(text);
	return *field ? 0 : out_of_memory(job->handle);
}

int loadshare_job_set(struct loadshare_job *job, const char *option, const char *value)
{
	bool is_node = !strcmp(option, "on");

	if (!strcmp(option, "any-dir")) {
		job->any_directory = true;
		return 0;
	}
	if (!is_node && strcmp(option, "policy") != 0)
		return error_set(&job->handle->error, EINVAL, "there is no job option '%s'",
				 option);
	if (!value || !*value)
		return error_set(&job->handle->error, EINVAL, "the option '%s' needs a value",
				 option);
	return keep(job, is_node ? &job->node : &job->policy, value);
}

const char *loadshare_job_fact(const struct loadshare_job *job, enum loadshare_fact fact)
{
	return fact < FACT_COUNT && job->facts[fact] ? job->facts[fact] : "";
}

static Wire__Wishes wishes_of(struct loadshare_job *job, struct caller_directory *directory)
{
	return (Wire__Wishes)WIRE(wishes, .node = job->node, .policy = job->policy,
				  .directory = directory->path,
				  .directory_on_network = directory->on_network,
				  .any_directory = job->any_directory);
}

int loadshare_job_place(struct loadshare_job *job, char **json)
{
	struct caller_directory directory;
	int err = caller_directory(&directory, &job->handle->error);
	Wire__Wishes wishes;
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__PLACE, .wishes = &wishes);

	if (err)
		return err;
	wishes = wishes_of(job, &directory);
	return session_query(job->handle, &query, json);
}

static void finish_when_written(void *context)
{
	struct loadshare_job *job = context;
	int lost = job->streams.error;

	if (job->stage == LINGERING && !streams_have_output(&job->streams))
		session_finish(&job->session, 0);
	if (job->stage != EXITED || !streams_reached_mark(&job->streams))
		return;
	if (lost)
		error_set(&job->handle->error, lost, "cannot %s: %m",
			  job->streams.failed ? "write the job's output" : "read the job's input");
	session_finish(&job->session, -lost);
}

static void transmit(void *context, Wire__Relay *relay)
{
	struct loadshare_job *job = context;

	link_tell(job->session.link, .relay = relay);
}

static void deliver(void *context, const Wire__Event *event)
{
	struct loadshare_job *job = context;

	if (event->kind != WIRE__EVENT__KIND__EXIT) {
		streams_deliver(&job->streams, event);
		return;
	}
	job->stage = EXITED;
	job->status = (int)event->number;
	watch_stop(&job->session.patience);
	streams_close(&job->streams, STDIN_FILENO);
	streams_mark(&job->streams);
	finish_when_written(job);
}

static void channel_broke(void *context, int err)
{
	struct loadshare_job *job = context;

	session_finish(&job->session,
		       error_set(&job->handle->error, -err, "lost touch with the job: %m"));
}

static int take_facts(struct loadshare_job *job, const Wire__Notice *notice)
{
	char id[32];

	snprintf(id, sizeof(id), JOB_ID_FORMAT, (u64)notice->job);
	return keep(job, &job->facts[LOADSHARE_FACT_ID], id)			   ?:
		       keep(job, &job->facts[LOADSHARE_FACT_NODE], notice->node)   ?:
		       keep(job, &job->facts[LOADSHARE_FACT_REASON], notice->text) ?:
		       keep(job, &job->facts[LOADSHARE_FACT_WARNING], notice->warning);
}

/* Once the job has exited, all its output is here, and nothing that befalls the agents matters. */
static void agent_spoke(void *context, Wire__Local *message)
{
	struct loadshare_job *job = context;
	const Wire__Notice *notice = message->notice;

	if (message->relay && job->stage != PLACING)
		channel_receive(&job->channel, message->relay);
	else if (job->stage == EXITED)
		return;
	else if (notice && notice->kind == WIRE__NOTICE__KIND__LEASE)
		watch_after(&job->session.patience, notice->lease_ms * NSEC_PER_MSEC);
	else if (notice && notice->kind == WIRE__NOTICE__KIND__STARTED && job->stage == PLACING)
		session_finish(&job->session, take_facts(job, notice));
	else if (message->answer && message->answer->error)
		session_take_answer(&job->session, message->answer);
}

static void agent_closed(void *context)
{
	struct loadshare_job *job = context;

	if (job->stage != EXITED)
		session_lose_agent(&job->session);
}

static int open_streams(struct loadshare_job *job, const int stdio[3], bool merged)
{
	static const struct channel_ops ops = { transmit, deliver, channel_broke };

	job->stage = RUNNING;
	channel_init(&job->channel, job->session.loop, &ops, job);
	streams_init(&job->streams, job->session.loop, &job->channel, finish_when_written, job);
	for (u32 number = stdio[0] < 0; number < (merged ? 2 : 3); number++) {
		int fd = fcntl(stdio[number], F_DUPFD_CLOEXEC, 3);

		if (fd < 0)
			return error_set(&job->handle->error, errno, "cannot use descriptor %d: %m",
					 stdio[number]);
		if (number == STDIN_FILENO)
			streams_add_source(&job->streams, number, fd);
		else if (streams_add_sink(&job->streams, number, fd))
			return out_of_memory(job->handle);
	}
	return 0;
}

static int submit(struct loadshare_job *job, Wire__Command command)
{
	static const struct link_ops ops = { agent_spoke, agent_closed };
	struct caller_directory directory;
	int err = caller_directory(&directory, &job->handle->error);
	Wire__Wishes wishes;
	Wire__Run run = WIRE(run, .wishes = &wishes);

	if (err)
		return err;
	wishes = wishes_of(job, &directory);
	run.command = caller_pack_command(command, &directory);
	if (!run.command.data)
		return out_of_memory(job->handle);
	if (run.command.len > WIRE_COMMAND_MAX)
		err = error_set(&job->handle->error, E2BIG,
				"the arguments and environment exceed %u MiB",
				WIRE_COMMAND_MAX >> 20);
	else
		err = session_open(&job->session, job->handle,
				   &(Wire__Local)WIRE(local, .run = &run), &ops, job);
	free(run.command.data);
	return err;
}

int loadshare_job_start(struct loadshare_job *job, char *const argv[], const int stdio[3])
{
	Wire__Command command = WIRE(command, .arguments = (char **)argv, .no_input = stdio[0] < 0,
				     .merge_errors = caller_merges(stdio[1], stdio[2]));
	int err;

	if (job->stage != NEW || !argv[0])
		return error_set(&job->handle->error, EINVAL, "a job starts once, with a command");
	while (argv[command.n_arguments])
		command.n_arguments++;
	job->stage = PLACING;
	err = submit(job, command)		 ?:
		      session_run(&job->session) ?:
						   open_streams(job, stdio, command.merge_errors);
	if (err)
		disconnect(job);
	return err;
}

static void forward_signal(void *context)
{
	struct loadshare_job *job = context;
	struct signalfd_siginfo info;
	struct sigaction action;
	int number;

	if (read(job->signal_fd, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGPIPE)
		return;
	number = (int)info.ssi_signo;
	channel_tell(&job->channel, SIGNAL, .number = number);
	if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
		return;
	if (number == SIGTSTP) {
		raise(SIGSTOP);
	} else if (job->stage == EXITED && number != SIGCONT) {
		/* Locally it would still be blocked on this output, and die. */
		job->status = W_EXITCODE(0, number);
		streams_exit(&job->streams);
		session_finish(&job->session, 0);
	}
}

/* Discards any SIGPIPE of our making, which would be fatal once it is unblocked. */
static void restore_signals(const sigset_t *mask)
{
	sigset_t pipe;

	sigemptyset(&pipe);
	sigaddset(&pipe, SIGPIPE);
	sigtimedwait(&pipe, NULL, &(struct timespec){});
	pthread_sigmask(SIG_SETMASK, mask, NULL);
}

static int carry_streams(struct loadshare_job *job, const int *forward)
{
	struct watch signalled;
	sigset_t taken, mask;
	int err;

	sigemptyset(&taken);
	sigaddset(&taken, SIGPIPE);
	for (; forward && *forward; forward++)
		sigaddset(&taken, *forward);
	job->signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (job->signal_fd < 0)
		return error_set(&job->handle->error, errno, "cannot watch for signals: %m");

	pthread_sigmask(SIG_BLOCK, &taken, &mask);
	watch_fd(&signalled, job->session.loop, job->signal_fd, EV_READ, forward_signal, job);
	watch_start(&signalled);
	err = session_run(&job->session);
	watch_stop(&signalled);
	close(job->signal_fd);
	restore_signals(&mask);
	return err;
}

int loadshare_job_wait(struct loadshare_job *job, const int *forward, int *status)
{
	int err;

	if (job->stage != RUNNING)
		return error_set(&job->handle->error, EINVAL, "the job is not running");
	err = carry_streams(job, forward);
	if (!err && streams_have_output(&job->streams))
		job->stage = LINGERING;
	else
		disconnect(job);
	*status = job->status;
	return err;
}

int loadshare_job_lingers(const struct loadshare_job *job)
{
	return job->stage == LINGERING;
}

int loadshare_job_drain(struct loadshare_job *job)
{
	int err = 0;

	if (job->stage == LINGERING) {
		watch_after(&job->session.patience, JOB_LEASE_NS);
		err = carry_streams(job, NULL);
		disconnect(job);
	}
	return err;
}
