// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/queue.h"

#include <utlist.h>

#include "agent/common/demand.h"
#include "agent/origin/job.h"
#include "base/program.h"

/* For one user. An attached job's command is in memory, and a detached job's in the journal. */
#define WAITING_MAX 50000
#define ATTACHED_BYTES_MAX (256U << 20)
#define DETACHED_BYTES_MAX (1U << 30)
/* For all of one user's classes. Each requirement is evaluated whenever a node's status changes. */
#define REQUIREMENT_BYTES_MAX 8192

struct blocked_jobs {
	u64 user;
	size_t count, bytes;
	UT_hash_handle hh;
};

static struct blocked_jobs *find_blocked(const struct origin *origin, const char *name)
{
	struct blocked_jobs *blocked;
	u64 user = user_key(name);

	HASH_FIND(hh, origin->blocked, &user, sizeof(user), blocked);
	return blocked;
}

void origin_count_blocked(const struct origin_job *job, int change)
{
	struct blocked_jobs *blocked = find_blocked(job->origin, job->key.user);

	if (!blocked) {
		blocked = allocate(struct blocked_jobs);
		blocked->user = user_key(job->key.user);
		HASH_ADD(hh, job->origin->blocked, user, sizeof(blocked->user), blocked);
	}
	blocked->count += change;
	blocked->bytes += change * job->command.len;
	if (blocked->count)
		return;
	HASH_DEL(job->origin->blocked, blocked);
	free(blocked);
}

int origin_check_limits(const struct origin *origin, const char *name, const Wire__JobSpec *spec,
			struct error *error)
{
	const struct queue_user *user = queue_find_user(&origin->queue, name);
	bool detached = spec->detached;
	const struct blocked_jobs *blocked = detached ? find_blocked(origin, name) : NULL;
	size_t count = blocked ? blocked->count : 0, bytes = blocked ? blocked->bytes : 0;
	size_t bytes_max = detached ? DETACHED_BYTES_MAX : ATTACHED_BYTES_MAX;
	size_t requirement_bytes = 0;
	const struct job_class *class;

	DL_FOREACH(user ? user->classes : NULL, class) {
		if (class->key.is_detached != detached)
			continue;
		count += class->members;
		bytes += class->bytes;
		requirement_bytes += class->kind_bytes;
	}
	if (*spec->constraints->requirement && requirement_bytes >= REQUIREMENT_BYTES_MAX)
		return error_set(
			error, EAGAIN,
			"the requirements of your different kinds of waiting job have reached the limit of %d bytes; wait for some to start",
			REQUIREMENT_BYTES_MAX);
	if (count < WAITING_MAX && bytes < bytes_max)
		return 0;
	return error_set(
		error, EAGAIN,
		"you have %zu jobs of %zu MiB waiting, and the limit is %d jobs or %zu MiB; wait for some to start",
		count, bytes >> 20, WAITING_MAX, bytes_max >> 20);
}

static bool allows(void *context, unsigned int node)
{
	const struct origin_job *job = context;

	return constraints_allow(&job->constraints, job->origin->cluster->members[node]);
}

static bool has_room(void *context, unsigned int node)
{
	const struct origin_job *job = context;

	return queue_has_room_at(&job->origin->queue, &job->queued, node);
}

static u64 lack_key(const struct origin_job *job, unsigned int node)
{
	return hash_mix(bring_hash(job->spec->constraints->bring) + node);
}

void origin_note_lack(const struct origin_job *job)
{
	u64 key = lack_key(job, job->node->index);

	job->origin->lacks[key % LACKS_MAX] = key;
}

/* A node is taken to have the directories that are on a network mount, until it has lacked them. */
static bool lacks_files(void *context, unsigned int node)
{
	const struct origin_job *job = context;
	const Wire__Bring *bring = job->spec->constraints->bring;
	u64 key = lack_key(job, node);

	if (!constraints_brings_to(&job->constraints, job->origin->cluster->members[node]))
		return false;
	for (size_t i = 0; i < bring->n_directories; i++)
		if (!bring->directories[i]->is_shared && !bring->directories[i]->mount)
			return true;
	return job->origin->lacks[key % LACKS_MAX] == key;
}

void origin_job_describe(struct origin_job *job)
{
	bool waits_for_cpu = job->spec->detached && !job->spec->is_notification &&
			     !job->spec->parallel;

	job->placement = constraints_placement(&job->constraints, job->key.user,
					       job->spec->summary);
	job->placement.suits = has_room;
	job->placement.allows = allows;
	job->placement.lacks_files = job->spec->constraints->bring ? lacks_files : NULL;
	job->placement.context = job;
	job->placement.has_queue = waits_for_cpu;
	job->placement.is_presumed_long |= waits_for_cpu;
	job->queued = (struct queued_job){
		.placement = &job->placement,
		.demand = demand_from_spec(job->key.user, job->spec, job->entry.record.submitted_ms,
					   NULL),
		.is_detached = waits_for_cpu,
		.charge = job->spec->parallel ? (struct resources){} : limits_charge(job->spec),
		.slack_ns = job->spec->constraints->in_batch ? PILOT_SLICE_NS : 0,
		.kind_bytes = strlen(job->spec->constraints->requirement),
	};
}

/* Jobs of nearly the same memory must not share a class if a node is too small for only one. */
static u64 count_large_enough(const struct constraints *constraints)
{
	const struct cluster *cluster = constraints->cluster;
	u64 count = 0;

	for (unsigned int i = 0; constraints->resources.memory && i < cluster->member_count; i++)
		count += cluster->members[i]->profile.capacity.memory >=
			 constraints->resources.memory;
	return count;
}

/* It changes when a node refuses or loses the job, or the job's scheduler is given up. */
static u64 kind_of(const struct origin_job *job)
{
	const struct constraints *constraints = &job->constraints;
	const u64 parts[] = { constraints->stays_on_machine,
			      constraints->features,
			      job->spec->part_of,
			      job->spec->priority,
			      job->spec->priority_is_global,
			      constraints->only ? constraints->only->index + 1 : 0,
			      (uintptr_t)constraints->policy,
			      constraints->asked->resources->gang,
			      count_large_enough(constraints),
			      job->placement.avoid_until_ns ? job->placement.failed_node + 1 : 0 };
	u64 kind = hash_text(constraints->asked->requirement, 0);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		kind = hash_mix(kind + parts[i] + 1);
	for (unsigned int i = 0; i < constraints->excluded_count; i++)
		kind += hash_mix(constraints->excluded[i] + 1ULL);
	return kind;
}

void origin_queue_add(struct origin_job *job)
{
	job->queued.kind = kind_of(job);
	job->queued.bytes = job->command.len;
	queue_add(&job->origin->queue, &job->queued);
}

void origin_queue_member_changed(struct origin *origin, const struct member *member)
{
	const struct node_status *status = &member->status;
	struct node_room room = { .spare = status->spare,
				  .epoch = status->epoch,
				  .lendable_cpus = status->lendable_cpus,
				  .forecast = status->forecast };

	queue_update(&origin->queue, member->index, &room,
		     member->fresh ? &status->shares : &(struct share_report){}, clock_ns());
}

static bool is_wanted(const struct origin *origin, const struct member *node)
{
	const struct placement *held = origin->placer.jobs[PLACEMENT_HELD];

	for_each_class(class, &origin->queue)
		if (class->jobs && allows(origin_job_of(class->jobs), node->index))
			return true;
	return held && allows(held->context, node->index);
}

static bool watch_if_wanted(void *context, u32 index)
{
	struct origin *origin = context;
	struct member *node = origin->cluster->members[index];

	if (!node->up || node->fresh || member_is_watched(node) || node->profile.draining ||
	    !is_wanted(origin, node))
		return false;
	member_hold(node);
	member_release(node);
	return true;
}

void origin_scan_peers(struct origin *origin)
{
	if (origin->queue.classes)
		peer_scan_step(&origin->peer_scan, origin->cluster->member_count, watch_if_wanted,
			       origin, clock_ns());
}
