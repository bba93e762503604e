// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/queue/ledger.h"

#include <utlist.h>

#include "base/program.h"

/* How long spare resources are kept for a pending job that is not offered. */
#define TURN_NS NSEC_PER_SEC

struct pending_job {
	unsigned int origin;
	struct user_usage *usage;
	struct demand demand;
	bool gathers;
	u64 until_ns;
	struct pending_job *prev, *next;
};

static struct user_usage *usage_of(struct ledger *ledger, const char *user)
{
	struct user_usage *usage;
	char name[USER_NAME_SIZE];

	copy_text(name, user);
	HASH_FIND_STR(ledger->users, name, usage);
	if (!usage) {
		usage = allocate(struct user_usage);
		copy_text(usage->user, name);
		usage->share = share_of(ledger->shares, user_key(name));
		HASH_ADD_STR(ledger->users, user, usage);
	}
	return usage;
}

static bool allows(const struct ledger *ledger, const struct user_usage *usage, long long cpus)
{
	return usage->jobs < LEDGER_USER_JOBS_MAX &&
	       (!ledger->user_cpus_max || usage->cpus + cpus <= ledger->user_cpus_max);
}

bool ledger_allows(struct ledger *ledger, const char *user, u32 cpus)
{
	return allows(ledger, usage_of(ledger, user), cpus);
}

u32 ledger_cpus_of(struct ledger *ledger, const char *user)
{
	return usage_of(ledger, user)->cpus;
}

static struct rank rank_now(const struct pending_job *job, u64 now_ns)
{
	return rank_of(&job->demand, share_in_cluster(job->usage->share, now_ns),
		       job->usage->last_turn, now_ns);
}

static bool is_ahead(const struct pending_job *a, const struct pending_job *b, u64 now_ns)
{
	struct rank first, second;

	if (a->usage == b->usage && a->demand.priority != b->demand.priority)
		return a->demand.priority > b->demand.priority;
	/* An origin lists a user's older job, even if it is older by under a millisecond. */
	if (a->usage == b->usage)
		return a->demand.submitted_ms < b->demand.submitted_ms + (a->origin == b->origin);
	first = rank_now(a, now_ns);
	second = rank_now(b, now_ns);
	return compare_ranks(&first, &second) < 0;
}

static void drop_pending(struct ledger *ledger, struct pending_job *pending)
{
	DL_DELETE(ledger->pending_jobs, pending);
	free(pending);
}

/* The caller frees them. A part has none, since it does not end before its job has all the others.
 */
static struct step *expected_ends(const struct ledger *ledger, enum estimate_by by, size_t *count,
				  u64 now_ns)
{
	const struct claim *claim;
	struct step *steps;

	DL_COUNT2(ledger->claims, claim, *count, newer);
	steps = allocate_array(struct step, *count);
	*count = 0;
	DL_FOREACH2(ledger->claims, claim, newer)
		if (!claim->demand.part_of)
			steps[(*count)++] = expected_end(&claim->demand, by, claim->taken_ns,
							 now_ns);
	return steps;
}

void ledger_forecast(const struct ledger *ledger, struct forecast *forecast, u64 now_ns)
{
	size_t count;
	struct step *steps = expected_ends(ledger, BY_LENGTH, &count, now_ns);

	forecast_from(forecast, steps, count, ledger_spare(ledger));
	free(steps);
}

/* Whether @job may start before @ahead. If not, sets when to look again. */
static bool may_pass(struct ledger *ledger, const struct pending_job *job,
		     struct pending_job *ahead, u64 now_ns)
{
	struct reservation reservation = { .at_ns = now_ns,
					   .is_overdue = rank_now(ahead, now_ns).is_overdue };
	size_t count;
	struct step *ends = expected_ends(ledger, reservation.is_overdue ? BY_LIMIT : BY_GUESS,
					  &count, now_ns);
	bool can_start = reservation_find(&reservation, ahead->demand.resources, ends, count,
					  ledger_spare(ledger));

	free(ends);
	ledger->review_ns = reservation.at_ns;
	return !can_start || reservation_lets_pass(&reservation, &job->demand, now_ns);
}

/* Sets aside no more for a job that could start now, unless its origin soon offers it. */
static void limit_turn(struct ledger *ledger, struct pending_job *ahead, u64 now_ns)
{
	if (resources_cover(ledger_spare(ledger), ahead->demand.resources))
		ledger->review_ns = ahead->until_ns = min(ahead->until_ns, now_ns + TURN_NS);
}

static int compare_parts(const struct demand *a, const struct demand *b)
{
	return ORDER(a->submitted_ms, b->submitted_ms) ?: ORDER(a->part_of, b->part_of);
}

bool ledger_has_older_part(const struct ledger *ledger, const struct demand *part, u64 now_ns)
{
	const struct pending_job *pending;

	DL_FOREACH(part->part_of ? ledger->pending_jobs : NULL, pending)
		if (pending->demand.part_of && now_ns < pending->until_ns &&
		    compare_parts(&pending->demand, part) < 0)
			return true;
	return false;
}

static bool is_allowed(const struct ledger *ledger, const struct pending_job *job, u64 now_ns)
{
	return allows(ledger, job->usage, max(job->demand.resources.cpus, 1U)) &&
	       !ledger_has_older_part(ledger, &job->demand, now_ns);
}

/* The job that has the reservation, or NULL. */
static struct pending_job *find_holder(struct ledger *ledger, u64 now_ns)
{
	struct pending_job *holder = NULL, *pending, *next;

	DL_FOREACH_SAFE(ledger->pending_jobs, pending, next) {
		if (now_ns >= pending->until_ns)
			drop_pending(ledger, pending);
		else if (pending->gathers && is_allowed(ledger, pending, now_ns) &&
			 (!holder || is_ahead(pending, holder, now_ns)))
			holder = pending;
	}
	return holder;
}

static bool must_wait_for(struct ledger *ledger, const struct pending_job *job,
			  struct pending_job *other, u64 now_ns)
{
	/* An entry that is alike is the job's own, or is interchangeable with it. */
	if (!other || (other->usage == job->usage && other->demand.part_of == job->demand.part_of &&
		       resources_equals(other->demand.resources, job->demand.resources)))
		return false;
	return is_ahead(other, job, now_ns) && !may_pass(ledger, job, other, now_ns);
}

/* The pending job that @job would delay and must not, or NULL. An origin orders its own jobs. */
static struct pending_job *find_delayed(struct ledger *ledger, const struct pending_job *job,
					u64 now_ns)
{
	struct pending_job *holder = find_holder(ledger, now_ns), *pending;

	if (must_wait_for(ledger, job, holder, now_ns))
		return holder;
	DL_FOREACH(ledger->pending_jobs, pending)
		if (pending->origin != job->origin && is_allowed(ledger, pending, now_ns) &&
		    resources_cover(ledger_spare(ledger), pending->demand.resources) &&
		    must_wait_for(ledger, job, pending, now_ns) &&
		    !must_wait_for(ledger, pending, holder, now_ns))
			return pending;
	return NULL;
}

/* What a user's waiting jobs offer to one of that user's jobs. */
struct loan {
	u32 cpus;
	/* This much of the user's usage does not count against the limit. */
	u32 charge;
};

static struct loan loan_for(const struct user_usage *usage, u32 depth)
{
	const struct claim *lender;
	struct loan loan = {};

	DL_FOREACH(usage->lenders, lender) {
		loan.cpus += lender->demand.depth < depth ? lender->demand.resources.cpus : 0;
		loan.charge += lender->demand.depth < depth ? lender->charge : 0;
	}
	loan.cpus -= min(loan.cpus, usage->borrowed);
	return loan;
}

static void set_loans(struct ledger *ledger, struct user_usage *usage, u32 lent, u32 borrowed)
{
	u32 was_shared = min(usage->lent, usage->borrowed), shared = min(lent, borrowed);

	ledger->shared_cpus += shared - was_shared;
	ledger->lendable_cpus += (lent - shared) - (usage->lent - was_shared);
	usage->lent = lent;
	usage->borrowed = borrowed;
}

void ledger_lend(struct ledger *ledger, struct claim *claim, bool lends)
{
	struct user_usage *usage = claim->usage;
	u32 cpus = claim->demand.resources.cpus;

	if (lends == !!claim->prev)
		return;
	if (lends) {
		DL_APPEND(usage->lenders, claim);
		ledger_advance_epoch(ledger);
	} else {
		DL_DELETE(usage->lenders, claim);
		claim->prev = NULL;
	}
	set_loans(ledger, usage, lends ? usage->lent + cpus : usage->lent - cpus, usage->borrowed);
}

static bool has_room(struct ledger *ledger, const struct pending_job *job, u64 now_ns)
{
	struct resources spare = ledger_spare(ledger), wanted = job->demand.resources;
	struct loan loan = loan_for(job->usage, job->demand.depth);
	struct pending_job *delayed;

	spare.cpus += loan.cpus;
	if (!allows(ledger, job->usage, (long long)max(wanted.cpus, 1U) - loan.charge) ||
	    !resources_cover(spare, wanted) || ledger_has_older_part(ledger, &job->demand, now_ns))
		return false;
	/* A borrower waits for no turn, since the job that is ahead may need its lender gone. */
	if ((loan.cpus && wanted.cpus) || resources_is_empty(wanted))
		return true;
	delayed = find_delayed(ledger, job, now_ns);
	if (delayed)
		limit_turn(ledger, delayed, now_ns);
	return !delayed;
}

bool ledger_admits(struct ledger *ledger, const struct demand *demand, unsigned int origin,
		   u64 now_ns)
{
	struct pending_job job = { .origin = origin,
				   .usage = usage_of(ledger, demand->user),
				   .demand = *demand };
	bool admitted;

	ledger->review_ns = 0;
	admitted = has_room(ledger, &job, now_ns);
	ledger->has_refused |= !admitted;
	return admitted;
}

void ledger_advance_epoch(struct ledger *ledger)
{
	ledger->epoch += ledger->has_refused;
	ledger->has_refused = false;
}

void ledger_take(struct ledger *ledger, struct claim *claim, const struct demand *demand,
		 u64 gpu_mask, u64 now_ns)
{
	struct user_usage *usage = usage_of(ledger, demand->user);
	struct resources resources = demand->resources;

	*claim = (struct claim){
		.usage = usage,
		.demand = *demand,
		.gpu_mask = gpu_mask,
		.taken_ns = now_ns,
		.borrowed = min(resources.cpus, loan_for(usage, demand->depth).cpus),
	};
	claim->demand.user = usage->user;
	for (u32 gpu = 0; gpu < ledger->capacity.gpus; gpu++)
		if ((u32)__builtin_popcountll(claim->gpu_mask) < resources.gpus)
			claim->gpu_mask |= 1ULL << gpu & ~ledger->gpus_taken;
	ledger->gpus_taken |= claim->gpu_mask;
	ledger->taken = resources_plus(ledger->taken, resources);
	set_loans(ledger, usage, usage->lent, usage->borrowed + claim->borrowed);
	claim_charge(claim, max(resources.cpus, 1U), now_ns);
	share_add(usage->share, 0, (int)resources.gpus, now_ns);
	usage->jobs++;
	if (!resources_is_empty(resources)) {
		DL_APPEND2(ledger->claims, claim, older, newer);
		usage->last_turn = ++ledger->turns;
		/* Another user may be ahead now. */
		ledger_advance_epoch(ledger);
	}
}

void claim_charge(struct claim *claim, u32 cpus, u64 now_ns)
{
	share_add(claim->usage->share, (int)cpus - (int)claim->charge, 0, now_ns);
	claim->usage->cpus += cpus - claim->charge;
	claim->charge = cpus;
}

void ledger_release(struct ledger *ledger, struct claim *claim, u64 now_ns)
{
	struct resources resources = claim->demand.resources;
	struct user_usage *usage = claim->usage;
	const struct claim *other;

	if (!usage)
		return;
	ledger_lend(ledger, claim, false);
	set_loans(ledger, usage, usage->lent, usage->borrowed - claim->borrowed);
	ledger->taken = resources_minus(ledger->taken, resources);
	claim_charge(claim, 0, now_ns);
	share_add(usage->share, 0, -(int)resources.gpus, now_ns);
	usage->jobs--;
	if (!resources_is_empty(resources))
		DL_DELETE2(ledger->claims, claim, older, newer);
	/* The claims that a restarted agent is unsure of may have the same GPUs. */
	ledger->gpus_taken &= ~claim->gpu_mask;
	DL_FOREACH2(claim->gpu_mask ? ledger->claims : NULL, other, newer)
		ledger->gpus_taken |= other->gpu_mask;
	claim->usage = NULL;
	ledger_advance_epoch(ledger);
}

void ledger_set_pending(struct ledger *ledger, unsigned int origin, const struct pending *jobs,
			size_t count, u64 until_ns)
{
	struct pending_job *pending, *next;

	DL_FOREACH_SAFE(ledger->pending_jobs, pending, next)
		if (pending->origin == origin)
			drop_pending(ledger, pending);
	for (const struct pending *job = jobs; job < jobs + count; job++) {
		pending = allocate(struct pending_job);
		*pending = (struct pending_job){ .origin = origin,
						 .usage = usage_of(ledger, job->demand.user),
						 .demand = job->demand,
						 .gathers = job->gathers || job->demand.part_of,
						 .until_ns = until_ns };
		pending->demand.user = pending->usage->user;
		DL_APPEND(ledger->pending_jobs, pending);
	}
	ledger_advance_epoch(ledger);
}

void ledger_exit(struct ledger *ledger)
{
	while (ledger->pending_jobs)
		drop_pending(ledger, ledger->pending_jobs);
	free_hash_table(ledger->users);
}
