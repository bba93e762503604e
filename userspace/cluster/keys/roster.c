// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/keys/roster.h"

#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/program.h"

#define HEADER "version 1\n"

struct roster_node *roster_find(const struct roster *roster, const u8 key[KEY_SIZE])
{
	struct roster_node *node;

	HASH_FIND(hh, roster->nodes, key, KEY_SIZE, node);
	return node;
}

struct roster_node *roster_find_member(const struct roster *roster, const char *name)
{
	for (struct roster_node *node = roster->nodes; node; node = node->hh.next)
		if (node->is_member && !strcmp(roster_name(node), name))
			return node;
	return NULL;
}

bool roster_has_shut_out(const struct roster *roster, const char *name)
{
	for (const struct roster_node *node = roster->nodes; node; node = node->hh.next)
		if (node->is_shut_out && !strcmp(roster_name(node), name))
			return true;
	return false;
}

struct roster_node *roster_issuer(const struct roster *roster, const struct roster_node *node)
{
	return roster_find(roster, node->admission->issuer.data);
}

/* Every node must put them in the same order, so no tie is left that could matter. */
static bool is_earlier(const Wire__Statement *a, const Wire__Statement *b)
{
	return (ORDER(a->time_ms, b->time_ms)				 ?:
			memcmp(a->issuer.data, b->issuer.data, KEY_SIZE) ?:
			strcmp(a->name, b->name)			 ?:
			strcmp(a->users, b->users)			 ?:
			a->key.len == KEY_SIZE && b->key.len == KEY_SIZE ?
			memcmp(a->key.data, b->key.data, KEY_SIZE) :
			0) < 0;
}

static bool is_kept(const Wire__Statement *revocation, const struct roster_node *node)
{
	for (size_t i = 0; i < revocation->n_kept; i++)
		if (key_is(revocation->kept[i], node->key))
			return true;
	return false;
}

/* Marks the nodes that a revoked issuer is not known to have admitted, and all that they did. */
static void mark_unkept(struct roster *roster)
{
	for (struct roster_entry *entry = roster->entries; entry; entry = entry->hh.next)
		for (struct roster_node *node =
			     entry->statement->kind == STATEMENT(REVOKE) ? roster->nodes : NULL;
		     node; node = node->hh.next)
			node->is_shut_out |= key_is(entry->statement->key,
						    node->admission->issuer.data) &&
					     !key_is(entry->statement->key, node->key) &&
					     !is_kept(entry->statement, node);
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for (struct roster_node *node = roster->nodes; node; node = node->hh.next)
			if (!node->is_shut_out && roster_issuer(roster, node)->is_shut_out)
				has_changed = node->is_shut_out = true;
	}
}

static void apply(struct roster *roster, const Wire__Statement *statement)
{
	struct roster_node *node;

	if (statement->kind == STATEMENT(CANCEL)) {
		roster->cancelled_ms = max(roster->cancelled_ms, (u64)statement->time_ms);
	} else if (statement->kind == STATEMENT(REVOKE) &&
		   (node = roster_find(roster, statement->key.data))) {
		node->is_shut_out = true;
	} else if (statement->kind == STATEMENT(RENAME)) {
		node = roster_find(roster, statement->issuer.data);
		if (node->naming == node->admission || is_earlier(node->naming, statement))
			node->naming = statement;
	}
}

static bool share_invitation(const struct roster_node *a, const struct roster_node *b)
{
	return a->admission->invitation.len &&
	       key_is(b->admission->invitation, a->admission->invitation.data);
}

static bool beats(const struct roster_node *a, const struct roster_node *b)
{
	return (share_invitation(a, b) && is_earlier(a->admission, b->admission)) ||
	       (!a->is_shut_out && !strcmp(roster_name(a), roster_name(b)) &&
		is_earlier(a->naming, b->naming));
}

static void judge(const struct roster *roster, struct roster_node *node)
{
	node->is_member = !node->is_shut_out;
	for (const struct roster_node *other = roster->nodes; other && node->is_member;
	     other = other->hh.next)
		node->is_member = !beats(other, node);
}

static void evaluate(struct roster *roster)
{
	for (struct roster_node *node = roster->nodes; node; node = node->hh.next) {
		node->is_shut_out = false;
		node->naming = node->admission;
	}
	mark_unkept(roster);
	for (struct roster_entry *entry = roster->entries; entry; entry = entry->hh.next)
		apply(roster, entry->statement);
	for (struct roster_node *node = roster->nodes; node; node = node->hh.next)
		judge(roster, node);
}

/* A new key that no revocation touches affects only the nodes that it competes with. */
static void evaluate_new(struct roster *roster, struct roster_node *node)
{
	judge(roster, node);
	for (struct roster_node *other = roster->nodes; other; other = other->hh.next)
		other->is_member &= !beats(node, other);
}

static bool may_add(const struct roster *roster, const Wire__Signed *message,
		    const Wire__Statement *statement, enum voucher voucher)
{
	const struct roster_node *issuer = roster_find(roster, statement->issuer.data);

	if (statement->kind == STATEMENT(INVITE) || statement->kind == STATEMENT(REQUEST))
		return false;
	if (!issuer)
		return voucher == VOUCHER_SOURCE && statement->kind == STATEMENT(ADMIT) &&
		       key_is(statement->key, statement->issuer.data) &&
		       statement_is_signed_by(message, statement->signing_key.data);
	return (voucher ? !*issuer->admission->users : roster_trusts(issuer)) &&
	       statement_is_signed_by(message, issuer->admission->signing_key.data);
}

static void admit(struct roster *roster, const Wire__Statement *admission)
{
	struct roster_node *node = roster_find(roster, admission->key.data);
	bool is_simple = !node;

	if (!node) {
		node = allocate(struct roster_node);
		memcpy(node->key, admission->key.data, KEY_SIZE);
		node->admission = node->naming = admission;
		HASH_ADD(hh, roster->nodes, key, KEY_SIZE, node);
	} else if (is_earlier(admission, node->admission) &&
		   !strcmp(admission->users, node->admission->users) &&
		   key_is(admission->signing_key, node->admission->signing_key.data)) {
		node->admission = admission;
	}
	for (const struct roster_entry *entry = roster->entries; entry; entry = entry->hh.next)
		is_simple &= entry->statement->kind != STATEMENT(REVOKE) ||
			     !(key_is(entry->statement->key, node->key) ||
			       key_is(entry->statement->key, admission->issuer.data));
	if (is_simple && !roster_issuer(roster, node)->is_shut_out)
		evaluate_new(roster, node);
	else
		evaluate(roster);
}

struct roster_entry *roster_add(struct roster *roster, const Wire__Signed *message,
				enum voucher voucher)
{
	Wire__Statement *statement;
	struct roster_entry *entry;
	u64 hash;

	if (message->signature.len != SIGNATURE_SIZE)
		return NULL;
	HASH_FIND(hh, roster->entries, message->signature.data, SIGNATURE_SIZE, entry);
	statement = entry ? NULL : statement_read(message);
	if (!statement || !may_add(roster, message, statement, voucher)) {
		wire__statement__free_unpacked(statement, NULL);
		return NULL;
	}
	entry = allocate(struct roster_entry);
	entry->statement = statement;
	entry->message = must(wire_copy(&(Wire__Signed)WIRE(signed, .statement = message->statement,
							    .signature = message->signature)
						 .base));
	HASH_ADD_KEYPTR(hh, roster->entries, entry->message->signature.data, SIGNATURE_SIZE, entry);
	memcpy(&hash, message->signature.data, sizeof(hash));
	roster->digest ^= le64toh(hash);
	roster->unsaved = roster->unsaved ?: entry;
	if (statement->kind == STATEMENT(ADMIT))
		admit(roster, statement);
	else
		evaluate(roster);
	return entry;
}

/* Each line begins with its newline, so one that a crash has cut spoils no other. */
int roster_save(struct roster *roster, const u8 own_key[KEY_SIZE])
{
	char *text = NULL, key[KEY_TEXT_SIZE];
	struct stat file;
	FILE *stream;
	size_t size;
	int err;

	if (!roster->unsaved)
		return 0;
	if (roster->fd < 0 || fstat(roster->fd, &file))
		return roster->fd < 0 ? roster->fd : -errno;
	stream = must(open_memstream(&text, &size));
	key_format(own_key, key);
	if (!file.st_size)
		fprintf(stream, HEADER "%s", key);
	for (const struct roster_entry *entry = roster->unsaved; entry; entry = entry->hh.next) {
		char *line = message_to_text(&entry->message->base);

		fprintf(stream, "\n%s", line);
		free(line);
	}
	fclose(stream);
	errno = ENOSPC;
	err = write(roster->fd, must(text), size) != (ssize_t)size || fdatasync(roster->fd) ?
		      -errno :
		      0;
	free(text);
	roster->unsaved = err ? roster->unsaved : NULL;
	return err;
}

/* A damaged entry is passed over, since the other nodes will send it again. */
static int read_lines(struct roster *roster, FILE *file, const struct keys *keys, struct error *why)
{
	char *line = NULL, key[KEY_TEXT_SIZE];
	size_t size = 0;
	int err = 0;

	key_format(key_pairs_derive(keys->node_key).curve_public, key);
	for (u32 number = 1; !err && getline(&line, &size, file) > 0; number++) {
		Wire__Signed *message;

		if (number == 1 && strcmp(line, HEADER) != 0)
			err = error_set(why, EINVAL, "it is damaged, or of a later release");
		line[strcspn(line, "\r\n")] = '\0';
		if (number == 2 && strcmp(line, key) != 0)
			err = error_set(why, EINVAL, "it belongs to another key; remove it");
		message = number > 2 ? message_from_text(&wire__signed__descriptor, line) : NULL;
		if (message)
			roster_add(roster, message, VOUCHER_SOURCE);
		wire__signed__free_unpacked(message, NULL);
	}
	free(line);
	roster->unsaved = NULL;
	return err;
}

int roster_open(struct roster *roster, const char *key_path, const struct keys *keys, bool writes,
		struct error *error)
{
	char path[PATH_MAX];
	FILE *file;
	int err;

	*roster = (struct roster){ .fd = -EBADF };
	format_into(path, "%s" ROSTER_SUFFIX, key_path);
	if (writes) {
		roster->fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
				  0600);
		roster->fd = roster->fd < 0 ? -errno : roster->fd;
	}
	if (!keys->has_node_key)
		return 0;
	if (writes && roster->fd < 0)
		return error_set(error, -roster->fd, "cannot write %s: %m", path);
	file = fopen(path, "re");
	if (!file)
		return errno == ENOENT ? 0 : error_set(error, errno, "cannot read %s: %m", path);
	err = read_lines(roster, file, keys, error);
	fclose(file);
	return err ? error_prefix(error, err, "%s: ", path) : 0;
}

void roster_close(struct roster *roster)
{
	struct roster_entry *entry = roster->entries, *next;

	HASH_CLEAR(hh, roster->entries);
	for (; entry; entry = next) {
		next = entry->hh.next;
		wire__signed__free_unpacked(entry->message, NULL);
		wire__statement__free_unpacked(entry->statement, NULL);
		free(entry);
	}
	free_hash_table(roster->nodes);
	if (roster->fd >= 0)
		close(roster->fd);
	roster->fd = -EBADF;
}
