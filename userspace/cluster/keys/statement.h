/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's key pairs, and signing and checking statements, with libsodium. */
#ifndef LOADSHARE_CLUSTER_KEYS_STATEMENT_H
#define LOADSHARE_CLUSTER_KEYS_STATEMENT_H

#include "cluster/keys/key.h"
#include "wire/wire.h"

#define SIGNATURE_SIZE 64
#define STATEMENT(kind) WIRE__STATEMENT__KIND__##kind
/* For the users of one node, with their commas. */
#define USERS_SIZE 1024

/* Both pairs come from one secret. */
struct key_pairs {
	u8 curve_secret[KEY_SIZE], curve_public[KEY_SIZE];
	u8 signing_secret[2 * KEY_SIZE], signing_public[KEY_SIZE];
};

struct key_pairs key_pairs_derive(const u8 secret[KEY_SIZE]);

static inline ProtobufCBinaryData key_bytes(const u8 key[KEY_SIZE])
{
	return (ProtobufCBinaryData){ KEY_SIZE, (u8 *)key };
}

static inline bool key_is(ProtobufCBinaryData bytes, const u8 key[KEY_SIZE])
{
	return bytes.len == KEY_SIZE && !memcmp(bytes.data, key, KEY_SIZE);
}

/* It fills in the issuer and the time. The caller frees the result, as of each call below. */
Wire__Signed *statement_sign(Wire__Statement statement, const struct key_pairs *issuer);
/* NULL unless it has the members that its kind needs. The signature is not checked. */
Wire__Statement *statement_read(const Wire__Signed *message);
bool statement_is_signed_by(const Wire__Signed *message, const u8 signing_key[KEY_SIZE]);

/* A message as one word of base64, and back. The second gives NULL for bad text. */
char *message_to_text(const ProtobufCMessage *message);
void *message_from_text(const ProtobufCMessageDescriptor *type, const char *text);
/* The terms in the text of an Invite, for the caller to free; or NULL. They are not verified. */
Wire__Statement *invite_terms(const char *invite);

#endif
