// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Any bytes as a statement, as an invite and as a roster's line. Then statements that are well
 * signed: two rosters that get the same ones in different orders must agree.
 */
#include "cluster/keys/roster.h"
#include "base/program.h"
#include "invent.h"

#define KEYS 5
#define STATEMENTS_MAX 12

static struct key_pairs pairs[KEYS];

static void decode(const u8 *bytes, size_t size)
{
	Wire__Signed message = WIRE(signed, .statement = { size, (u8 *)bytes },
				    .signature = { SIGNATURE_SIZE, (u8[SIGNATURE_SIZE]){ 0 } });
	char *text = must(strndup((const char *)bytes, size)),
	     *line = message_to_text(&message.base);
	Wire__Signed *again = message_from_text(&wire__signed__descriptor, line);
	struct roster roster = { .fd = -EBADF };

	wire__statement__free_unpacked(invite_terms(text), NULL);
	if (!again || again->statement.len != size || roster_add(&roster, again, VOUCHER_SOURCE))
		abort();
	wire__signed__free_unpacked(again, NULL);
	free(line);
	free(text);
}

/* Each key has one admission, from a key before it, so that the set fixes who may sign. */
static Wire__Signed *invent_statement(struct invention *from, size_t index)
{
	static char *const names[] = { "a", "b", "c", "d" };
	struct key_pairs *subject = &pairs[index < KEYS ? index : next_byte(from) % KEYS];
	ProtobufCBinaryData kept = key_bytes(pairs[next_byte(from) % KEYS].curve_public);
	Wire__Statement statement = WIRE(
		statement,
		.kind = index < KEYS ? STATEMENT(ADMIT) : STATEMENT(RENAME) + next_byte(from) % 2,
		.key = key_bytes(subject->curve_public),
		.signing_key = key_bytes(subject->signing_public), .kept = &kept, .n_kept = 1);

	statement.name = names[next_byte(from) % ARRAY_SIZE(names)];
	statement.users = next_byte(from) % 8 ? "" : "ada";
	statement.invitation = next_byte(from) % 4 ? (ProtobufCBinaryData){} :
						     key_bytes(pairs->signing_public);
	return statement_sign(statement, &pairs[next_byte(from) % min(index + 1, (size_t)KEYS)]);
}

static void compare_orders(struct invention *from)
{
	struct roster forwards = { .fd = -EBADF }, backwards = { .fd = -EBADF };
	Wire__Signed *messages[STATEMENTS_MAX];
	size_t count = 1 + next_byte(from) % STATEMENTS_MAX;

	for (size_t i = 0; i < count; i++) {
		messages[i] = invent_statement(from, i);
		if (i == 0 && roster_add(&forwards, messages[i], VOUCHER_MEMBER))
			abort();
		roster_add(&forwards, messages[i], VOUCHER_SOURCE);
	}
	for (int round = 0; round <= KEYS; round++)
		for (size_t i = count; i--;)
			roster_add(&backwards, messages[i], VOUCHER_SOURCE);
	for (const struct roster_node *node = forwards.nodes; node; node = node->hh.next) {
		const struct roster_node *same = roster_find(&backwards, node->key);

		if (!same || same->is_member != node->is_member ||
		    same->is_shut_out != node->is_shut_out ||
		    strcmp(roster_name(same), roster_name(node)) != 0)
			abort();
	}
	if (forwards.digest != backwards.digest)
		abort();
	while (count)
		wire__signed__free_unpacked(messages[--count], NULL);
	roster_close(&forwards);
	roster_close(&backwards);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static struct invention from;

	for (size_t i = 0; !from.end && i < KEYS; i++)
		pairs[i] = key_pairs_derive((u8[KEY_SIZE]){ i });
	from.end = (from.bytes = bytes) + size;
	if (size)
		decode(bytes, size);
	compare_orders(&from);
	return 0;
}
