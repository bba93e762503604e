// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/peer_cache.h"

#include "base/program.h"
#include "base/words.h"

/* The name is stored, and so cannot change. */
#define FACT "acquaintances"
#define PEERS_MAX 8
/* Writes are this far apart, since the members change constantly while a cluster forms. */
#define SETTLE_NS NSEC_PER_SEC

static void save(void *context)
{
	struct peer_cache *cache = context;
	const struct cluster *cluster = cache->cluster;
	char list[PEERS_MAX * CONTACT_SIZE + 1] = "", *end = list, *old;
	unsigned int count = 0;
	struct error error;

	/* Members that are down come last but count, since all may be shutting down in turn. */
	for (int up = 1; up >= 0; up--)
		for (unsigned int i = 1; i < cluster->member_count; i++) {
			const struct member *member = cluster->members[i];

			if (member->up == up && member_is_listed(member) &&
			    !member_is_limited(member) && count++ < PEERS_MAX)
				end += sprintf(end, "%s ", member_contact(member, member->address));
		}
	old = journal_fact(cache->journal, FACT);
	if (count && (!old || strcmp(old, list) != 0))
		journal_set_fact(cache->journal, FACT, list, &error);
	free(old);
}

void peer_cache_update(struct peer_cache *cache)
{
	if (cache->changes == cache->cluster->changes)
		return;
	cache->changes = cache->cluster->changes;
	watch_within(&cache->write, SETTLE_NS);
}

void peer_cache_greet(struct peer_cache *cache)
{
	char *text = journal_fact(cache->journal, FACT), address[PATH_MAX];
	const char *list = text ?: "";

	while (next_word(&list, address))
		contacts_add(&cache->cluster->contacts, address, false);
	free(text);
}

void peer_cache_init(struct peer_cache *cache, struct cluster *cluster, struct journal *journal)
{
	*cache = (struct peer_cache){ .cluster = cluster, .journal = journal };
	watch_timer(&cache->write, cluster->loop, save, cache);
}

void peer_cache_exit(struct peer_cache *cache)
{
	watch_stop(&cache->write);
	save(cache);
}
