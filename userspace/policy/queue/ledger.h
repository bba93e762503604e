/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a node has set aside for its jobs, and whose turn it is. No I/O, clock or globals.
 *
 * Jobs wait at their origins. If they raced for each freed CPU, the nearest origin would always
 * win, and a wide job never. So origins report their pending jobs here, and ask one node to gather
 * resources for each. Of those that this node is asked to gather for, the first in order.h's order
 * has the reservation. A job that comes after it is admitted only as backfill.h allows. It must
 * also leave room for any other origin's job that comes before it and could start now.
 *
 * A parallel job holds its parts as it gets them, so two could each hold what the other needs. A
 * part is therefore admitted, or kept, only while no part of an older parallel job is pending here.
 *
 * Jobs that fill a cluster and wait for jobs of their own would never end. So a job that waits
 * lends its CPUs, to its user's jobs that are more deeply nested than it is. That covers the
 * children of jobs on other nodes, and a child that is wider than its parent. It leaves out the
 * lender's siblings, which would only start and wait too. A lender that goes on shares its CPUs
 * with the borrowers until they end.
 */
#ifndef LOADSHARE_POLICY_QUEUE_LEDGER_H
#define LOADSHARE_POLICY_QUEUE_LEDGER_H

#include "policy/queue/backfill.h"

struct user_usage {
	char user[USER_NAME_SIZE];
	/* A job with no CPUs set aside counts as one. */
	u32 cpus;
	u32 jobs;
	u64 last_turn;
	struct share *share;
	/* The claims that lend; their CPUs; and the CPUs that have been borrowed, maybe more. */
	struct claim *lenders;
	u32 lent, borrowed;
	UT_hash_handle hh;
};

/* It must not move while it is held. */
struct claim {
	/* NULL if nothing is claimed. */
	struct user_usage *usage;
	struct demand demand;
	u64 gpu_mask, taken_ns;
	/* The CPUs that the claim counts for in its user's usage. */
	u32 charge;
	u32 borrowed;
	/* In its user's lenders. .prev is NULL unless it lends. */
	struct claim *prev, *next;
	/* In the ledger's claims, unless it sets nothing aside. */
	struct claim *older, *newer;
};

struct pending {
	struct demand demand;
	/* This is the node that is to gather for it. */
	bool gathers;
};

struct ledger {
	/* It stays the caller's. */
	struct shares *shares;
	struct resources capacity, taken;
	u64 gpus_taken;
	/* Of the CPUs that are lent: those that are borrowed, and so taken twice; and the rest. */
	u32 shared_cpus, lendable_cpus;
	/* Zero for no limit. */
	u32 user_cpus_max;
	/* Increases when a job that was refused might now be admitted. */
	u32 epoch;
	bool has_refused;
	u64 turns;
	struct user_usage *users;
	struct claim *claims;
	struct pending_job *pending_jobs;
	/* When the latest refusal may no longer hold, though nothing has changed. Or zero. */
	u64 review_ns;
};

#define LEDGER_USER_JOBS_MAX 4096
/* The origin of a demand that no origin's queue has. */
#define LEDGER_NO_ORIGIN (~0U)

void ledger_exit(struct ledger *ledger);

bool ledger_admits(struct ledger *ledger, const struct demand *demand, unsigned int origin,
		   u64 now_ns);
bool ledger_has_older_part(const struct ledger *ledger, const struct demand *part, u64 now_ns);
/* Whether a user's limits allow one more claim, which counts for @cpus. */
bool ledger_allows(struct ledger *ledger, const char *user, u32 cpus);
u32 ledger_cpus_of(struct ledger *ledger, const char *user);
/*
 * With no @gpu_mask, free GPUs are chosen. Nothing checks that the resources are spare. The claim
 * uses as many lent CPUs as it may.
 */
void ledger_take(struct ledger *ledger, struct claim *claim, const struct demand *demand,
		 u64 gpu_mask, u64 now_ns);
/* Sets .charge. A gang's CPUs are not set aside, and are charged to the gang, not to its jobs. */
void claim_charge(struct claim *claim, u32 cpus, u64 now_ns);
/* Starts or ends the loan of a claim's CPUs. */
void ledger_lend(struct ledger *ledger, struct claim *claim, bool lends);
/* Harmless on a claim that has been given back. */
void ledger_release(struct ledger *ledger, struct claim *claim, u64 now_ns);

/* Replaces the pending jobs of the origin numbered @origin. They lapse at @until_ns. */
void ledger_set_pending(struct ledger *ledger, unsigned int origin, const struct pending *jobs,
			size_t count, u64 until_ns);
void ledger_forecast(const struct ledger *ledger, struct forecast *forecast, u64 now_ns);

/* Increases the epoch, if a job has been refused since it last increased. */
void ledger_advance_epoch(struct ledger *ledger);

static inline struct resources ledger_spare(const struct ledger *ledger)
{
	struct resources taken = ledger->taken;

	taken.cpus -= ledger->shared_cpus;
	return resources_minus(ledger->capacity, taken);
}

#endif
