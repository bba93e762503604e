// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks members up, and keeps the connection to each. */
#include "base/program.h"
#include "cluster/internal.h"

#define LOG_GAP_NS (60 * NSEC_PER_SEC)

bool peer_error_report(struct peer_error *peer_error, const char *topic, const char *remedy)
{
	peer_error->topic = topic;
	peer_error->remedy = remedy;
	peer_error->heard_ns = clock_ns();
	if (peer_error->logged_ns && clock_ns() - peer_error->logged_ns < LOG_GAP_NS)
		return false;
	peer_error->logged_ns = clock_ns();
	say("%s; %s", peer_error->what.text, remedy);
	return true;
}

struct member *cluster_find(const struct cluster *cluster, const char *name)
{
	struct member *member;

	HASH_FIND_STR(cluster->by_name, name, member);
	return member && member_is_listed(member) ? member : NULL;
}

const struct roster_node *cluster_find_admitted(const struct cluster *cluster, const char *name)
{
	const struct member *member;

	HASH_FIND_STR(cluster->by_name, name, member);
	return member ? member->admitted : roster_find_member(cluster->roster, name);
}

bool member_is_revoked(const struct member *member)
{
	return member_is_shut_out(member) &&
	       roster_has_shut_out(member->cluster->roster, member->name);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp((*(struct member *const *)a)->name, (*(struct member *const *)b)->name);
}

struct member **cluster_list(const struct cluster *cluster, unsigned int *count)
{
	struct member **members = allocate_array(struct member *, cluster->member_count);

	*count = 0;
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (member_is_listed(cluster->members[i]))
			members[(*count)++] = cluster->members[i];
	qsort(members, *count, sizeof(struct member *), compare_names);
	return members;
}

u64 member_silence_ns(const struct member *member)
{
	if (member == member->cluster->self)
		return 0;
	return clock_ns() -
	       (member->fresh ? member->heard_ns : max(member->heard_ns, member->watched_since_ns));
}

struct contact_text cluster_contact(const struct cluster *cluster, const char *name,
				    const char *address)
{
	bool is_named = cluster->keys && cluster->keys->has_node_key;
	struct contact_text contact;

	format_into(contact.text, "%.*s%s%s", is_named ? NODE_NAME_SIZE - 1 : 0, name,
		    is_named ? "@" : "", address);
	return contact;
}

void dialer_use_key_of(const struct cluster *cluster, struct dialer *dialer, const char *name,
		       u64 key_id)
{
	const struct roster_node *node;

	if (!cluster->keys->has_node_key ||
	    (cluster->keys->count && key_id == cluster->shared_key_id)) {
		dialer_use_key(dialer, key_id);
		return;
	}
	node = cluster_find_admitted(cluster, name);
	dialer_use_node_key(dialer, node ? node->key : NULL);
}

struct dialer *member_dialer(struct member *member)
{
	struct cluster *cluster = member->cluster;

	/* Reuse a contact's connection, which may still be carrying our greeting. */
	member->dialer = member->dialer ?:
					  contacts_take(&cluster->contacts,
							member_contact(member, member->address));
	member->dialer = member->dialer ?: dialer_new(cluster->transport, member->address);
	member->sent_ns = clock_ns();
	dialer_use_key_of(cluster, member->dialer, member->name, member->key_id);
	return member->dialer;
}

void member_disconnect(struct member *member)
{
	dialer_free(member->dialer);
	member->dialer = NULL;
}

void member_set_address(struct member *member, const char *address)
{
	if (!strcmp(address, member->address))
		return;
	contacts_remove(&member->cluster->contacts, member_contact(member, member->address));
	member_disconnect(member);
	copy_text(member->address, address);
	member->route.confirmed = false;
}

bool member_shares_machine(const struct member *member)
{
	const struct member *self = member->cluster->self;

	return member == self ||
	       (*self->profile.machine && !strcmp(member->profile.machine, self->profile.machine));
}

unsigned int members_pick(const struct cluster *cluster, bool (*fits)(const struct member *member),
			  struct member **picked, unsigned int count)
{
	unsigned int others = cluster->member_count - 1, found = 0;
	u64 start = (u32)random_u64();

	for (unsigned int i = 0; i < others && found < count; i++) {
		struct member *member = cluster->members[1 + (start + i) % others];

		if (fits(member))
			picked[found++] = member;
	}
	return found;
}
