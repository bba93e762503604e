// SPDX-License-Identifier: LGPL-2.1-or-later
/* The client's end of an attached job. Its supervisor is the other end. */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/client/job.h"

#define RECONNECT_NS (100 * NSEC_PER_MSEC)

static sigset_t signal_set(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

static void discard_pending(int number)
{
	sigset_t set = signal_set(number);

	sigtimedwait(&set, NULL, &(struct timespec){});
}

/* Returns when the caller is continued, or at once if a local job would not have stopped. */
static void stop_as_job_did(struct loadshare_job *job, int number)
{
	bool was_raw = job->terminal.raw;
	sigset_t set = signal_set(number), mask;
	struct sigaction action;

	terminal_restore(&job->terminal);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &action);
	pthread_sigmask(SIG_UNBLOCK, &set, &mask);
	/* A raw terminal did not send Ctrl-Z to the rest of the caller's pipeline. */
	kill(was_raw ? 0 : getpid(), number);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	sigaction(number, &action, NULL);

	discard_pending(SIGCONT);
	if (was_raw) {
		terminal_make_raw(&job->terminal);
		channel_tell(&job->channel, RESIZE, .number = terminal_size(&job->terminal));
	}
	channel_tell(&job->channel, SIGNAL, .number = SIGCONT);
}

/* From the job's background processes, or the rest of a reply on a forwarded connection. */
static bool has_more_output(const struct loadshare_job *job)
{
	return streams_have_sinks(&job->streams) || job->forwards.bridges.count;
}

/* A job's stop or exit takes effect here only after all its earlier output is written. */
static void report_after_output(void *context)
{
	struct loadshare_job *job = context;
	int lost = job->streams.error, stop_signal = job->stop_signal;

	if (job->stage == STAGE_LINGERING && !has_more_output(job))
		session_finish(&job->session, 0);
	if (!streams_reached_mark(&job->streams))
		return;
	job->stop_signal = 0;
	if (job->stage == STAGE_RUNNING && stop_signal)
		stop_as_job_did(job, stop_signal);
	if (job->stage != STAGE_EXITED)
		return;
	if (lost)
		error_set(&job->handle->error, lost, "cannot %s: %m",
			  job->streams.error_in_source ? "read the job's input" :
							 "write the job's output");
	session_finish(&job->session, -lost);
}

static void transmit(void *context, Wire__Relay *relay)
{
	struct loadshare_job *job = context;

	if (job->session.link)
		link_tell(job->session.link, .relay = relay);
}

static bool is_stop_signal(u64 number)
{
	return number == SIGTSTP || number == SIGSTOP || number == SIGTTIN || number == SIGTTOU;
}

/* The origin learns from it where to place later jobs. */
static void report_outcome(struct loadshare_job *job, const Wire__Event *event)
{
	Wire__Record record = WIRE(record, .status = (int)(event->number & 0xffff),
				   .cpu_us = event->cpu_us, .peak_memory = event->peak_memory);

	if (event->elapsed_ns && !event->cut_short && job->session.link)
		link_tell(job->session.link, .notice = NOTICE(FINISHED, .record = &record,
							      .elapsed_ns = event->elapsed_ns));
}

static void deliver(void *context, const Wire__Event *event)
{
	struct loadshare_job *job = context;
	char ending[TEXT_SIZE];

	if (event->connection) {
		bridges_deliver(&job->forwards.bridges, event);
		return;
	}
	report_outcome(job, event);
	if (job->listener) {
		job->listener(job->context, event);
		return;
	}
	streams_deliver(&job->streams, event);
	if (event->kind == WIRE__EVENT__KIND__EXIT && job->stage == STAGE_RUNNING) {
		job->stage = STAGE_EXITED;
		job->status = (int)event->number;
		format_into(ending, "%.*s", (int)event->data.len,
			    event->data.len ? (char *)event->data.data : "");
		job_set_fact(job, LOADSHARE_FACT_ENDING, ending);
		watchdog_stop(&job->session.timeout);
		streams_close_sources(&job->streams);
		forwards_close_ports(&job->forwards);
	} else if (event->kind == WIRE__EVENT__KIND__STOPPED && job->follows_stops &&
		   is_stop_signal(event->number)) {
		job->stop_signal = (int)event->number;
	} else {
		return;
	}
	streams_mark(&job->streams);
	report_after_output(job);
}

static void channel_broke(void *context, int err)
{
	struct loadshare_job *job = context;

	session_finish(&job->session,
		       error_set(&job->handle->error, -err, "lost touch with the job: %m"));
}

static void reconnect(void *context);

static int take_start(struct loadshare_job *job, const Wire__Notice *notice)
{
	static const struct channel_ops ops = { .transmit = transmit,
						.deliver = deliver,
						.broken = channel_broke };
	struct event_base *loop = job->session.loop;
	int err;

	job->record = notice->record ? wire_copy(&notice->record->base) : NULL;
	if (!job->record)
		return out_of_memory(job->handle);
	job->stage = STAGE_RUNNING;
	channel_init(&job->channel, loop, &ops, job);
	direct_init(&job->direct, loop, &job->channel);
	direct_may_dial(&job->direct, notice->direct_host);
	streams_init(&job->streams, loop, &job->channel, report_after_output, job);
	job->forwards.closed = report_after_output;
	job->forwards.context = job;
	watch_timer(&job->reconnect, loop, reconnect, job);
	err = job_set_id(job, job->record->job);
	err = err ?: job_set_fact(job, LOADSHARE_FACT_NODE, job->record->node);
	err = err ?: job_set_fact(job, LOADSHARE_FACT_REASON, notice->text);
	if (!err && *notice->warning)
		err = job_set_fact(job, LOADSHARE_FACT_WARNING, notice->warning);
	err = err   ?:
		      forwards_start(&job->forwards, loop, &job->channel, notice->is_same_machine,
				     &job->handle->error);
	return err ?: passing_open(&job->passing, &job->streams, &job->handle->error);
}

/* Once the job has exited all its output is here, so leases and agents' errors are ignored. */
static void agent_receive(void *context, Wire__Local *message)
{
	struct loadshare_job *job = context;
	const Wire__Notice *notice = message->notice;

	if (notice && notice->lease_ms && job->stage != STAGE_EXITED)
		watchdog_reset(&job->session.timeout, notice->lease_ms * NSEC_PER_MSEC);
	if (notice && notice->kind == WIRE__NOTICE__KIND__LEASE && *notice->text &&
	    job->handle->report_delay)
		job->handle->report_delay(notice->text);
	if (message->relay && job->stage != STAGE_PLACING)
		channel_receive(&job->channel, message->relay);
	else if (notice && notice->kind == WIRE__NOTICE__KIND__STARTED &&
		 job->stage == STAGE_PLACING)
		session_finish(&job->session, take_start(job, notice));
	else if (message->answer && message->answer->error && job->stage != STAGE_EXITED)
		session_take_answer(&job->session, message->answer);
}

/* Waits for the agent to restart, until the job's lease runs out. */
static void agent_closed(void *context)
{
	struct loadshare_job *job = context;

	if (job->stage == STAGE_PLACING) {
		session_lose_agent(&job->session);
		return;
	}
	link_free(job->session.link);
	job->session.link = NULL;
	watch_after(&job->reconnect, RECONNECT_NS);
}

const struct link_ops attach_link_ops = { .receive = agent_receive, .closed = agent_closed };

static void reconnect(void *context)
{
	struct loadshare_job *job = context;
	int fd = link_connect(job->handle->socket);

	job->session.link = fd < 0 ? NULL : link_new(job->session.loop, fd, &attach_link_ops, job);
	if (!job->session.link) {
		agent_closed(job);
		return;
	}
	link_tell(job->session.link, .notice = NOTICE(RESUME, .record = job->record),
		  .waiter = job->record->spec ? job->record->spec->parent : NULL);
	if (job->direct.state != DIRECT_UP)
		channel_resend(&job->channel);
}

int loadshare_job_start(struct loadshare_job *job, char *const argv[], const int stdio[3])
{
	const struct passed *screen = &job->passing.streams[STREAM_SCREEN];
	int err;

	if (job->stage != STAGE_NEW)
		return error_set(&job->handle->error, EINVAL, "a job starts once");
	err = passing_add_stdio(&job->passing, stdio, job->wants_terminal, &job->handle->error);
	if (screen->used)
		terminal_init(&job->terminal, screen->fd);
	job->constraints.unattended = !job->wants_terminal && !isatty(stdio[0]) &&
				      !isatty(stdio[1]) && !isatty(stdio[2]);
	err = err ?: job_request(job, argv, &attach_link_ops);
	err = err ?: session_run(&job->session);
	if (err)
		job_disconnect(job);
	return err;
}

static void direct_changed(void *context)
{
	struct loadshare_job *job = context;

	if (job->direct.state == DIRECT_UP || job->direct.state == DIRECT_DOWN)
		session_finish(&job->session, 0);
}

int job_try_direct(struct loadshare_job *job)
{
	int err;

	direct_ask(&job->direct);
	job->direct.changed = direct_changed;
	err = session_run(&job->session);
	job->direct.changed = NULL;
	return err;
}

static bool is_fatal(int number)
{
	struct sigaction action;

	return number != SIGCONT && number != SIGWINCH && number != SIGURG && number != SIGCHLD &&
	       !is_stop_signal(number) && !sigaction(number, NULL, &action) &&
	       action.sa_handler != SIG_IGN;
}

static void forward_signal(void *context)
{
	struct loadshare_job *job = context;
	struct signalfd_siginfo info;
	int number;

	if (read(job->signal_fd, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGPIPE)
		return;
	number = (int)info.ssi_signo;
	if (number == SIGWINCH && job->terminal.fd >= 0)
		channel_tell(&job->channel, RESIZE, .number = terminal_size(&job->terminal));
	else
		channel_tell(&job->channel, SIGNAL, .number = number);

	/*
	 * Two cases count as death by this signal. A job that has exited would, if it were local,
	 * still be blocked on its output. A job that is out of reach ends when its client does.
	 */
	if ((job->stage == STAGE_EXITED ||
	     (!job->session.link && (number == SIGINT || number == SIGTERM))) &&
	    is_fatal(number)) {
		job->status = W_EXITCODE(0, number);
		streams_exit(&job->streams);
		session_finish(&job->session, 0);
	}
}

static int run_attached(struct loadshare_job *job, const int *forward)
{
	sigset_t taken = signal_set(SIGPIPE), mask;
	struct watch signalled;
	int err;

	for (; forward && *forward; forward++)
		sigaddset(&taken, *forward);
	job->follows_stops = sigismember(&taken, SIGTSTP);
	job->signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (job->signal_fd < 0)
		return error_set(&job->handle->error, errno, "cannot watch for signals: %m");

	pthread_sigmask(SIG_BLOCK, &taken, &mask);
	watch_fd(&signalled, job->session.loop, job->signal_fd, EV_READ, forward_signal, job);
	watch_start(&signalled);
	if (job->stage == STAGE_RUNNING && job->terminal.fd >= 0)
		terminal_make_raw(&job->terminal);
	err = session_run(&job->session);
	if (job->session.has_timed_out)
		terminal_restore(&job->terminal);
	else
		terminal_exit(&job->terminal);
	watch_stop(&signalled);
	close(job->signal_fd);
	/* A SIGPIPE from our own writes would be fatal once it is unblocked. */
	discard_pending(SIGPIPE);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return err;
}

int loadshare_job_wait(struct loadshare_job *job, const int *forward, int *status)
{
	int err;

	if (job->stage != STAGE_RUNNING && job->stage != STAGE_EXITED)
		return error_set(&job->handle->error, EINVAL, "the job is not running");
	err = run_attached(job, forward);
	if (job->session.has_timed_out)
		return err;
	if (!err && has_more_output(job)) {
		job->stage = STAGE_LINGERING;
		job_revalidate(job);
	} else {
		job_disconnect(job);
	}
	*status = job->status;
	return err;
}

int loadshare_job_lingers(const struct loadshare_job *job)
{
	return job->stage == STAGE_LINGERING;
}

int loadshare_job_drain(struct loadshare_job *job)
{
	int err = 0;

	if (job->stage == STAGE_LINGERING) {
		watchdog_reset(&job->session.timeout, SESSION_TIMEOUT_NS);
		err = run_attached(job, NULL);
		job_disconnect(job);
	}
	return err;
}
