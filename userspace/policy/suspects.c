// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/suspects.h"

#include <math.h>
#include <utlist.h>

#include "base/program.h"

/* Failures in a row count against a node once chance would give them less often than this. */
#define CHANCE 0.001
#define FAILURES_MIN 3U
#define FAILURES_MAX 20U
#define FADE 0.97F

/* A suspect is tried after this many other jobs, and after a pause that doubles with each trial. */
#define TRIAL_JOBS 24
#define PAUSE_FIRST_NS NSEC_PER_SEC
#define PAUSE_UNCONFIRMED_NS (10 * NSEC_PER_SEC)
#define UNCONFIRMED_DOUBLINGS_MAX 3U
#define PAUSE_MAX_NS (600 * NSEC_PER_SEC)
/* After this a suspect is tried however few jobs there were, and any other suspicion ends. */
#define STALE_NS (3600 * NSEC_PER_SEC)
#define FORGOTTEN_NS (24 * STALE_NS)
/* A job has started well once it has run this long, plus a few times what a failure took. */
#define WELL_STARTED_NS NSEC_PER_SEC
#define WITNESS_NS (10 * NSEC_PER_SEC)

#define for_each_suspicion(item, placer, node)                                        \
	for (struct suspicion *item = (placer)->nodes[node].suspicions, *item##_next; \
	     item && (item##_next = item->next, 1); item = item##_next)

static struct suspicion *find(const struct placer *placer, unsigned int node, u64 program)
{
	for_each_suspicion(suspicion, placer, node)
		if (suspicion->program == program)
			return suspicion;
	return NULL;
}

static void drop(struct placer *placer, unsigned int node, struct suspicion *suspicion)
{
	DL_DELETE(placer->nodes[node].suspicions, suspicion);
	placer->suspicion_count--;
	placer->nodes[node].stats.is_dirty = true;
	free(suspicion);
}

static struct suspicion *add(struct placer *placer, unsigned int node, const char *user,
			     u64 program)
{
	struct suspicion *added, *weakest = NULL;
	unsigned int count = 0;

	for_each_suspicion(other, placer, node) {
		count++;
		if (!weakest || (ORDER(!!other->scope, !!weakest->scope) ?:
					 ORDER(other->tried_ns, weakest->tried_ns)) < 0)
			weakest = other;
	}
	if (count == SUSPICIONS_MAX)
		drop(placer, node, weakest);
	added = allocate(struct suspicion);
	copy_text(added->user, user);
	added->program = program;
	DL_APPEND(placer->nodes[node].suspicions, added);
	placer->suspicion_count++;
	return added;
}

static void tell(struct placer *placer, unsigned int node, const struct suspicion *suspicion)
{
	placer->nodes[node].stats.is_dirty = true;
	if (placer->tell)
		placer->tell(placer->context, node, suspicion);
}

/* More failures are needed of a program that often fails on good nodes. */
static u32 failures_needed(const struct placer *placer, u64 program)
{
	const struct run_stats *stats = run_table_find(&placer->runs, program);
	double rate = stats ? stats->failed / (stats->ended + 1.0) : 0;

	return rate < 0.1 ? FAILURES_MIN : (u32)fmin(ceil(log(CHANCE) / log(rate)), FAILURES_MAX);
}

/* How many of the program's jobs run on @node. @oldest_ns is how long the first has. */
static u32 count_running(const struct placer *placer, unsigned int node, u64 program,
			 u64 *oldest_ns)
{
	const struct placement *job;
	u32 count = 0;

	*oldest_ns = 0;
	DL_FOREACH(placer->nodes[node].running, job) {
		if (job->keys.program != program)
			continue;
		count++;
		*oldest_ns = max(*oldest_ns, placer->now_ns - job->started_ns);
	}
	return count;
}

struct elsewhere {
	bool fails, runs;
	/* Of the jobs on nodes where it has not failed. */
	u64 oldest_ns;
};

static struct elsewhere look_elsewhere(const struct placer *placer, unsigned int except,
				       u64 program)
{
	struct elsewhere found = {};
	u64 oldest_ns;

	for (unsigned int node = 0; node < placer->node_count; node++) {
		if (find(placer, node, program)) {
			found.fails |= node != except;
		} else if (count_running(placer, node, program, &oldest_ns)) {
			found.runs = true;
			found.oldest_ns = max(found.oldest_ns, oldest_ns);
		}
	}
	return found;
}

static bool has_paused(const struct placer *placer, const struct suspicion *suspicion, u64 first_ns,
		       u32 doublings)
{
	u64 pause_ns = first_ns << min(doublings, 16U);

	return placer->now_ns - suspicion->tried_ns >= min(pause_ns, PAUSE_MAX_NS);
}

/* Jobs that have only just started there count as failures, until they show otherwise. */
static bool bars_unconfirmed(const struct placer *placer, const struct suspicion *suspicion,
			     unsigned int node)
{
	u32 needed = failures_needed(placer, suspicion->program), running;
	u32 excess = suspicion->failures - min(suspicion->failures, needed);
	struct elsewhere elsewhere;
	u64 oldest_ns;

	running = count_running(placer, node, suspicion->program, &oldest_ns);
	if (oldest_ns > WELL_STARTED_NS + 2 * suspicion->failed_after_ns ||
	    suspicion->failures + running + placer->nodes[node].offers < needed ||
	    (!placer->nodes[node].offers && has_paused(placer, suspicion, PAUSE_UNCONFIRMED_NS,
						       min(excess, UNCONFIRMED_DOUBLINGS_MAX))))
		return false;
	elsewhere = look_elsewhere(placer, node, suspicion->program);
	return suspicion->has_succeeded_elsewhere || elsewhere.runs || !elsewhere.fails;
}

static bool is_trial_due(const struct placer *placer, const struct suspicion *suspicion,
			 unsigned int node)
{
	if (placer->nodes[node].offers)
		return false;
	return placer->now_ns - suspicion->tried_ns >= STALE_NS ||
	       (suspicion->bypassed >= TRIAL_JOBS &&
		has_paused(placer, suspicion, PAUSE_FIRST_NS, suspicion->failed_trials));
}

static bool concerns(const struct placer *placer, const struct suspicion *suspicion,
		     unsigned int node, const struct placement *job)
{
	if (suspicion->program == job->keys.program ||
	    (suspicion->scope >= SCOPE_USER && !strcmp(suspicion->user, job->user)))
		return true;
	if (suspicion->scope == SCOPE_ALL)
		for_each_suspicion(other, placer, node)
			if (other->scope == SCOPE_ALL && strcmp(other->user, suspicion->user) != 0)
				return true;
	return false;
}

bool suspects_bar(const struct placer *placer, const struct placement *job, unsigned int node)
{
	for_each_suspicion(suspicion, placer, node)
		if (concerns(placer, suspicion, node, job) &&
		    (suspicion->scope ? !is_trial_due(placer, suspicion, node) :
					bars_unconfirmed(placer, suspicion, node)))
			return true;
	return false;
}

bool suspects_bar_for_others(const struct placer *placer, const struct placement *job,
			     unsigned int node)
{
	return suspects_bar(placer, job, node) &&
	       look_elsewhere(placer, node, job->keys.program).runs;
}

void suspects_note_start(struct placer *placer, const struct placement *job)
{
	for (unsigned int node = 0; placer->suspicion_count && node < placer->node_count; node++) {
		for_each_suspicion(suspicion, placer, node) {
			if (!concerns(placer, suspicion, node, job))
				continue;
			suspicion->bypassed = node == job->decision.node ? 0 :
									   suspicion->bypassed + 1;
			if (node == job->decision.node)
				suspicion->tried_ns = placer->now_ns;
		}
	}
}

static void confirm_if_proved(struct placer *placer, unsigned int node, struct suspicion *suspicion)
{
	if (suspicion->scope || !suspicion->has_succeeded_elsewhere ||
	    suspicion->failures < failures_needed(placer, suspicion->program))
		return;
	suspicion->scope = SCOPE_ALL;
	tell(placer, node, suspicion);
}

/* Returns how many of the failures were the program's own, since it has now succeeded there. */
static u32 acquit(struct placer *placer, unsigned int node, struct suspicion *suspicion)
{
	u32 needed = failures_needed(placer, suspicion->program), failures = suspicion->failures;
	/* A longer series was a fault that has been mended, in the node or in the program. */
	bool is_chance = suspicion->scope ? !suspicion->failed_trials && failures <= needed :
					    failures < needed || suspicion->has_succeeded_elsewhere;

	suspicion->failures = 0;
	if (suspicion->scope)
		tell(placer, node, suspicion);
	drop(placer, node, suspicion);
	return is_chance ? failures : 0;
}

static void count_ends(struct placer *placer, u64 program, u32 successes, u32 failures)
{
	struct run_stats *stats = run_table_change(&placer->runs, program);

	stats->ended = stats->ended * FADE + (float)(successes + failures);
	stats->failed = stats->failed * FADE + (float)failures;
}

static void narrow(struct placer *placer, unsigned int node, struct suspicion *suspicion,
		   const char *user)
{
	enum scope scope = strcmp(suspicion->user, user) != 0 ? SCOPE_USER : SCOPE_PROGRAM;

	if (suspicion->scope <= scope)
		return;
	suspicion->scope = scope;
	tell(placer, node, suspicion);
}

static void note_success_elsewhere(struct placer *placer, unsigned int node,
				   struct suspicion *suspicion, const struct placement *job)
{
	if (suspicion->scope || suspicion->has_succeeded_elsewhere)
		return;
	suspicion->has_succeeded_elsewhere = true;
	/*
	 * The user may have mended the program since it last failed, so the node gets two more
	 * tries.
	 */
	if (job->started_ns > suspicion->tried_ns)
		suspicion->failures = min(suspicion->failures,
					  failures_needed(placer, suspicion->program) - 2);
	confirm_if_proved(placer, node, suspicion);
}

void suspects_note_success(struct placer *placer, const struct placement *job)
{
	u32 failures = 0;

	for (unsigned int node = 0; placer->suspicion_count && node < placer->node_count; node++) {
		for_each_suspicion(suspicion, placer, node) {
			bool is_same = suspicion->program == job->keys.program;

			if (node != job->decision.node && is_same)
				note_success_elsewhere(placer, node, suspicion, job);
			else if (is_same)
				failures = acquit(placer, node, suspicion);
			else if (node == job->decision.node)
				narrow(placer, node, suspicion, job->user);
		}
	}
	count_ends(placer, job->keys.program, 1, failures);
}

void suspects_note_failure(struct placer *placer, const struct placement *job, u64 length_ns)
{
	unsigned int node = job->decision.node;
	struct suspicion *suspicion;
	u64 oldest_ns;

	/* If the same program runs well there, it is this job that is at fault. */
	count_running(placer, node, job->keys.program, &oldest_ns);
	if (oldest_ns > WELL_STARTED_NS + 2 * length_ns) {
		count_ends(placer, job->keys.program, 0, 1);
		return;
	}
	suspicion = find(placer, node, job->keys.program) ?:
			    add(placer, node, job->user, job->keys.program);
	suspicion->failures++;
	suspicion->failed_after_ns = length_ns;
	if (suspicion->scope) {
		/* Jobs that were under way when it was confirmed are not trials. */
		suspicion->failed_trials += job->started_ns >= suspicion->tried_ns;
		tell(placer, node, suspicion);
	}
	suspicion->tried_ns = placer->now_ns;
	confirm_if_proved(placer, node, suspicion);
}

static void review(struct placer *placer, unsigned int node, struct suspicion *suspicion)
{
	u64 proof_ns = WITNESS_NS + 10 * suspicion->failed_after_ns, oldest_ns;

	count_running(placer, node, suspicion->program, &oldest_ns);
	if (suspicion->scope && oldest_ns > proof_ns) {
		acquit(placer, node, suspicion);
	} else if (placer->now_ns - suspicion->tried_ns >=
		   (suspicion->scope ? FORGOTTEN_NS : STALE_NS)) {
		drop(placer, node, suspicion);
	} else if (!suspicion->scope && suspicion->failures >= FAILURES_MIN) {
		suspicion->has_succeeded_elsewhere |=
			look_elsewhere(placer, node, suspicion->program).oldest_ns > proof_ns;
		confirm_if_proved(placer, node, suspicion);
	}
}

void suspects_review(struct placer *placer, u64 now_ns)
{
	placer->now_ns = now_ns;
	for (unsigned int node = 0; placer->suspicion_count && node < placer->node_count; node++)
		for_each_suspicion(suspicion, placer, node)
			review(placer, node, suspicion);
}

void suspects_adopt(struct placer *placer, unsigned int node, const struct suspicion *told,
		    u64 now_ns)
{
	struct suspicion *ours = find(placer, node, told->program);

	if (!told->failures) {
		if (ours)
			drop(placer, node, ours);
		return;
	}
	ours = ours ?: add(placer, node, told->user, told->program);
	if (told->failures > ours->failures || !ours->scope) {
		ours->failed_trials += !!ours->scope;
		ours->failures = max(ours->failures, told->failures);
		ours->tried_ns = now_ns;
		ours->bypassed = 0;
	}
	ours->scope = told->scope;
	ours->has_succeeded_elsewhere = true;
	placer->nodes[node].stats.is_dirty = true;
}

void suspects_exit(struct placer *placer)
{
	for (unsigned int node = 0; node < placer->node_count; node++)
		for_each_suspicion(suspicion, placer, node)
			drop(placer, node, suspicion);
}
