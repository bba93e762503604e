// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells a member's silence from our own pause, or from the failure of our own link. */
#include "cluster/internal.h"

/* Heartbeats that are further apart than this had a pause between them. */
#define PAUSE_MIN_NS (2 * HEARTBEAT_NS)

/* Unlike clock_ns(), this counts the time for which the machine has slept. */
static u64 boot_clock_ns(void)
{
	return read_clock_ns(CLOCK_BOOTTIME);
}

/* A pause that has ended since the last heartbeat, or zero. Other callbacks may run before it. */
static u64 new_pause_ns(const struct cluster *cluster)
{
	u64 gap_ns = boot_clock_ns() - cluster->heartbeat_boot_ns;

	return cluster->heartbeat_boot_ns && gap_ns > PAUSE_MIN_NS ? gap_ns : 0;
}

void pause_note_heartbeat(struct cluster *cluster)
{
	u64 pause_ns = new_pause_ns(cluster);

	if (pause_ns) {
		cluster->pause_ns = pause_ns;
		cluster->resumed_ns = clock_ns();
	}
	cluster->heartbeat_boot_ns = boot_clock_ns();
}

u64 cluster_listened_ns(const struct cluster *cluster)
{
	return new_pause_ns(cluster) ? 0 : clock_ns() - cluster->resumed_ns;
}

u64 cluster_last_pause_ns(const struct cluster *cluster)
{
	return new_pause_ns(cluster) ?: cluster->pause_ns;
}

bool member_silence_is_our_fault(const struct member *member)
{
	const struct cluster *cluster = member->cluster;
	bool is_shared = false;

	for (unsigned int i = 1; i < cluster->member_count; i++) {
		const struct member *other = cluster->members[i];
		u64 apart_ns = max(other->heard_ns, member->heard_ns) -
			       min(other->heard_ns, member->heard_ns);

		if (other->fresh)
			return false;
		is_shared |= other != member && member_is_listed(other) && apart_ns < DOWN_AFTER_NS;
	}
	return is_shared && member_is_listed(member);
}
