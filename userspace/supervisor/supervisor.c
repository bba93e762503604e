// SPDX-License-Identifier: GPL-2.0-or-later
/* The supervisor's connection to its agent, and its lease. command.c runs the job's command. */
#include "supervisor/supervisor.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/program.h"
#include "supervisor/command.h"
#include "supervisor/step.h"
#include "supervisor/wakeup.h"
#include "wire/direct.h"
#include "wire/link.h"

/* It reconnects quickly while the agent may only be restarting, and then slowly. */
#define RECONNECT_NS (100 * NSEC_PER_MSEC)
#define QUICK_RECONNECTS 100
#define RECONNECT_SLOW_NS NSEC_PER_SEC
#define FIRST_USAGE_NS NSEC_PER_SEC
#define USAGE_NS (3 * NSEC_PER_SEC)

struct supervisor {
	struct command command;
	/* NULL until the Start has come. This copy lacks the packed command. */
	Wire__Start *start;
	/* NULL while no agent is connected. */
	struct link *agent;
	unsigned int reconnects;
	struct watch reconnect, lease, usage;
	struct wakeup wakeup;
	struct channel channel;
	struct direct direct;
};

/* With no agent the message is dropped. reconnect() repeats what the next agent needs. */
#define tell_agent(supervisor, ...) \
	((supervisor)->agent ? link_tell((supervisor)->agent, __VA_ARGS__) : 0)
#define notify(supervisor, ...) tell_agent(supervisor, .notice = NOTICE(__VA_ARGS__))

/* Call this before the agent is told of the end, so that the agent can read the outcome at once. */
static void unlock_outcome(struct supervisor *supervisor)
{
	if (supervisor->command.spool->count)
		flock(supervisor->command.spool->fds[SPOOL_OUTCOME], LOCK_UN);
}

static void tell_usage(struct supervisor *supervisor)
{
	const struct command *command = &supervisor->command;

	/* A short command is not measured. */
	notify(supervisor, USAGE, .commands = command->started_count,
	       .record = &(Wire__Record)WIRE(record, .peak_memory = command->record.peak_memory,
					     .cpu_us = max((u64)command->record.cpu_us,
							   usage_reaped_cpu_us())));
}

static _Noreturn void exit_supervisor(struct supervisor *supervisor, const char *why)
{
	if (command_is_running(&supervisor->command)) {
		command_abort(&supervisor->command, why);
		tell_usage(supervisor);
	}
	unlock_outcome(supervisor);
	mount_points_remove(&supervisor->command.bring.points);
	_exit(EXIT_SUCCESS);
}

static void lease_expired(void *context)
{
	exit_supervisor(context,
			"it lost touch with its origin, and stopped so that it can run again");
}

static void report_usage(void *context)
{
	struct supervisor *supervisor = context;

	if (!command_is_running(&supervisor->command))
		return;
	command_measure(&supervisor->command);
	tell_usage(supervisor);
	watch_after(&supervisor->usage, USAGE_NS);
}

static void command_starting(void *context)
{
	notify((struct supervisor *)context, STARTED);
}

static void report_end(struct supervisor *supervisor)
{
	tell_usage(supervisor);
	notify(supervisor, FINISHED,
	       .record = &(Wire__Record)WIRE(record, .state = supervisor->command.record.state,
					     .status = supervisor->command.record.status));
}

static void command_ended(void *context)
{
	struct supervisor *supervisor = context;

	unlock_outcome(supervisor);
	report_end(supervisor);
	if (supervisor->command.record.detached)
		exit_supervisor(supervisor, NULL);
}

static void transmit(void *context, Wire__Relay *relay)
{
	tell_agent((struct supervisor *)context, .relay = relay);
}

static void deliver(void *context, const Wire__Event *event)
{
	struct supervisor *supervisor = context;

	command_deliver(&supervisor->command, event);
}

static void channel_broke(void *context, int err)
{
	exit_supervisor(context, "its streams broke");
}

static void open_channel(struct supervisor *supervisor, const Wire__Grant *grant)
{
	static const struct channel_ops ops = { .transmit = transmit,
						.deliver = deliver,
						.broken = channel_broke };

	channel_init(&supervisor->channel, supervisor->command.loop, &ops, supervisor);
	direct_init(&supervisor->direct, supervisor->command.loop, &supervisor->channel);
	direct_may_listen(&supervisor->direct, grant->direct_ports);
	supervisor->direct.is_subreaper = true;
}

static void start(struct supervisor *supervisor, Wire__Start *start)
{
	Wire__Start kept = *start;
	struct error error;

	kept.command.len = 0;
	supervisor->start = must(wire_copy(&kept.base));
	if (!start->record->detached)
		open_channel(supervisor, start->grant);
	if (start->grant->lease_ms)
		watch_after(&supervisor->lease,
			    (start->grant->lease_ms - LEASE_MARGIN_MS) * NSEC_PER_MSEC);
	watch_after(&supervisor->usage, FIRST_USAGE_NS);
	if (command_start(&supervisor->command, supervisor->start, start->command, &error)) {
		notify(supervisor, DECLINED, .text = error.text);
		exit_supervisor(supervisor, NULL);
	}
	/* It would only lengthen each ADOPT. */
	supervisor->start->inherited.len = 0;
}

static void describe(struct supervisor *supervisor)
{
	Wire__Start answer = *supervisor->start;

	answer.inherited = step_describe_parent(&supervisor->command);
	notify(supervisor, DESCRIBE, .start = &answer);
	free(answer.inherited.data);
}

static void notice_receive(struct supervisor *supervisor, const Wire__Notice *notice)
{
	if (notice->kind == WIRE__NOTICE__KIND__LEASE)
		watch_after(&supervisor->lease, notice->lease_ms * NSEC_PER_MSEC);
	else if (notice->kind == WIRE__NOTICE__KIND__KILL)
		command_terminate(&supervisor->command, JOB_KILLED, notice->text);
	else if (notice->kind == WIRE__NOTICE__KIND__SIGNAL)
		command_signal(&supervisor->command, (int)notice->signal);
	else if (notice->kind == WIRE__NOTICE__KIND__DESCRIBE && supervisor->start)
		describe(supervisor);
	else if (notice->kind == WIRE__NOTICE__KIND__CANCEL)
		exit_supervisor(supervisor, "its origin no longer wanted it");
}

static void agent_receive(void *context, Wire__Local *message)
{
	struct supervisor *supervisor = context;

	supervisor->reconnects = 0;
	if (message->notice)
		notice_receive(supervisor, message->notice);
	else if (message->start && !supervisor->start)
		start(supervisor, message->start);
	else if (message->relay && supervisor->channel.ops)
		channel_receive(&supervisor->channel, message->relay);
}

static void agent_closed(void *context)
{
	struct supervisor *supervisor = context;

	if (!supervisor->start)
		exit_supervisor(supervisor, NULL);
	link_free(supervisor->agent);
	supervisor->agent = NULL;
	watch_after(&supervisor->reconnect,
		    supervisor->reconnects++ < QUICK_RECONNECTS ? RECONNECT_NS : RECONNECT_SLOW_NS);
}

static const struct link_ops link_ops = { .receive = agent_receive, .closed = agent_closed };

static void reconnect(void *context)
{
	struct supervisor *supervisor = context;
	int fd = link_connect(supervisor->command.info->socket);

	if (fd < 0) {
		agent_closed(supervisor);
		return;
	}
	supervisor->agent = must(link_new(supervisor->command.loop, fd, &link_ops, supervisor));
	notify(supervisor, ADOPT, .start = supervisor->start);
	if (!command_is_running(&supervisor->command))
		report_end(supervisor);
	if (supervisor->channel.ops && supervisor->direct.state != DIRECT_UP)
		channel_resend(&supervisor->channel);
}

void supervisor_run(int agent, const struct spool_files *spool, const struct node_info *info,
		    const char *cgroup)
{
	struct event_base *loop = must(loop_new(LOOP_ANY_FILES));
	struct supervisor *supervisor = allocate(struct supervisor);

	supervisor->command = (struct command){ .loop = loop,
						.info = info,
						.spool = spool,
						.cgroup = cgroup,
						.channel = &supervisor->channel,
						.starting = command_starting,
						.ended = command_ended,
						.context = supervisor };
	supervisor->agent = must(link_new(loop, agent, &link_ops, supervisor));
	notify(supervisor, READY, .pid = getpid(), .sent_ns = clock_ns());
	watch_timer(&supervisor->reconnect, loop, reconnect, supervisor);
	watch_timer(&supervisor->lease, loop, lease_expired, supervisor);
	watch_timer(&supervisor->usage, loop, report_usage, supervisor);
	wakeup_start(&supervisor->wakeup, loop);
	event_base_dispatch(loop);
	exit_supervisor(supervisor, "its supervisor failed");
}
