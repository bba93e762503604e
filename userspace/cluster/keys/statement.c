// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/keys/statement.h"

#include <sodium.h>

#include "base/program.h"

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

enum subkey {
	SUBKEY_CURVE = 1,
	SUBKEY_SIGNING = 2
};

struct key_pairs key_pairs_derive(const u8 secret[KEY_SIZE])
{
	static const char context[crypto_kdf_CONTEXTBYTES] = { 'n', 'o', 'd', 'e',
							       '-', 'k', 'e', 'y' };
	struct key_pairs pairs;
	u8 seed[KEY_SIZE];

	if (sodium_init() < 0)
		abort();
	crypto_kdf_derive_from_key(seed, sizeof(seed), SUBKEY_CURVE, context, secret);
	crypto_box_seed_keypair(pairs.curve_public, pairs.curve_secret, seed);
	crypto_kdf_derive_from_key(seed, sizeof(seed), SUBKEY_SIGNING, context, secret);
	crypto_sign_seed_keypair(pairs.signing_public, pairs.signing_secret, seed);
	sodium_memzero(seed, sizeof(seed));
	return pairs;
}

/* A signing key signs nothing but statements, and each names its kind. */
Wire__Signed *statement_sign(Wire__Statement statement, const struct key_pairs *issuer)
{
	Wire__Signed message = WIRE(signed), *copy;
	u8 signature[SIGNATURE_SIZE];

	statement.issuer = key_bytes(issuer->curve_public);
	statement.time_ms = wall_clock_ms();
	message.statement = wire_pack(&statement.base);
	crypto_sign_detached(signature, NULL, must(message.statement.data), message.statement.len,
			     issuer->signing_secret);
	message.signature = (ProtobufCBinaryData){ sizeof(signature), signature };
	copy = must(wire_copy(&message.base));
	free(message.statement.data);
	return copy;
}

static bool is_whole(const Wire__Statement *statement)
{
	Wire__Statement__Kind kind = statement->kind;
	bool has_keys = kind == STATEMENT(ADMIT) || kind == STATEMENT(REQUEST);
	bool has_name = kind == STATEMENT(ADMIT) || kind == STATEMENT(RENAME);

	return statement->issuer.len == KEY_SIZE && strlen(statement->users) < USERS_SIZE &&
	       (statement->key.len == KEY_SIZE || !(has_keys || kind == STATEMENT(REVOKE))) &&
	       (statement->signing_key.len == KEY_SIZE ||
		!(has_keys || kind == STATEMENT(INVITE))) &&
	       (!statement->invitation.len || statement->invitation.len == KEY_SIZE) &&
	       (!has_name || (*statement->name && strlen(statement->name) < NODE_NAME_SIZE));
}

Wire__Statement *statement_read(const Wire__Signed *message)
{
	Wire__Statement *statement;

	if (!message || message->signature.len != SIGNATURE_SIZE || !message->statement.len)
		return NULL;
	statement = wire_unpack(&wire__statement__descriptor, message->statement.len,
				message->statement.data);
	if (statement && is_whole(statement))
		return statement;
	wire__statement__free_unpacked(statement, NULL);
	return NULL;
}

bool statement_is_signed_by(const Wire__Signed *message, const u8 signing_key[KEY_SIZE])
{
	return sodium_init() >= 0 && message->signature.len == SIGNATURE_SIZE &&
	       !crypto_sign_verify_detached(message->signature.data, message->statement.data,
					    message->statement.len, signing_key);
}

char *message_to_text(const ProtobufCMessage *message)
{
	ProtobufCBinaryData bytes = wire_pack(message);
	size_t size = sodium_base64_encoded_len(bytes.len, BASE64);
	char *text = sodium_bin2base64(must(malloc(size)), size, must(bytes.data), bytes.len,
				       BASE64);

	free(bytes.data);
	return text;
}

void *message_from_text(const ProtobufCMessageDescriptor *type, const char *text)
{
	size_t length = strlen(text), size;
	u8 *bytes = allocate_array(u8, length);
	void *message = sodium_base642bin(bytes, length, text, length, NULL, &size, NULL, BASE64) ?
				NULL :
				wire_unpack(type, size, bytes);

	free(bytes);
	return message;
}

Wire__Statement *invite_terms(const char *text)
{
	Wire__Invite *invite = message_from_text(&wire__invite__descriptor, text);
	Wire__Statement *terms = invite ? statement_read(invite->invite) : NULL;

	wire__invite__free_unpacked(invite, NULL);
	return terms;
}
