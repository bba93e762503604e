// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/allocator.h"

#include <utlist.h>

#include "agent/common/job_msg.h"
#include "base/program.h"

/* Every origin tells a new allocator what it holds within this time. */
#define SETTLE_NS (3 * ALLOWANCE_REPEAT_NS)
/* An origin's jobs stop counting once it has been silent for this long. */
#define SILENCE_NS (30 * NSEC_PER_SEC)

struct origin_share {
	struct member *origin;
	u64 serial, heard_ns;
	u32 held[LIMITED], wanted[LIMITED], allowed[LIMITED], contended;
	struct origin_share *prev, *next;
};

struct divided_limit {
	u64 key;
	/* In the order in which they are served. */
	struct origin_share *shares;
	UT_hash_handle hh;
};

void allocator_review(struct allocator *allocator)
{
	const struct cluster *cluster = allocator->cluster;
	u64 digest = hash_mix((u64)!allocator->limits->user_cpus << 1 |
			      !allocator->limits->user_gpus) +
		     1;

	for (unsigned int i = 0; i < cluster->member_count; i++)
		digest += can_allocate(cluster->members[i]) ? hash_mix(i + 1) : 0;
	if (digest != allocator->digest)
		allocator->changed_ns = clock_ns();
	allocator->digest = digest;
}

static void drop_share(struct divided_limit *limit, struct origin_share *share)
{
	DL_DELETE(limit->shares, share);
	free(share);
}

static bool wants_more(const struct origin_share *share)
{
	return memcmp(share->wanted, share->held, sizeof(share->held)) != 0;
}

/* Returns false for a request that a later one has overtaken. */
static bool take_request(struct divided_limit *limit, struct member *from,
			 const Wire__Allowance *request)
{
	struct origin_share *share;

	DL_SEARCH_SCALAR(limit->shares, share, origin, from);
	if (share && request->serial < share->serial && clock_ns() - share->heard_ns < SETTLE_NS)
		return false;
	if (!share) {
		share = allocate(struct origin_share);
		DL_APPEND(limit->shares, share);
	} else if (!wants_more(share) || request->has_started) {
		DL_DELETE(limit->shares, share);
		DL_APPEND(limit->shares, share);
	}
	share->origin = from;
	share->serial = request->serial;
	share->heard_ns = clock_ns();
	memcpy(share->held, request->held, sizeof(share->held));
	memcpy(share->wanted, request->wanted, sizeof(share->wanted));
	memcpy(share->allowed, request->allowed, sizeof(share->allowed));
	return true;
}

static void find_unused(const struct allocator *allocator, const struct divided_limit *limit,
			u64 unused[LIMITED])
{
	bool is_settled = allocator->cluster->member_count == 1 ||
			  clock_ns() - allocator->changed_ns >= SETTLE_NS;

	for (int what = 0; what < LIMITED; what++) {
		u32 most = limit_on(allocator->limits, what);

		unused[what] = !most ? ~0ULL : is_settled ? most : 0;
		for (const struct origin_share *share = limit->shares; share; share = share->next)
			unused[what] -= min(unused[what], (u64)share->allowed[what]);
	}
}

static void divide(const struct allocator *allocator, struct divided_limit *limit,
		   const struct member *asker, const char *user)
{
	u64 unused[LIMITED];
	u32 contended = 0;

	find_unused(allocator, limit, unused);
	for (struct origin_share *share = limit->shares; share; share = share->next) {
		Wire__Allowance reply = WIRE(allowance, .serial = share->serial,
					     .allowed = share->allowed, .n_allowed = LIMITED,
					     .contended = contended);
		bool has_changed = share->origin == asker || share->contended != contended;

		share->contended = contended;
		for (int what = 0; share->origin->up && what < LIMITED; what++) {
			u32 lacking = share->wanted[what] -
				      min(share->wanted[what], share->allowed[what]);
			u32 given = min((u64)lacking, unused[what]);

			share->allowed[what] += given;
			unused[what] -= given;
			has_changed |= given;
			contended |= given < lacking ? BIT(what) : 0;
		}
		if (has_changed)
			job_msg_send(share->origin, 0, user, 0, .allowance = &reply);
	}
}

void allocator_receive(struct allocator *allocator, struct member *from, const Wire__JobMsg *msg)
{
	const Wire__Allowance *request = msg->allowance;
	u64 key = user_key(msg->user);
	struct origin_share *share, *next;
	struct divided_limit *limit;

	if (request->n_held != LIMITED || request->n_wanted != LIMITED ||
	    request->n_allowed != LIMITED)
		return;
	allocator_review(allocator);
	HASH_FIND(hh, allocator->users, &key, sizeof(key), limit);
	if (!limit) {
		limit = allocate(struct divided_limit);
		limit->key = key;
		HASH_ADD(hh, allocator->users, key, sizeof(key), limit);
	}
	if (!take_request(limit, from, request))
		return;
	DL_FOREACH_SAFE(limit->shares, share, next)
		if (clock_ns() - share->heard_ns > SILENCE_NS ||
		    (!share->wanted[LIMITED_CPUS] && !share->wanted[LIMITED_GPUS]))
			drop_share(limit, share);
	divide(allocator, limit, from, msg->user);
}

void allocator_exit(struct allocator *allocator)
{
	for (struct divided_limit *limit = allocator->users; limit; limit = limit->hh.next)
		while (limit->shares)
			drop_share(limit, limit->shares);
	free_hash_table(allocator->users);
}
