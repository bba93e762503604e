// SPDX-License-Identifier: GPL-2.0-or-later
#include "job/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/program.h"
#include "job/process.h"
#include "wire/link.h"
#include "wire/streams.h"

#define RECONNECT_NS (200 * NSEC_PER_MSEC)

struct supervisor {
	const struct job_site *site;
	struct event_base *loop;
	u64 job;
	char origin[NODE_NAME_SIZE];

	/* NULL while there is none. */
	struct link *agent;
	struct watch reconnect, lease;
	struct channel channel;
	struct streams streams;

	int signal_fd;
	struct watch signalled;
	pid_t leader;
	enum {
		AWAITING,
		RUNNING,
		EXITED
	} stage;
};

void supervisor_decline(int agent, const char *why)
{
	Wire__Notice notice = WIRE(notice, .kind = WIRE__NOTICE__KIND__DECLINED,
				   .text = (char *)why);
	Wire__Local message = WIRE(local, .notice = &notice);
	ProtobufCBinaryData bytes = wire_pack(&message.base);

	send(agent, must(bytes.data), bytes.len, MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

static void notify(struct supervisor *supervisor, Wire__Notice__Kind kind, const char *text)
{
	Wire__Notice notice = WIRE(notice, .kind = kind, .job = supervisor->job,
				   .node = supervisor->origin, .text = (char *)text);

	if (supervisor->agent)
		link_tell(supervisor->agent, .notice = &notice);
}

static _Noreturn void leave(struct supervisor *supervisor)
{
	if (supervisor->stage == RUNNING)
		process_kill_descendants();
	_exit(EXIT_SUCCESS);
}

static void give_up(void *context)
{
	leave(context);
}

static void leader_exited(struct supervisor *supervisor, int status)
{
	if (WIFSIGNALED(status))
		process_kill_descendants();
	supervisor->stage = EXITED;
	notify(supervisor, WIRE__NOTICE__KIND__FINISHED, NULL);
	streams_close(&supervisor->streams, STDIN_FILENO);
	streams_flush_sources(&supervisor->streams);
	channel_tell(&supervisor->channel, EXIT, .number = status);
}

static void signal_job(struct supervisor *supervisor, int number)
{
	if (supervisor->stage == RUNNING && kill(-supervisor->leader, number))
		kill(supervisor->leader, number);
}

static void take_signal(void *context)
{
	struct supervisor *supervisor = context;
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(supervisor->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	/* From a shutdown, say. The client learns how the job took it. */
	if (info.ssi_signo != SIGCHLD)
		signal_job(supervisor, (int)info.ssi_signo);
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == supervisor->leader && supervisor->stage == RUNNING)
			leader_exited(supervisor, status);
}

static void transmit(void *context, Wire__Relay *relay)
{
	struct supervisor *supervisor = context;

	relay->job = supervisor->job;
	if (supervisor->agent)
		link_tell(supervisor->agent, .relay = relay);
}

static void deliver(void *context, const Wire__Event *event)
{
	struct supervisor *supervisor = context;

	if (event->kind == WIRE__EVENT__KIND__SIGNAL)
		signal_job(supervisor, (int)event->number);
	else
		streams_deliver(&supervisor->streams, event);
}

static void channel_broke(void *context, int err)
{
	leave(context);
}

/* Returns the job's end of a new pipe for stream @number, or -1. */
static int open_stream(struct streams *streams, u32 number)
{
	int ends[2], ours = number == STDIN_FILENO;

	if (pipe2(ends, O_CLOEXEC) || fcntl(ends[ours], F_SETFL, O_NONBLOCK))
		return -1;
	if (number != STDIN_FILENO)
		streams_add_source(streams, number, ends[ours]);
	else if (streams_add_sink(streams, number, ends[ours]))
		return -1;
	return ends[!ours];
}

static int launch(struct supervisor *supervisor, const Wire__Command *command, struct error *error)
{
	char node[NODE_NAME_SIZE + 16], job[32];
	struct streams *streams = &supervisor->streams;
	int stdio[3];

	stdio[0] = command->no_input ? open("/dev/null", O_RDONLY | O_CLOEXEC) :
				       open_stream(streams, 0);
	stdio[1] = open_stream(streams, 1);
	stdio[2] = command->merge_errors ? stdio[1] : open_stream(streams, 2);
	if (stdio[0] < 0 || stdio[1] < 0 || stdio[2] < 0)
		return error_set(error, errno, "cannot make pipes: %m");

	snprintf(node, sizeof(node), "LOADSHARE_NODE=%s", supervisor->site->node);
	snprintf(job, sizeof(job), "LOADSHARE_JOB=" JOB_ID_FORMAT, supervisor->job);
	/* First, since an agent that loses us before this takes it that nothing has run. */
	notify(supervisor, WIRE__NOTICE__KIND__STARTED, NULL);
	supervisor->leader = process_spawn(command, stdio, (char *[]){ node, job, NULL });
	if (supervisor->leader < 0) {
		dprintf(stdio[2], "lsctl: cannot start a process on %s: %m\n",
			supervisor->site->node);
		leader_exited(supervisor, W_EXITCODE(125, 0));
	} else {
		supervisor->stage = RUNNING;
	}
	for (int fd = 0; fd < (command->merge_errors ? 2 : 3); fd++)
		close(stdio[fd]);
	return 0;
}

static void start(struct supervisor *supervisor, const Wire__Start *start)
{
	static const struct channel_ops channel_ops = { transmit, deliver, channel_broke };
	Wire__Command *command = wire__command__unpack(NULL, start->command.len,
						       start->command.data);
	struct error error = { "the command is garbled" };

	supervisor->job = start->job;
	copy_text(supervisor->origin, start->origin);
	channel_init(&supervisor->channel, supervisor->loop, &channel_ops, supervisor);
	streams_init(&supervisor->streams, supervisor->loop, &supervisor->channel, NULL, NULL);
	if (!command || !command->n_arguments ||
	    process_enter_directory(command, start->verify_directory, &error) ||
	    launch(supervisor, command, &error)) {
		notify(supervisor, WIRE__NOTICE__KIND__DECLINED, error.text);
		leave(supervisor);
	}
	wire__command__free_unpacked(command, NULL);
}

static void receive(void *context, Wire__Local *message)
{
	struct supervisor *supervisor = context;

	if (message->notice && message->notice->kind == WIRE__NOTICE__KIND__LEASE)
		watch_after(&supervisor->lease, message->notice->lease_ms * NSEC_PER_MSEC);
	else if (message->notice && message->notice->kind == WIRE__NOTICE__KIND__CANCEL)
		leave(supervisor);
	else if (message->start && supervisor->stage == AWAITING)
		start(supervisor, message->start);
	else if (message->relay && supervisor->stage != AWAITING)
		channel_receive(&supervisor->channel, message->relay);
}

static void agent_closed(void *context)
{
	struct supervisor *supervisor = context;

	/* A client on this node has lost its agent too, and given up. */
	if (supervisor->stage == AWAITING || !strcmp(supervisor->origin, supervisor->site->node))
		leave(supervisor);
	link_free(supervisor->agent);
	supervisor->agent = NULL;

	watch_after(&supervisor->reconnect, RECONNECT_NS);
}

static const struct link_ops link_ops = { receive, agent_closed };

static void reconnect(void *context)
{
	struct supervisor *supervisor = context;
	int fd = link_connect(supervisor->site->socket);

	if (fd < 0) {
		watch_after(&supervisor->reconnect, RECONNECT_NS);
		return;
	}
	supervisor->agent = must(link_new(supervisor->loop, fd, &link_ops, supervisor));
	notify(supervisor, WIRE__NOTICE__KIND__ADOPT, NULL);
	if (supervisor->stage != RUNNING)
		notify(supervisor, WIRE__NOTICE__KIND__FINISHED, NULL);
	channel_resend(&supervisor->channel);
}

static int open_signals(void)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

void supervisor_run(int agent, const struct job_site *site)
{
	struct supervisor supervisor = { site, must(loop_new(LOOP_ANY_FILES)) };

	supervisor.signal_fd = open_signals();
	if (supervisor.signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1))
		supervisor_decline(agent, strerror(errno));
	supervisor.agent = must(link_new(supervisor.loop, agent, &link_ops, &supervisor));
	watch_fd(&supervisor.signalled, supervisor.loop, supervisor.signal_fd, EV_READ, take_signal,
		 &supervisor);
	watch_start(&supervisor.signalled);
	watch_timer(&supervisor.reconnect, supervisor.loop, reconnect, &supervisor);
	watch_timer(&supervisor.lease, supervisor.loop, give_up, &supervisor);
	event_base_dispatch(supervisor.loop);
	leave(&supervisor);
}
