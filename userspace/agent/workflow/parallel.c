// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/workflow/parallel.h"

#include <utlist.h>

#include "base/program.h"
#include "base/words.h"
#include "job/spec.h"

#define REVIEW_NS NSEC_PER_SEC

struct part {
	u32 ranks;
	/* Both are NULL for none: the node that it must have, and its job. */
	struct member *node;
	struct origin_job *job;
};

struct parallel {
	struct parallel_jobs *jobs;
	/* NULL once it has been freed. Its parts go at the next review. */
	struct origin_job *job;
	struct part *parts;
	size_t count;
	/* The parts after the first have been submitted. */
	bool has_all;
	bool is_running;
	struct parallel *prev, *next;
};

const struct origin_job *parallel_waiting_part(const struct origin_job *job, u32 *ranks_held)
{
	const struct origin_job *waiting = NULL;

	*ranks_held = 0;
	for (size_t i = 0; i < job->parallel->count; i++) {
		const struct part *part = &job->parallel->parts[i];

		if (part->job && origin_job_is_admitted(part->job))
			*ranks_held += part->ranks;
		else if (part->job &&
			 (!waiting || (part->job->queued.class &&
				       part->job->queued.class->head == &part->job->queued)))
			waiting = part->job;
	}
	return waiting;
}

static struct resources rank_size(const struct origin_job *job)
{
	return (struct resources){ .cpus = job->spec->parallel->cpus,
				   .gpus = job->spec->parallel->gpus,
				   .memory = job->spec->parallel->memory };
}

static u32 usable_cpus(const struct member *node)
{
	return min(node->profile.capacity.cpus, node->profile.user_cpus_max ?: ~0U);
}

/* How many of the job's ranks the node would have room for if it were idle. */
static u32 count_slots(const struct origin_job *job, const struct member *node)
{
	struct resources size = rank_size(job);

	if (!node->up || !profile_takes_jobs(&node->profile) ||
	    !constraints_allow(&job->constraints, node))
		return 0;
	if (job->spec->is_gangless)
		return usable_cpus(node) >= size.cpus &&
		       resources_cover(node->profile.capacity, size);
	return min((u64)usable_cpus(node) / size.cpus,
		   size.memory ? node->profile.capacity.memory / size.memory : ~0ULL);
}

bool parallel_lacks_nodes(const struct origin_job *job)
{
	const struct cluster *cluster = job->origin->cluster;
	const char *names = job->spec->parallel->nodes;
	char name[PATH_MAX];
	u32 held;
	const struct origin_job *part = parallel_waiting_part(job, &held);
	u64 slots = 0;

	while (next_word(&names, name)) {
		const struct member *node = cluster_find(cluster, name);

		if (!node || !node->up || !profile_takes_jobs(&node->profile))
			return true;
	}
	/* A part has found out which nodes take no gangs. */
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (!part || part->constraints.only ||
		    constraints_allow(&part->constraints, cluster->members[i]))
			slots += count_slots(job, cluster->members[i]);
	return (job->spec->is_gangless || !*job->spec->parallel->nodes) &&
	       slots < job->spec->parallel->ranks;
}

static struct part *find_part(const struct parallel *parallel, const struct member *node)
{
	for (size_t i = 0; i < parallel->count; i++)
		if (parallel->parts[i].node == node)
			return &parallel->parts[i];
	return NULL;
}

/* As "lsctl gang alloc" does: one rank each, and then to the node with the fewest for each CPU. */
static void plan_named_nodes(struct parallel *parallel)
{
	const Wire__Parallel *asked = parallel->job->spec->parallel;
	const char *names = asked->nodes;
	char name[PATH_MAX];

	while (parallel->count < asked->ranks && next_word(&names, name)) {
		struct member *node = cluster_find(parallel->job->origin->cluster, name);

		if (!find_part(parallel, node))
			parallel->parts[parallel->count++] = (struct part){ .ranks = 1,
									    .node = node };
	}
	if (parallel->job->spec->is_gangless)
		return;
	for (u32 rank = parallel->count; parallel->count && rank < asked->ranks; rank++) {
		struct part *best = parallel->parts;

		for (struct part *part = best; part < parallel->parts + parallel->count; part++)
			if ((part->ranks + 1ULL) * usable_cpus(best->node) <
			    (best->ranks + 1ULL) * usable_cpus(part->node))
				best = part;
		best->ranks++;
	}
}

/* The nodes with the fewest jobs come first, and then the largest. */
static void plan_whole_nodes(struct parallel *parallel)
{
	const struct origin_job *job = parallel->job;
	const struct cluster *cluster = job->origin->cluster;

	for (u32 left = job->spec->parallel->ranks - parallel->count; left;) {
		struct part best = {};

		for (unsigned int i = 0; i < cluster->member_count; i++) {
			struct part part = { min(left, count_slots(job, cluster->members[i])),
					     cluster->members[i] };

			if (part.ranks && !find_part(parallel, part.node) &&
			    (!best.node ||
			     (ORDER(best.node->status.running, part.node->status.running) ?:
				      ORDER(part.ranks, best.ranks)) > 0))
				best = part;
		}
		if (!best.node)
			return;
		parallel->parts[parallel->count++] = best;
		left -= best.ranks;
	}
}

static void submit_part(struct parallel *parallel, struct part *part)
{
	const struct origin_job *job = parallel->job;
	struct resources size = resources_times(rank_size(job), part->ranks);
	Wire__Constraints constraints = *job->spec->constraints;
	Wire__JobSpec spec =
		WIRE(job_spec, .constraints = &constraints, .summary = job->spec->summary,
		     .name = job->spec->name, .features = FEATURES, .part_of = job->key.id,
		     .is_gangless = job->spec->is_gangless, .priority = job->spec->priority,
		     .priority_is_global = job->spec->priority_is_global);
	struct journal_entry entry = { .record = WIRE(record, .job = job_id_from_bits(random_u64()),
						      .user = job->entry.record.user, .status = -1,
						      .submitted_ms =
							      job->entry.record.submitted_ms) };
	Wire__Resources resources;

	/* A named node may have more ranks than CPUs. */
	if (part->node && (job->spec->parallel->exclusive || size.cpus > usable_cpus(part->node)))
		size.cpus = usable_cpus(part->node);
	resources = resources_to_wire(size);
	resources.time_ms = constraints.resources->time_ms;
	constraints.resources = &resources;
	constraints.node = part->node ? part->node->name : "";
	constraints.policy = (char *)policy_automaton.name;
	constraints.suggestion = "";
	part->job = origin_job_new(job->origin, must(spec_copy(&spec)), &entry);
	part->job->queued.sequence = job->queued.sequence;
	part->job->parallel = parallel;
	part->job->queued.charge = part == parallel->parts ? limits_charge(job->spec) :
							     (struct resources){};
	origin_job_enqueue(part->job);
}

static int compare_nodes(const void *a, const void *b)
{
	return strverscmp(((const struct part *)a)->node->name,
			  ((const struct part *)b)->node->name);
}

static void make_parts(struct parallel *parallel)
{
	const Wire__Parallel *asked = parallel->job->spec->parallel;

	parallel->parts = allocate_array(struct part, asked->ranks);
	plan_named_nodes(parallel);
	if (parallel->job->spec->is_gangless || (asked->exclusive && !*asked->nodes))
		plan_whole_nodes(parallel);
	else if (!*asked->nodes)
		while (parallel->count < asked->ranks)
			parallel->parts[parallel->count++].ranks = 1;

	if (parallel->count)
		submit_part(parallel, parallel->parts);
}

/* With @are_used their nodes are not told, and keep them for the gang. */
static void drop_parts(struct parallel *parallel, bool are_used)
{
	while (parallel->count) {
		struct origin_job *part = parallel->parts[--parallel->count].job;

		if (part && are_used)
			origin_job_free(part);
		else if (part)
			origin_job_finish(part, JOB_DONE, 0, "");
	}
	free(parallel->parts);
	parallel->parts = NULL;
	parallel->has_all = false;
}

/* NODE:RANKS,... in the order of the parts. To be freed. */
static char *list_hosts(const struct parallel *parallel)
{
	u32 *ranks = allocate_array(u32, parallel->job->origin->cluster->member_count);
	char *hosts = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&hosts, &size));

	for (size_t i = 0; i < parallel->count; i++)
		ranks[parallel->parts[i].job->node->index] += parallel->parts[i].ranks;
	for (size_t i = 0; i < parallel->count; i++) {
		const struct member *node = parallel->parts[i].job->node;

		if (ranks[node->index])
			fprintf(stream, "%s%s:%u", i ? "," : "", node->name, ranks[node->index]);
		ranks[node->index] = 0;
	}
	fclose(stream);
	free(ranks);
	return must(hosts);
}

static void set_ready(struct parallel *parallel, bool is_ready)
{
	struct origin_job *job = parallel->job;
	Wire__Parallel *spec = job->spec->parallel;

	if (is_ready == !job->lacks_parts)
		return;
	if (is_ready && job->spec->is_gangless)
		qsort(parallel->parts, parallel->count, sizeof(struct part), compare_nodes);
	if (is_ready) {
		if (spec->hosts != protobuf_c_empty_string)
			free(spec->hosts);
		spec->hosts = list_hosts(parallel);
	}
	constraints_confine(&job->constraints, is_ready ? parallel->parts[0].job->node : NULL);
	job->lacks_parts = !is_ready;
	origin_job_review(job);
}

static bool may_gather(const struct parallel *parallel)
{
	return parallel->job && origin_job_is_waiting(parallel->job) &&
	       origin_job_may_start(parallel->job) &&
	       (!parallel->job->lacks_parts || !parallel_lacks_nodes(parallel->job));
}

static bool is_first_of_user(const struct parallel *parallel)
{
	for (const struct parallel *other = parallel->jobs->list; other; other = other->next)
		if (other->job &&
		    queue_compare_own(&other->job->queued, &parallel->job->queued) < 0 &&
		    !strcmp(other->job->key.user, parallel->job->key.user) && may_gather(other))
			return false;
	return true;
}

/* Where its user has a limit, only the first part can ask for the job's allowance. */
static bool may_have_all(const struct parallel *parallel)
{
	const struct limits *limits = &parallel->jobs->origin->limits;
	bool is_limited = limits->user_cpus || (limits->user_gpus && rank_size(parallel->job).gpus);

	return parallel->count && parallel->parts->job &&
	       (!is_limited || origin_job_is_admitted(parallel->parts->job));
}

static bool must_begin_again(const struct parallel *parallel)
{
	for (size_t i = 0; i < parallel->count; i++)
		if (!parallel->parts[i].job && (!i || parallel->has_all))
			return true;
	return parallel->has_all && !may_have_all(parallel);
}

static bool has_room(const struct origin_job *job, const struct member *node)
{
	struct resources size = rank_size(job);

	size.cpus = job->spec->parallel->exclusive ? usable_cpus(node) : size.cpus;
	return node->fresh && count_slots(job, node) && resources_cover(node->status.spare, size);
}

/* A part of a gangless job stops waiting for a full node if one that the job lacks has room. */
static void move_if_blocked(struct parallel *parallel, struct part *part)
{
	const struct origin_job *job = parallel->job;
	const struct cluster *cluster = job->origin->cluster;

	if (!part->job || part->job->state != ORIGIN_QUEUED || has_room(job, part->node) ||
	    has_word(job->spec->parallel->nodes, part->node->name))
		return;
	for (unsigned int i = 0; i < cluster->member_count; i++) {
		if (find_part(parallel, cluster->members[i]) || !has_room(job, cluster->members[i]))
			continue;
		origin_job_finish(part->job, JOB_DONE, 0, "");
		part->node = cluster->members[i];
		submit_part(parallel, part);
		return;
	}
}

static void review_job(struct parallel *parallel)
{
	struct origin_job *job = parallel->job;
	bool is_due;
	u32 held;

	if (origin_job_is_admitted(job)) {
		if (job->state == ORIGIN_RUNNING)
			drop_parts(parallel, true);
		return;
	}
	is_due = may_gather(parallel) && is_first_of_user(parallel);
	if (!is_due || must_begin_again(parallel))
		drop_parts(parallel, false);
	/* A job that was ready may have lost a named node together with its part. */
	if (!parallel->parts && (!is_due || parallel_lacks_nodes(job))) {
		set_ready(parallel, false);
		return;
	}
	if (!parallel->parts)
		make_parts(parallel);
	for (size_t i = 1; !parallel->has_all && may_have_all(parallel) && i < parallel->count; i++)
		submit_part(parallel, &parallel->parts[i]);
	parallel->has_all = may_have_all(parallel);
	for (size_t i = 0; job->spec->is_gangless && i < parallel->count; i++)
		move_if_blocked(parallel, &parallel->parts[i]);
	parallel_waiting_part(job, &held);
	set_ready(parallel, held == job->spec->parallel->ranks);
}

static void parallel_free(struct parallel *parallel)
{
	drop_parts(parallel, false);
	DL_DELETE(parallel->jobs->list, parallel);
	free(parallel);
}

static void review(void *context)
{
	struct parallel_jobs *jobs = context;
	struct parallel *parallel, *next;

	DL_FOREACH_SAFE(jobs->list, parallel, next) {
		if (parallel->job)
			review_job(parallel);
		else
			parallel_free(parallel);
	}
	if (jobs->list)
		watch_within(&jobs->review, REVIEW_NS);
}

/* The jobs that took its parts count in no limit, so they must not outlast it. */
static void end_on_each_node(const struct origin_job *job)
{
	const char *hosts = job->spec->parallel->hosts;
	char host[PATH_MAX];

	while (next_word(&hosts, host)) {
		struct member *node;

		host[strcspn(host, ":")] = '\0';
		node = cluster_find(job->origin->cluster, host);
		if (node)
			job_msg_about(job, node, .notice = NOTICE(FINISHED));
	}
}

void parallel_changed(struct parallel_jobs *jobs, struct origin_job *job)
{
	if (!job->parallel) {
		job->parallel = allocate(struct parallel);
		*job->parallel = (struct parallel){ .jobs = jobs, .job = job };
		DL_APPEND(jobs->list, job->parallel);
	}
	if (job->spec->is_gangless && job->spec->parallel) {
		if (job->parallel->is_running && job->state != ORIGIN_RUNNING)
			end_on_each_node(job);
		job->parallel->is_running = job->state == ORIGIN_RUNNING;
	}
	/* If it is lost and runs again, it needs new parts. */
	if (job->state == ORIGIN_RUNNING) {
		job->lacks_parts = true;
		constraints_confine(&job->constraints, NULL);
	}
	/* A part that no node takes is made again, but only at the regular review. */
	if (!job->spec->part_of || job->state == ORIGIN_STARTING || !job->parallel->job ||
	    !job->parallel->job->lacks_parts)
		watch_within(&jobs->review, 0);
}

void parallel_freeing(struct origin_job *job)
{
	struct parallel *parallel = job->parallel;

	for (size_t i = 0; i < parallel->count; i++)
		if (parallel->parts[i].job == job)
			parallel->parts[i].job = NULL;
	if (parallel->job == job) {
		parallel->job = NULL;
		watch_within(&parallel->jobs->review, 0);
	}
}

void parallel_jobs_init(struct parallel_jobs *jobs, struct origin *origin)
{
	*jobs = (struct parallel_jobs){ .origin = origin };
	watch_timer(&jobs->review, origin->cluster->loop, review, jobs);
}

void parallel_jobs_exit(struct parallel_jobs *jobs)
{
	struct parallel *parallel, *next;

	DL_FOREACH_SAFE(jobs->list, parallel, next)
		parallel_free(parallel);
	watch_stop(&jobs->review);
}
