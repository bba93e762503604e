// SPDX-License-Identifier: GPL-2.0-or-later
/* A process of the library, fed the events that another user's program could send it. */
#include "base/program.h"
#include "invent.h"
#include "lib/messaging/connection.h"

static void send_event(struct invention *from, struct loadshare_process *process)
{
	Wire__Address sender = WIRE(address, .node = "n2",
				    .user = next_byte(from) % 2 ? "us" : "them", .serial = 1);
	struct address_key key = address_key(&sender);
	const struct connection *known = connection_to(process, &key);
	Wire__Event *event = invent(from, &wire__event__descriptor);
	static Wire__Hello hello = WIRE(hello, .index = "index", .id = "0");
	Wire__Relay relay = WIRE(relay, .sequence = known ? known->channel.received + 1 : 1);
	Wire__ProcessMsg msg = WIRE(process_msg, .from = &sender, .relay = &relay, .source_id = 1,
				    .direct_host = "");

	/* Most have a hello and are in order, or few would reach the code for fragments. */
	if (next_byte(from) < 240)
		event->hello = &hello;
	else
		msg.source_id = next_byte(from);
	relay.event = wire_pack(&event->base);
	connections_receive(process, &msg);
	free(relay.event.data);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static struct invention from;
	struct loadshare_process process = { .self.address.user = "us",
					     .loop = must(loop_new(LOOP_ANY_FILES)),
					     .ready_fd = -1 };

	from.end = (from.bytes = bytes) + size;
	while (from.bytes < from.end) {
		struct msg_buf *buf = process.inbox;

		from.used = 0;
		if (buf && next_byte(&from) % 2) {
			connection_consume(&process, buf);
			loadshare_message_free(msg_buf_to_message(buf));
		}
		send_event(&from, &process);
	}
	while (process.inbox) {
		struct msg_buf *buf = process.inbox;

		connection_consume(&process, buf);
		free(buf);
	}
	if (process.calls_waiting)
		abort();
	connections_exit(&process);
	inbox_exit(&process);
	event_base_free(process.loop);
	return 0;
}
