// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/allowance.h"

#include <utlist.h>

#include "agent/common/job_msg.h"
#include "base/program.h"

/* Deeper jobs count as this deep. */
#define DEPTH_MAX 4

struct allowance {
	u64 key;
	char user[USER_NAME_SIZE];
	u32 held[LIMITED], allowed[LIMITED];
	/* How many of the jobs that hold anything are inside of so many others. */
	u32 jobs_at_depth[DEPTH_MAX + 1];
	/* The latest request. */
	struct member *allocator;
	u32 told_held[LIMITED], told_wanted[LIMITED];
	u64 serial, told_ns;
	bool must_tell, has_started, is_answered;
	u32 contended;
	UT_hash_handle hh;
};

static u32 amount_of(struct resources resources, int what)
{
	return what == LIMITED_CPUS ? resources.cpus : resources.gpus;
}

static bool has_limits(const struct allowances *allowances)
{
	return allowances->limits->user_cpus || allowances->limits->user_gpus;
}

bool can_allocate(const struct member *node)
{
	return node->up && node->profile.features && node->profile.role == ROLE_SERVER;
}

/* With no server, the other nodes stand in. */
static struct member *find_allocator(const struct cluster *cluster,
				     const struct allowance *allowance)
{
	struct member *best = cluster->self;
	u64 user = allowance->key;

	for (unsigned int i = 1; i < cluster->member_count; i++) {
		struct member *node = cluster->members[i];

		if (node->up && node->profile.features && member_serves(node, allowance->user) &&
		    (ORDER(can_allocate(node), can_allocate(best)) ?:
			     ORDER(hash_text(node->name, user), hash_text(best->name, user))) > 0)
			best = node;
	}
	return best;
}

static struct allowance *find(const struct allowances *allowances, const char *user)
{
	struct allowance *allowance;
	u64 key = user_key(user);

	HASH_FIND(hh, allowances->users, &key, sizeof(key), allowance);
	return allowance;
}

static struct allowance *find_or_add(struct allowances *allowances, const char *user)
{
	struct allowance *allowance = find(allowances, user);

	if (allowance)
		return allowance;
	allowance = allocate(struct allowance);
	allowance->key = user_key(user);
	copy_text(allowance->user, user);
	HASH_ADD(hh, allowances->users, key, sizeof(allowance->key), allowance);
	return allowance;
}

static void give_back_unused(struct allowance *allowance)
{
	for (int what = 0; what < LIMITED; what++) {
		if (!(allowance->contended & BIT(what)) ||
		    allowance->allowed[what] <= allowance->held[what])
			continue;
		allowance->allowed[what] = allowance->held[what];
		allowance->must_tell = true;
	}
}

void allowances_count(struct allowances *allowances, const char *user, struct resources charge,
		      u32 depth, int sign)
{
	struct allowance *allowance;

	if (resources_is_empty(charge))
		return;
	allowance = find_or_add(allowances, user);
	for (int what = 0; what < LIMITED; what++)
		allowance->held[what] += sign * amount_of(charge, what);
	allowance->jobs_at_depth[min(depth, (u32)DEPTH_MAX)] += sign;
	allowance->has_started |= sign > 0;
	give_back_unused(allowance);
	if (has_limits(allowances))
		watch_soon(allowances->schedule);
}

static bool exceeds(const struct allowances *allowances, const struct allowance *allowance,
		    const struct queued_job *job, int what)
{
	u32 amount = amount_of(job->charge, what);

	return amount && limit_on(allowances->limits, what) &&
	       (!allowance || allowance->held[what] + amount > allowance->allowed[what]);
}

/* Jobs that hold all the CPUs and wait for jobs of their own would never end, so one may start. */
static bool is_first_child(const struct allowance *allowance, const struct queued_job *job)
{
	for (u32 depth = min(job->demand.depth, (u32)DEPTH_MAX); allowance && depth <= DEPTH_MAX;
	     depth++)
		if (allowance->jobs_at_depth[depth])
			return false;
	return job->demand.depth;
}

/* What the class's next job needs, or zero if more allowance would not let it start. */
static u32 next_amount(const struct allowances *allowances, const struct job_class *class, int what)
{
	u32 amount = class->jobs ? amount_of(class->jobs->charge, what) : 0;

	return amount && amount <= (limit_on(allowances->limits, what) ?: ~0U) &&
			       queue_has_node_for(allowances->queue, class->jobs) ?
		       amount :
		       0;
}

/* A job does not pass an earlier one that waits for the same limit, or a wide one would starve. */
bool allowances_allow(void *context, const struct queued_job *job)
{
	const struct allowances *allowances = context;
	const struct allowance *allowance;
	const struct job_class *class;

	if (!has_limits(allowances))
		return true;
	allowance = find(allowances, job->demand.user);
	for (int what = is_first_child(allowance, job) ? LIMITED_GPUS : LIMITED_CPUS;
	     what < LIMITED; what++) {
		if (exceeds(allowances, allowance, job, what))
			return false;
		DL_FOREACH(amount_of(job->charge, what) && job->class ? job->class->user->classes :
									NULL,
			   class)
			if (class->jobs && queue_compare_own(class->jobs, job) < 0 &&
			    exceeds(allowances, allowance, class->jobs, what) &&
			    next_amount(allowances, class, what))
				return false;
	}
	return true;
}

bool allowances_are_spent(const struct allowances *allowances, const struct queued_job *job)
{
	const struct allowance *allowance = find(allowances, job->demand.user);

	return allowance && allowance->is_answered && !allowances_allow((void *)allowances, job);
}

/* Enough for any one of the jobs that are next. */
static void find_wanted(const struct allowances *allowances, const struct allowance *allowance,
			u32 wanted[LIMITED])
{
	const struct queue_user *user = queue_find_user(allowances->queue, allowance->user);
	const struct job_class *class;

	for (int what = 0; what < LIMITED; what++) {
		u32 most = 0;

		DL_FOREACH(user ? user->classes : NULL, class)
			most = max(most, next_amount(allowances, class, what));
		wanted[what] = allowance->held[what] + most;
	}
}

static void tell(struct allowances *allowances, struct allowance *allowance,
		 const u32 wanted[LIMITED])
{
	struct member *allocator = find_allocator(allowances->cluster, allowance);
	Wire__Allowance request = WIRE(allowance, .has_started = allowance->has_started,
				       .allowed = allowance->allowed, .n_allowed = LIMITED,
				       .held = allowance->told_held, .n_held = LIMITED,
				       .wanted = allowance->told_wanted, .n_wanted = LIMITED);

	for (int what = 0; what < LIMITED; what++) {
		u32 kept = allocator == allowance->allocator ?
				   min(allowance->allowed[what], wanted[what]) :
				   0;

		allowance->allowed[what] = max(kept, allowance->held[what]);
		allowance->told_held[what] = allowance->held[what];
		allowance->told_wanted[what] = wanted[what];
	}
	/* Watching it shows soon if it dies. */
	member_hold(allocator);
	member_release(allocator);
	allowance->allocator = allocator;
	allowance->must_tell = allowance->has_started = false;
	allowance->told_ns = clock_ns();
	request.serial = allowance->serial = ++allowances->serial;
	job_msg_send(allocator, 0, allowance->user, 0, .allowance = &request);
}

void allowances_update(struct allowances *allowances)
{
	struct allowance *allowance, *next;

	for_each_class(class, allowances->queue)
		if (has_limits(allowances) && class->jobs &&
		    !resources_is_empty(class->jobs->charge))
			find_or_add(allowances, class->jobs->demand.user);
	HASH_ITER(hh, allowances->users, allowance, next) {
		u32 wanted[LIMITED] = { allowance->held[LIMITED_CPUS],
					allowance->held[LIMITED_GPUS] };

		if (has_limits(allowances)) {
			find_wanted(allowances, allowance, wanted);
			if (allowance->must_tell || allowance->has_started ||
			    clock_ns() - allowance->told_ns >= ALLOWANCE_REPEAT_NS ||
			    memcmp(wanted, allowance->told_wanted, sizeof(wanted)) != 0 ||
			    memcmp(allowance->held, allowance->told_held, sizeof(wanted)) != 0)
				tell(allowances, allowance, wanted);
			watch_within(allowances->schedule, ALLOWANCE_REPEAT_NS);
		}
		if (!wanted[LIMITED_CPUS] && !wanted[LIMITED_GPUS]) {
			/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash. */
			HASH_DEL(allowances->users, allowance);
			free(allowance);
		}
	}
}

void allowances_receive(struct allowances *allowances, struct member *from, const Wire__JobMsg *msg)
{
	struct allowance *allowance = find(allowances, msg->user);
	const Wire__Allowance *reply = msg->allowance;

	/* A later request has told the allocator that we have not had this. */
	if (!allowance || from != allowance->allocator || reply->serial != allowance->serial ||
	    reply->n_allowed != LIMITED)
		return;
	memcpy(allowance->allowed, reply->allowed, sizeof(allowance->allowed));
	allowance->contended = reply->contended;
	allowance->is_answered = true;
	give_back_unused(allowance);
	allowances->queue->is_plan_stale = true;
	watch_soon(allowances->schedule);
}

void allowances_exit(struct allowances *allowances)
{
	free_hash_table(allowances->users);
}
