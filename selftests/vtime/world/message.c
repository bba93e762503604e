// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the messages between nodes as they pass, for the trace and for tests that pick one out. */
#include "base/program.h"
#include "kernel.h"

static const char *const kind_names[MESSAGE_KINDS] = {
	[MESSAGE_OFFER] = "offer",	 [MESSAGE_OFFER_REPLY] = "offer reply",
	[MESSAGE_START] = "Start",	 [MESSAGE_INQUIRY] = "inquiry",
	[MESSAGE_REPORT] = "report",	 [MESSAGE_STARTED] = "STARTED",
	[MESSAGE_DECLINED] = "DECLINED", [MESSAGE_GONE] = "GONE",
	[MESSAGE_KILL] = "KILL",	 [MESSAGE_CANCEL] = "CANCEL",
	[MESSAGE_OUTPUT] = "output",
};

static u32 kinds_of(const Wire__JobMsg *message)
{
	Wire__Notice__Kind notice = message->notice ? message->notice->kind :
						      WIRE__NOTICE__KIND__NONE;
	const bool has[MESSAGE_KINDS] = {
		[MESSAGE_OFFER] = message->offer,
		[MESSAGE_OFFER_REPLY] = message->offer_reply,
		[MESSAGE_START] = message->start,
		[MESSAGE_INQUIRY] = message->inquiry,
		[MESSAGE_REPORT] = message->report,
		[MESSAGE_STARTED] = notice == WIRE__NOTICE__KIND__STARTED,
		[MESSAGE_DECLINED] = notice == WIRE__NOTICE__KIND__DECLINED,
		[MESSAGE_GONE] = notice == WIRE__NOTICE__KIND__GONE,
		[MESSAGE_KILL] = notice == WIRE__NOTICE__KIND__KILL,
		[MESSAGE_CANCEL] = notice == WIRE__NOTICE__KIND__CANCEL,
		[MESSAGE_OUTPUT] = message->output && message->output->sequence,
	};
	u32 kinds = 0;

	for (enum message_kind kind = 0; kind < MESSAGE_KINDS; kind++)
		kinds |= has[kind] ? BIT(kind) : 0;
	return kinds;
}

static const char *name_in(const ProtobufCEnumDescriptor *type, int number)
{
	return protobuf_c_enum_descriptor_get_value(type, number)->name;
}

static void trace_job_msg(const Wire__JobMsg *message, u32 kinds, const struct test_node *to)
{
	char text[TEXT_SIZE] = "";

	for (enum message_kind kind = 0; kind < MESSAGE_KINDS; kind++)
		if (kinds & BIT(kind))
			append_into(text, " %s", kind_names[kind]);
	if (message->offer_reply)
		append_into(text, " %s",
			    name_in(&wire__offer_reply__kind__descriptor,
				    message->offer_reply->kind));
	if (message->report)
		append_into(text, " %s %s", state_name(message->report->state),
			    message->report->note);
	if (message->start)
		append_into(text, " (job %s)", message->start->record->summary);
	trace("to %s, about " HEX_ID_FORMAT " attempt %u:%s", to->name, (u64)message->job,
	      message->attempt, text);
}

const char *state_name(Wire__Record__State state)
{
	return name_in(&wire__record__state__descriptor, state);
}

/* Most messages are heartbeats, and the sanitizer's malloc() is slow. */
static void *allocate_in_arena(void *context, size_t size)
{
	static max_align_t arena[4096];
	size_t *used = context, first = *used;

	*used += size / sizeof(*arena) + 1;
	expect(*used <= ARRAY_SIZE(arena));
	return &arena[first];
}

static void free_nothing(void *context, void *pointer)
{
}

u32 message_observe(const u8 *bytes, size_t size, const struct test_node *to)
{
	ProtobufCAllocator allocator = { .alloc = allocate_in_arena,
					 .free = free_nothing,
					 .allocator_data = &(size_t){ 0 } };
	Wire__Peer *message = must(wire__peer__unpack(&allocator, size, bytes));
	u32 kinds = message->job_msg ? kinds_of(message->job_msg) : 0;
	struct test_node *node = current->node;

	if (kinds)
		trace_job_msg(message->job_msg, kinds, to);
	if (kinds & BIT(MESSAGE_START))
		job_of_record(message->job_msg->start->record)->start_sent_to |=
			BIT(node_index(to));
	if (message->status && !strcmp(message->from, node->name)) {
		node->status.sent_ns = world.now_ns;
		node->status.running = message->status->running;
		node->status.spare = resources_from_wire(message->status->spare);
		node->status.capacity = resources_from_wire(message->profile->capacity);
	}
	return kinds;
}
