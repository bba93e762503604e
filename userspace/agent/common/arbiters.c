// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/arbiters.h"

#include "base/words.h"

void arbiters_choose(const struct member *node, char arbiters[ARBITERS_SIZE])
{
	const struct cluster *cluster = node->cluster;
	const char *names[ARBITERS_MAX];
	unsigned int count = 0;
	char *end = arbiters;

	/* A node of release 0.1.0 stops the job whatever it hears. */
	for (unsigned int i = 1; node->profile.features && i < cluster->member_count; i++) {
		const struct member *member = cluster->members[i];

		if (count < ARBITERS_MAX && member != node && member->fresh &&
		    member->profile.role == ROLE_SERVER && !member->profile.draining)
			names[count++] = member->name;
	}
	count -= count && count % 2 == 0;
	*end = '\0';
	for (unsigned int i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), names[i]);
}

u64 arbiters_silence_ns(struct cluster *cluster, const char *arbiters)
{
	unsigned int count = 0, heard = 0;
	char name[PATH_MAX];
	u64 silence_ns = 0;

	for (; next_word(&arbiters, name); count++) {
		struct member *member = cluster_find(cluster, name);

		if (!member)
			continue;
		member_hold(member);
		member_release(member);
		heard += member->fresh;
		silence_ns = max(silence_ns, member->fresh ? member_silence_ns(member) : 0);
	}
	return 2 * heard > count ? silence_ns : ARBITERS_UNHEARD;
}
