// SPDX-License-Identifier: LGPL-2.1-or-later
#include "wire/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#define RESEND_FIRST_NS (500 * NSEC_PER_MSEC)
#define RESEND_SLOWEST_NS (2 * NSEC_PER_SEC)
/* Time for an event of our own to carry the acknowledgement. */
#define ACKNOWLEDGE_NS (10 * NSEC_PER_MSEC)
#define KEEPALIVE_NS (3 * NSEC_PER_SEC)

struct sent_event {
	struct sent_event *prev, *next;
	u64 sequence;
	size_t size;
	u8 packed[];
};

static void transmit(struct channel *channel, struct sent_event *event)
{
	Wire__Relay relay = WIRE(relay, .acknowledged = channel->received);

	if (event) {
		relay.sequence = event->sequence;
		relay.event = (ProtobufCBinaryData){ event->size, event->packed };
	}
	watch_after(&channel->acknowledge, KEEPALIVE_NS);
	channel->ops->transmit(channel->context, &relay);
}

static void acknowledge(void *context)
{
	transmit(context, NULL);
}

void channel_resend(struct channel *channel)
{
	struct sent_event *event;

	DL_FOREACH(channel->unacknowledged, event)
		transmit(channel, event);
	if (channel->unacknowledged)
		watch_after(&channel->resend, channel->resend_ns);
}

static void resend_timed_out(void *context)
{
	struct channel *channel = context;

	channel->resend_ns = min(2 * channel->resend_ns, RESEND_SLOWEST_NS);
	channel_resend(channel);
}

void channel_send(struct channel *channel, const Wire__Event *event)
{
	size_t size = wire__event__get_packed_size(event);
	struct sent_event *sent = malloc(sizeof(*sent) + size);

	if (!sent) {
		channel->ops->broken(channel->context, -ENOMEM);
		return;
	}
	sent->sequence = ++channel->sent;
	sent->size = wire__event__pack(event, sent->packed);
	DL_APPEND(channel->unacknowledged, sent);
	watch_within(&channel->resend, channel->resend_ns);
	transmit(channel, sent);
}

static void forget_up_to(struct channel *channel, u64 sequence)
{
	struct sent_event *event, *next;

	DL_FOREACH_SAFE(channel->unacknowledged, event, next) {
		if (event->sequence > sequence)
			break;
		DL_DELETE(channel->unacknowledged, event);
		free(event);
	}
}

void channel_receive(struct channel *channel, const Wire__Relay *relay)
{
	Wire__Event *event;

	if (channel->unacknowledged && channel->unacknowledged->sequence <= relay->acknowledged) {
		channel->resend_ns = RESEND_FIRST_NS;
		watch_after(&channel->resend, channel->resend_ns);
		forget_up_to(channel, relay->acknowledged);
	}
	if (relay->sequence)
		watch_within(&channel->acknowledge, ACKNOWLEDGE_NS);
	if (relay->sequence != channel->received + 1)
		return;

	event = wire__event__unpack(NULL, relay->event.len, relay->event.data);
	if (!event) {
		channel->ops->broken(channel->context, -EBADMSG);
		return;
	}
	channel->received++;
	channel->ops->deliver(channel->context, event);
	wire__event__free_unpacked(event, NULL);
}

void channel_init(struct channel *channel, struct event_base *loop, const struct channel_ops *ops,
		  void *context)
{
	*channel = (struct channel){ .ops = ops, .context = context, .resend_ns = RESEND_FIRST_NS };
	watch_timer(&channel->resend, loop, resend_timed_out, channel);
	watch_timer(&channel->acknowledge, loop, acknowledge, channel);
	watch_after(&channel->acknowledge, KEEPALIVE_NS);
}

void channel_exit(struct channel *channel)
{
	watch_stop(&channel->resend);
	watch_stop(&channel->acknowledge);
	forget_up_to(channel, channel->sent);
}
