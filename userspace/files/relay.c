// SPDX-License-Identifier: GPL-2.0-or-later
#include "files/relay.h"

#include <unistd.h>

#include "base/program.h"
#include "files/protocol.h"

#define RECONNECT_NS (100 * NSEC_PER_MSEC)
#define REPORT_NS (2 * NSEC_PER_SEC)
#define CONNECTION 1
/* A few hundred round trips through the agents cost more than making a direct connection. */
#define EVENT_WEIGHT (8 << 10)

static _Noreturn void finish(struct relay *relay, const char *why)
{
	if (relay->keeper >= 0)
		packet_send(relay->keeper, why, NULL, 0);
	_exit(EXIT_SUCCESS);
}

static void tell_agent(struct relay *relay, Wire__Relay *message, const char *closing)
{
	Wire__FilesMsg msg = relay->header;

	msg.relay = message;
	msg.closing = (char *)closing;
	if (relay->agent)
		link_tell(relay->agent, .files = &msg);
}

void relay_close(struct relay *relay, const char *why)
{
	tell_agent(relay, NULL, why);
	finish(relay, why);
}

static void transmit(void *context, Wire__Relay *message)
{
	tell_agent(context, message, "");
}

static void deliver(void *context, const Wire__Event *event)
{
	struct relay *relay = context;

	bridges_deliver(&relay->bridges, event);
}

static void channel_broke(void *context, int err)
{
	relay_close(context, "their stream broke");
}

static void bridge_closed(void *context)
{
	relay_close(context, "sshfs or sftp-server has exited");
}

static void fell_silent(void *context)
{
	struct relay *relay = context;
	char why[TEXT_SIZE];

	format_into(why, "%s was out of reach for %u s", relay->header.node,
		    relay->setup->timeout_ms / 1000);
	relay_close(relay, why);
}

static void receive(void *context, const Wire__Relay *message)
{
	struct relay *relay = context;

	relay->header.opens = false;
	watchdog_reset(&relay->silence, relay->setup->timeout_ms * NSEC_PER_MSEC);
	channel_receive(&relay->channel, message);
}

static void agent_receive(void *context, Wire__Local *message)
{
	((struct relay *)context)->reconnects = 0;
	if (message->files && message->files->relay)
		receive(context, message->files->relay);
	else if (message->files)
		finish(context,
		       *message->files->closing ? message->files->closing : "it was closed");
	else if (message->answer)
		finish(context,
		       *message->answer->text ? message->answer->text : "the agent refused");
}

/* Only its agent can tell a server that its job has ended, so it does not go on without one. */
static void agent_closed(void *context)
{
	struct relay *relay = context;

	link_free(relay->agent);
	relay->agent = NULL;
	if (++relay->reconnects * RECONNECT_NS > relay->setup->timeout_ms * NSEC_PER_MSEC)
		finish(relay, "its agent has gone");
	watch_after(&relay->reconnect, RECONNECT_NS);
}

static const struct link_ops agent_ops = { .receive = agent_receive, .closed = agent_closed };

/* The agents learn from this which job the mount serves, even while all else goes directly. */
static void report(void *context)
{
	struct relay *relay = context;

	transmit(relay, &(Wire__Relay)WIRE(relay));
	watch_after(&relay->report, REPORT_NS);
}

static void reconnect(void *context)
{
	struct relay *relay = context;
	int fd = link_connect(relay->setup->socket);

	if (fd < 0) {
		agent_closed(relay);
		return;
	}
	relay->agent = must(link_new(relay->loop, fd, &agent_ops, relay));
	report(relay);
	if (relay->direct.state != DIRECT_UP)
		channel_resend(&relay->channel);
}

void relay_set_job(struct relay *relay, u64 job)
{
	relay->header.job = job;
	report(relay);
}

void relay_carry(struct relay *relay, int fd)
{
	bridge_open(&relay->bridges, CONNECTION, fd);
}

void relay_init(struct relay *relay, int agent)
{
	static const struct channel_ops ops = { .transmit = transmit,
						.deliver = deliver,
						.broken = channel_broke };
	const Wire__FilesSetup *setup = relay->setup;

	relay->header = *setup->header;
	relay->header.opens = !relay->header.from_server;
	relay->bridges = (struct bridges){ .loop = relay->loop,
					   .channel = &relay->channel,
					   .is_client = !relay->header.from_server,
					   .closed = bridge_closed,
					   .context = relay };
	channel_init(&relay->channel, relay->loop, &ops, relay);
	direct_init(&relay->direct, relay->loop, &relay->channel);
	direct_may_dial(&relay->direct, setup->direct_host);
	direct_may_listen(&relay->direct, setup->direct_ports);
	relay->direct.receive = receive;
	relay->direct.event_weight = EVENT_WEIGHT;
	watchdog_init(&relay->silence, relay->loop, fell_silent, relay);
	watchdog_reset(&relay->silence, setup->timeout_ms * NSEC_PER_MSEC);
	watch_timer(&relay->reconnect, relay->loop, reconnect, relay);
	watch_timer(&relay->report, relay->loop, report, relay);
	if (agent < 0)
		reconnect(relay);
	else
		relay->agent = must(link_new(relay->loop, agent, &agent_ops, relay));
}
