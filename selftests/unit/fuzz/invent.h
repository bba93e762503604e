/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns a fuzzer's bytes into any message of a given type. Raw bytes would spend the run inside
 * protobuf-c, which is not ours; these get past it, with names and numbers that often match.
 */
#ifndef LOADSHARE_SELFTESTS_UNIT_FUZZ_INVENT_H
#define LOADSHARE_SELFTESTS_UNIT_FUZZ_INVENT_H

#include <stdlib.h>
#include <string.h>

#include "wire/wire.h"

struct invention {
	const u8 *bytes, *end;
	/* What the messages are made of, until it is reset. */
	_Alignas(16) u8 arena[1 << 18];
	size_t used;
};

static inline u8 next_byte(struct invention *from)
{
	return from->bytes < from->end ? *from->bytes++ : 0;
}

static inline void *carve(struct invention *from, size_t size)
{
	void *piece = from->arena + from->used;

	from->used += (size + 15) & ~15UL;
	if (from->used > sizeof(from->arena))
		abort();
	return memset(piece, 0, size);
}

static inline u64 invent_number(struct invention *from)
{
	u8 byte = next_byte(from);

	return byte < 192 ? byte % 16 : byte == 255 ? ~0ULL : 1ULL << (byte - 192);
}

static inline char *invent_text(struct invention *from)
{
	static char *const words[] = { "",	    "n1",   "n2",  "root", "/",	    "local",
				       "load.rule", "jobs", "use", "add",  "\xff\e" };
	u8 byte = next_byte(from);

	return byte < 248 ? words[byte % ARRAY_SIZE(words)] :
			    memset(carve(from, 601), 'x', (byte - 247UL) * 75);
}

static inline ProtobufCBinaryData invent_bytes(struct invention *from)
{
	size_t wanted = next_byte(from) % 32;
	ProtobufCBinaryData data = { min(wanted, (size_t)(from->end - from->bytes)),
				     (u8 *)from->bytes };

	from->bytes += data.len;
	return data;
}

static inline void *invent(struct invention *from, const ProtobufCMessageDescriptor *type);

/* NOLINTNEXTLINE(misc-no-recursion): no message of ours contains itself. */
static inline size_t invent_value(struct invention *from, const ProtobufCFieldDescriptor *field,
				  void *value)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_MESSAGE:
		*(void **)value = invent(from, field->descriptor);
		return sizeof(void *);
	case PROTOBUF_C_TYPE_STRING:
		*(char **)value = invent_text(from);
		return sizeof(char *);
	case PROTOBUF_C_TYPE_BYTES:
		*(ProtobufCBinaryData *)value = invent_bytes(from);
		return sizeof(ProtobufCBinaryData);
	case PROTOBUF_C_TYPE_UINT64:
	case PROTOBUF_C_TYPE_FIXED64:
		*(u64 *)value = invent_number(from);
		return sizeof(u64);
	default:
		*(u32 *)value = invent_number(from);
		return sizeof(u32);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static inline void *invent(struct invention *from, const ProtobufCMessageDescriptor *type)
{
	u8 *message = carve(from, type->sizeof_message);

	protobuf_c_message_init(type, message);
	for (const ProtobufCFieldDescriptor *field = type->fields;
	     field < type->fields + type->n_fields; field++) {
		size_t count;
		u8 *values;

		if (field->label != PROTOBUF_C_LABEL_REPEATED) {
			if (field->type != PROTOBUF_C_TYPE_MESSAGE || next_byte(from) % 2)
				invent_value(from, field, message + field->offset);
			continue;
		}
		count = *(size_t *)(message + field->quantifier_offset) = next_byte(from) % 3;
		values = *(u8 **)(message + field->offset) =
			carve(from, count * sizeof(ProtobufCBinaryData));
		while (count--)
			values += invent_value(from, field, values);
	}
	return message;
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

#endif
