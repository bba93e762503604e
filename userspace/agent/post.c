// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/post.h"

#include "base/program.h"

/* An agent that restarts is down for a moment, which its processes' peers need not know. */
#define OUTAGE_NS (250 * NSEC_PER_MSEC)

struct correspondent {
	struct address_key key;
	struct member *node;
	UT_hash_handle hh;
};

static struct correspondent *find(const struct resident *resident, const struct address_key *key)
{
	struct correspondent *correspondent;

	HASH_FIND(hh, resident->correspondents, key, address_key_size(key), correspondent);
	return correspondent;
}

static void forget(struct resident *resident, struct correspondent *correspondent)
{
	member_release(correspondent->node);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash. */
	HASH_DEL(resident->correspondents, correspondent);
	free(correspondent);
}

/* Notes that @post passes between @resident and @other. Returns whether it may. */
static bool note(struct resident *resident, const Wire__Address *other, struct member *node,
		 const Wire__Post *post, bool may_begin)
{
	struct address_key key = address_key(other);
	struct correspondent *correspondent = find(resident, &key);

	if (post->fate) {
		if (correspondent)
			forget(resident, correspondent);
		return correspondent || may_begin;
	}
	if (correspondent)
		return true;
	if (!may_begin || HASH_COUNT(resident->correspondents) >= CONVERSATIONS_MAX)
		return false;
	correspondent = allocate(struct correspondent);
	*correspondent = (struct correspondent){ key, node };
	HASH_ADD(hh, resident->correspondents, key, address_key_size(&key), correspondent);
	member_hold(node);
	return true;
}

static void tell_fate(struct resident *resident, Wire__Address *other, Wire__Post__Fate fate)
{
	link_tell(resident->client->link,
		  .post = &(Wire__Post)WIRE(post, .from = other, .fate = fate));
}

/* A new agent has yet to hear from the processes and nodes that the last one knew. */
static bool may_yet_appear(const struct registry *registry, const Wire__Post *post)
{
	return post->listener && clock_ns() - registry->since_ns < ADOPTION_NS;
}

void post_send(struct resident *sender, const Wire__Post *post)
{
	struct registry *registry = sender->registry;
	struct address_key key = address_key(post->to);
	struct member *node = cluster_find(registry->cluster, key.node);
	Wire__Address to = address_from_key(&key);
	Wire__Post vetted = WIRE(post, .to = &to, .from = &sender->address,
				 .speaker = post->speaker, .listener = post->listener,
				 .fate = post->relay ? WIRE__POST__FATE__NONE :
						       WIRE__POST__FATE__GONE);
	Wire__Relay relay;

	if (post->relay) {
		relay = wire_vet_relay(post->relay);
		vetted.relay = &relay;
	}
	if (node && note(sender, &to, node, &vetted, true)) {
		post_member_changed(registry, node);
		cluster_tell(node, .post = &vetted);
	} else if (post->relay && !may_yet_appear(registry, post)) {
		tell_fate(sender, &to, WIRE__POST__FATE__GONE);
	}
}

void post_receive(struct registry *registry, struct member *from, const Wire__Post *post)
{
	struct resident *receiver = post->to ? registry_find(registry, post->to) : NULL;

	if (!post->to || !post->from || strcmp(post->from->node, from->name) != 0)
		return;
	/* To a stranger, a private process is one that does not exist. */
	if (receiver && note(receiver, post->from, from, post,
			     receiver->is_public || !strcmp(post->from->user, receiver->name.user)))
		link_tell(receiver->client->link, .post = (Wire__Post *)post);
	else if (post->relay && !may_yet_appear(registry, post))
		cluster_tell(from,
			     .post = &(Wire__Post)WIRE(post, .to = post->from, .from = post->to,
						       .fate = WIRE__POST__FATE__GONE));
}

void post_part(struct resident *resident, bool has_gone)
{
	struct correspondent *correspondent, *next;

	HASH_ITER(hh, resident->correspondents, correspondent, next) {
		Wire__Address to = address_from_key(&correspondent->key);

		if (has_gone)
			cluster_tell(correspondent->node,
				     .post = &(Wire__Post)WIRE(post, .to = &to,
							       .from = &resident->address,
							       .fate = WIRE__POST__FATE__GONE));
		forget(resident, correspondent);
	}
}

void post_member_changed(struct registry *registry, const struct member *member)
{
	if (!member->up && registry->residents)
		watch_within(&registry->outage, OUTAGE_NS);
}

void post_tell_of_outages(void *context)
{
	struct registry *registry = context;
	struct correspondent *correspondent, *next;

	for (struct resident *it = registry->residents; it; it = it->hh.next) {
		HASH_ITER(hh, it->correspondents, correspondent, next) {
			Wire__Address other = address_from_key(&correspondent->key);

			if (!correspondent->node->up)
				tell_fate(it, &other, WIRE__POST__FATE__UNREACHABLE);
		}
	}
}
