// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/trust.h"

#include "base/program.h"
#include "cluster/internal.h"

/* What a key that is no member's may send, and how many of a message's entries may then be new. */
#define STRANGER_BYTES_MAX (16U << 10)
#define UNVOUCHED_MAX 32
/* An address whose node is not known gets so many greetings with each key that it may have. */
#define GREETINGS_PER_KEY 2

static const struct roster_node *own_node(const struct cluster *cluster)
{
	return cluster->keys->has_node_key ?
		       roster_find(cluster->roster, cluster->own.curve_public) :
		       NULL;
}

static bool is_refused(void *context, const u8 key[KEY_SIZE])
{
	const struct roster_node *node = roster_find(((const struct cluster *)context)->roster,
						     key);

	return node && node->is_shut_out;
}

/* With no version it counts in no digest, and a later node of its name starts afresh. */
static void shut_out(struct member *member)
{
	member->fresh = member->unreachable = false;
	member->incarnation = member->watching_us_until_ns = 0;
	gossip_record(member, 0, WIRE__PROFILE__HEALTH__FORGOTTEN);
	member_update(member);
}

void trust_review(struct cluster *cluster)
{
	bool has_lost_one = false;

	for (unsigned int i = 0; i < cluster->member_count; i++) {
		struct member *member = cluster->members[i];
		const struct roster_node *old = member->admitted;

		if (old && old->is_member && !strcmp(roster_name(old), member->name))
			continue;
		if (old && !old->is_member) {
			say("%s is revoked", member->name);
			has_lost_one = true;
		}
		member->admitted = NULL;
		if (i && cluster_has_node_keys(cluster) && (old || member->version))
			shut_out(member);
		member->admitted = roster_find_member(cluster->roster, member->name);
		if (!i && member->admitted != own_node(cluster))
			member->admitted = NULL;
	}
	if (has_lost_one)
		transport_refuse(cluster->transport, is_refused);
}

static int save(struct cluster *cluster, struct error *error)
{
	int err = cluster->keys->has_node_key ?
			  roster_save(cluster->roster, cluster->own.curve_public) :
			  0;

	return err ? error_set(error, -err, "cannot save the roster: %m") : 0;
}

static bool add(struct cluster *cluster, const Wire__Signed *message, enum voucher voucher)
{
	struct roster_entry *entry = roster_add(cluster->roster, message, voucher);

	if (!entry)
		return false;
	entry->change = ++cluster->changes;
	cluster->changed_ns = clock_ns();
	heartbeat_within(cluster, GOSSIP_GAP_NS);
	return true;
}

static int issue(struct cluster *cluster, Wire__Statement statement, struct error *error)
{
	Wire__Signed *message = statement_sign(statement, &cluster->own);

	add(cluster, message, VOUCHER_SOURCE);
	wire__signed__free_unpacked(message, NULL);
	trust_review(cluster);
	return save(cluster, error);
}

/* Gossip alone would pass over the members that no fully trusted node watches. */
static int issue_to_all(struct cluster *cluster, Wire__Statement statement, struct error *error)
{
	int err;

	if (!roster_trusts(cluster->self->admitted))
		return error_set(error, EPERM, "this node is not fully trusted");
	err = issue(cluster, statement, error);
	for (unsigned int i = 1; i < cluster->member_count; i++)
		cluster_tell(cluster->members[i]);
	return err;
}

int trust_revoke(struct cluster *cluster, const struct roster_node *node, struct error *error)
{
	Wire__Statement revocation = WIRE(
		statement, .kind = STATEMENT(REVOKE), .key = key_bytes(node->key),
		.kept = allocate_array(ProtobufCBinaryData, HASH_COUNT(cluster->roster->nodes)));
	int err;

	for (const struct roster_node *other = cluster->roster->nodes; other;
	     other = other->hh.next)
		if (other != node && roster_issuer(cluster->roster, other) == node)
			revocation.kept[revocation.n_kept++] = key_bytes(other->key);
	err = issue_to_all(cluster, revocation, error);
	free(revocation.kept);
	return err;
}

int trust_cancel_invitations(struct cluster *cluster, struct error *error)
{
	return issue_to_all(cluster, (Wire__Statement)WIRE(statement, .kind = STATEMENT(CANCEL)),
			    error);
}

int trust_admit_self(struct cluster *cluster, struct error *error)
{
	cluster->own = key_pairs_derive(cluster->keys->node_key);
	if (own_node(cluster))
		return save(cluster, error);
	return issue(cluster,
		     (Wire__Statement)WIRE(statement, .kind = STATEMENT(ADMIT),
					   .name = cluster->self->name,
					   .key = key_bytes(cluster->own.curve_public),
					   .signing_key = key_bytes(cluster->own.signing_public)),
		     error);
}

static int take_new_name(struct cluster *cluster, const struct roster_node *node,
			 struct error *error)
{
	char *name = cluster->self->name;

	if (!roster_trusts(node) || roster_find_member(cluster->roster, name))
		return error_set(
			error, EPERM,
			"this node was admitted as %s, and cannot be called %s; set node.name, or join again with --force",
			roster_name(node), name);
	return issue(cluster,
		     (Wire__Statement)WIRE(statement, .kind = STATEMENT(RENAME), .name = name),
		     error);
}

int trust_init(struct cluster *cluster, struct error *error)
{
	const struct keys *keys = cluster->keys;
	const struct roster_node *node;
	Wire__Statement *terms;
	int err = 0;

	cluster->shared_key_id = keys->count ? key_id(keys->key[0]) : 0;
	transport_refuse(cluster->transport, is_refused);
	if (!keys->has_node_key)
		return 0;
	for (struct roster_entry *entry = cluster->roster->entries; entry; entry = entry->hh.next)
		entry->change = ++cluster->changes;
	cluster->own = key_pairs_derive(keys->node_key);
	terms = invite_terms(keys->invite);
	if (terms) {
		memcpy(cluster->inviter, terms->issuer.data, KEY_SIZE);
		cluster->invite = must(message_from_text(&wire__invite__descriptor, keys->invite));
		wire__statement__free_unpacked(terms, NULL);
	} else {
		err = *keys->invite ?
			      error_set(
				      error, EINVAL,
				      "the key file's invite is damaged; join again with --force") :
			      trust_admit_self(cluster, error);
	}
	node = own_node(cluster);
	if (!err && node && node->is_member && strcmp(roster_name(node), cluster->self->name) != 0)
		err = take_new_name(cluster, node, error);
	trust_review(cluster);
	return err;
}

/* Whether @statement admits or names @node or one of its issuers. */
static bool is_credential(const struct roster *roster, const struct roster_node *node,
			  const Wire__Statement *statement)
{
	if (statement->kind == STATEMENT(RENAME))
		return node && node->naming == statement;
	for (unsigned int depth = 0; node && depth < UNVOUCHED_MAX - 1;
	     depth++, node = roster_issuer(roster, node))
		if (node->admission == statement)
			return true;
	return false;
}

ProtobufCBinaryData trust_pack(struct cluster *cluster, Wire__Peer message, bool all)
{
	const struct roster_entry *entry = cluster->roster->entries;
	const struct roster_node *node = own_node(cluster);
	ProtobufCBinaryData bytes;

	message.roster = allocate_array(Wire__Signed *, HASH_COUNT(entry));
	for (; entry; entry = entry->hh.next)
		if (all || is_credential(cluster->roster, node, entry->statement))
			message.roster[message.n_roster++] = entry->message;
	message.invite = node ? NULL : cluster->invite;
	bytes = peer_pack_with_status(cluster, message, NULL);
	free(message.roster);
	return bytes;
}

/* The inviter's key has every other turn. The fully trusted nodes' keys, our own too, share the
 * rest. */
static const u8 *guess_key(const struct cluster *cluster, unsigned int turn)
{
	const struct roster_node *inviter = roster_find(cluster->roster, cluster->inviter), *node;
	unsigned int count = 0;

	for (node = cluster->roster->nodes; node; node = node->hh.next)
		count += roster_trusts(node);
	if (cluster->invite && (!own_node(cluster) || (roster_trusts(inviter) && turn % 2 == 0)))
		return cluster->inviter;
	turn = count ? turn / (1 + roster_trusts(inviter)) % count : 0;
	for (node = cluster->roster->nodes; node; node = node->hh.next)
		if (roster_trusts(node) && !turn--)
			return node->key;
	return NULL;
}

void trust_greet(void *context, struct dialer *dialer, const char *contact, unsigned int count)
{
	unsigned int turn = count / GREETINGS_PER_KEY;
	struct cluster *cluster = context;
	char name[NODE_NAME_SIZE];
	ProtobufCBinaryData bytes;

	format_into(name, "%.*s", (int)strcspn(contact, "@"), contact);
	if (cluster->keys->has_node_key && cluster->keys->count && turn % 2 == 0)
		dialer_use_key(dialer, cluster->shared_key_id);
	else if (contact_address(contact) != contact && cluster->keys->has_node_key &&
		 own_node(cluster))
		dialer_use_key_of(cluster, dialer, name, 0);
	else if (cluster->keys->has_node_key)
		dialer_use_node_key(dialer, guess_key(cluster, turn / (1 + cluster->keys->count)));
	bytes = trust_pack(cluster, (Wire__Peer)WIRE(peer, .greeting = (char *)contact), false);
	dialer_send(dialer, TRAFFIC_CONTROL, bytes.data, bytes.len);
}

static bool is_used(const struct roster *roster, const Wire__Statement *terms)
{
	for (const struct roster_node *node = roster->nodes; node; node = node->hh.next)
		if (key_is(node->admission->invitation, terms->signing_key.data))
			return true;
	return false;
}

/* NULL if the node may join. */
static const char *find_objection(const struct roster *roster, const Wire__Statement *terms,
				  const char *name)
{
	struct error why;

	if (!roster_trusts(roster_find(roster, terms->issuer.data)))
		return "the node that made its invitation is revoked";
	if (terms->expires_ms && wall_clock_ms() >= terms->expires_ms)
		return "its invitation has expired";
	if (terms->time_ms <= roster->cancelled_ms)
		return "its invitation was cancelled by 'lsctl rekey'";
	if (is_used(roster, terms))
		return "its invitation was good for one node, and has been used";
	if (check_node_name(name, &why))
		return "its name is not valid";
	if (roster_find_member(roster, name))
		return "another node has its name; revoke that one, or change node.name";
	return HASH_COUNT(roster->nodes) >= 4 * MEMBERS_MAX ? "the roster is full" : NULL;
}

static void send_refusal(struct cluster *cluster, const u8 *key, const Wire__Peer *greeting,
			 const char *address, const char *why)
{
	struct dialer *dialer = contacts_add_silently(&cluster->contacts, address);
	ProtobufCBinaryData bytes;

	if (!dialer)
		return;
	bytes = peer_pack(cluster,
			  (Wire__Peer)WIRE(peer, .to = greeting->from, .refusal = (char *)why));
	dialer_use_node_key(dialer, key);
	dialer_send(dialer, TRAFFIC_CONTROL, bytes.data, bytes.len);
}

static bool is_signed_throughout(const struct roster *roster, const Wire__Invite *invite,
				 const Wire__Statement *terms, const Wire__Statement *request,
				 const u8 *key)
{
	const struct roster_node *issuer = terms && request ?
						   roster_find(roster, terms->issuer.data) :
						   NULL;

	return issuer && !*issuer->admission->users && terms->kind == STATEMENT(INVITE) &&
	       request->kind == STATEMENT(REQUEST) && key_is(request->key, key) &&
	       statement_is_signed_by(invite->invite, issuer->admission->signing_key.data) &&
	       statement_is_signed_by(invite->request, terms->signing_key.data);
}

static void consider_request(struct cluster *cluster, const u8 *key, const Wire__Peer *greeting,
			     const char *address)
{
	Wire__Statement *terms = statement_read(greeting->invite->invite);
	Wire__Statement *request = statement_read(greeting->invite->request);
	struct error error;

	if (is_signed_throughout(cluster->roster, greeting->invite, terms, request, key)) {
		const char *objection = find_objection(cluster->roster, terms, greeting->from);
		Wire__Statement admission = WIRE(
			statement, .kind = STATEMENT(ADMIT), .key = request->key,
			.signing_key = request->signing_key, .name = greeting->from,
			.users = terms->users,
			.invitation = terms->once ? terms->signing_key : (ProtobufCBinaryData){});

		if (objection)
			send_refusal(cluster, key, greeting, address, objection);
		else if (issue(cluster, admission, &error))
			say("%s", error.text);
		if (!objection)
			say("%s is admitted, for %s", greeting->from,
			    *terms->users ? terms->users : "all users");
	}
	wire__statement__free_unpacked(terms, NULL);
	wire__statement__free_unpacked(request, NULL);
}

static enum voucher find_voucher(const struct cluster *cluster, const u8 *key)
{
	bool is_inviter = key && cluster->invite && !memcmp(key, cluster->inviter, KEY_SIZE);

	if (!key || (is_inviter && !own_node(cluster)))
		return VOUCHER_SOURCE;
	if (!roster_trusts(roster_find(cluster->roster, key)))
		return VOUCHER_NONE;
	return is_inviter || cluster->keys->count ? VOUCHER_SOURCE : VOUCHER_MEMBER;
}

bool trust_may_read(const struct cluster *cluster, const u8 *key, size_t size)
{
	const struct roster_node *node = key ? roster_find(cluster->roster, key) : NULL;

	return node ? node->is_member : size <= STRANGER_BYTES_MAX || find_voucher(cluster, key);
}

/* A signature takes a tenth of a millisecond to check, so few are checked for a sender in doubt. */
static void take_entries(struct cluster *cluster, const Wire__Peer *message, enum voucher voucher)
{
	size_t count = voucher ? message->n_roster : min(message->n_roster, (size_t)UNVOUCHED_MAX);
	bool has_changed = false;
	struct error error;

	for (size_t i = 0; i < count; i++)
		has_changed |= add(cluster, message->roster[i], voucher);
	if (!has_changed)
		return;
	trust_review(cluster);
	if (save(cluster, &error))
		say("%s", error.text);
}

bool trust_sender(struct cluster *cluster, const u8 *key, const Wire__Peer *message,
		  const char *address)
{
	enum voucher voucher = find_voucher(cluster, key);
	const struct roster_node *node;

	take_entries(cluster, message, voucher);
	if (!key)
		return true;
	if (*message->refusal && voucher && !own_node(cluster)) {
		error_set(&cluster->peer_error.what, EPERM, "%s does not admit this node: %s",
			  message->from, message->refusal);
		peer_error_report(
			&cluster->peer_error, "key",
			"if its invitation is the cause, run 'sudo lsctl invite' on a member and join with that");
	}
	if (message->invite && !roster_find(cluster->roster, key) &&
	    cluster_has_node_keys(cluster) && roster_trusts(cluster->self->admitted))
		consider_request(cluster, key, message, address);
	node = roster_find(cluster->roster, key);
	return node && node->is_member && !strcmp(roster_name(node), message->from);
}
