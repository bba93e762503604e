// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/queue/shares.h"

#include <math.h>

#include "base/program.h"

/* In CPU-seconds. A user who holds nothing and has used less than this is not reported. */
#define REPORTED_MIN 0.1

struct use use_after(struct use use, u64 elapsed_ns)
{
	double limit = weigh(use.cpus, use.gpus) * USE_FADES_S;

	if (elapsed_ns)
		use.recent -= (limit - use.recent) *
			      expm1(-(double)elapsed_ns / NSEC_PER_SEC / USE_FADES_S);
	return use;
}

struct share *share_of(struct shares *shares, u64 user)
{
	struct share *share;

	HASH_FIND(hh, shares->users, &user, sizeof(user), share);
	if (!share) {
		share = allocate(struct share);
		share->user = user;
		HASH_ADD(hh, shares->users, user, sizeof(user), share);
	}
	return share;
}

void shares_exit(struct shares *shares)
{
	free_hash_table(shares->users);
}

static void advance(struct share *share, u64 now_ns)
{
	if (now_ns <= share->as_of_ns)
		return;
	share->here = use_after(share->here, now_ns - share->as_of_ns);
	share->cluster = use_after(share->cluster, now_ns - share->as_of_ns);
	share->as_of_ns = now_ns;
}

static void add(struct use *sum, struct use use, int sign)
{
	sum->cpus += sign * use.cpus;
	sum->gpus += sign * use.gpus;
	sum->recent = fmax(sum->recent + sign * use.recent, 0);
}

void share_add(struct share *share, int cpus, int gpus, u64 now_ns)
{
	struct use more = { .cpus = cpus, .gpus = gpus };

	advance(share, now_ns);
	add(&share->here, more, 1);
	add(&share->cluster, more, 1);
}

struct use share_in_cluster(struct share *share, u64 now_ns)
{
	advance(share, now_ns);
	return share->cluster;
}

static double importance(struct use use)
{
	return weigh(use.cpus, use.gpus) * USE_FADES_S + use.recent;
}

void shares_report(struct shares *shares, struct share_report *report, u64 now_ns)
{
	report->as_of_ns = now_ns;
	report->count = 0;
	for (struct share *share = shares->users; share; share = share->hh.next) {
		struct reported_use *least = report->users;

		if (importance(share->here) < REPORTED_MIN)
			continue;
		advance(share, now_ns);
		if (report->count < SHARE_REPORT_USERS) {
			report->users[report->count++] =
				(struct reported_use){ .user = share->user, .use = share->here };
			continue;
		}
		for (unsigned int i = 1; i < report->count; i++)
			if (importance(report->users[i].use) < importance(least->use))
				least = &report->users[i];
		if (importance(share->here) > importance(least->use))
			*least = (struct reported_use){ .user = share->user, .use = share->here };
	}
}

static void add_report(struct shares *shares, const struct share_report *report, int sign,
		       u64 now_ns)
{
	for (unsigned int i = 0; i < report->count; i++) {
		struct share *share = share_of(shares, report->users[i].user);

		advance(share, now_ns);
		add(&share->cluster,
		    use_after(report->users[i].use, now_ns - min(now_ns, report->as_of_ns)), sign);
	}
}

void shares_replace(struct shares *shares, struct share_report *kept,
		    const struct share_report *report, u64 now_ns)
{
	add_report(shares, report, 1, now_ns);
	add_report(shares, kept, -1, now_ns);
	*kept = *report;
}
