// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * This node's side of co-allocation: its bid, and holding, committing and ending an allocation. A
 * request that cannot be met now gets EAGAIN and never waits here, so two gangs cannot deadlock.
 */
#include <utlist.h>

#include "agent/common/demand.h"
#include "agent/gang/alloc.h"
#include "base/hash.h"

/* Longer than an RPC is repeated for, so that a hold outlasts the gang's slowest node. */
#define HOLD_NS (10 * NSEC_PER_SEC)

static u32 setting(const struct local_node *local, enum ls_setting which)
{
	return ls_setting_whole(load_backend_settings(&local->load->backend), which);
}

/* The cycle of the gangs that are here, or zero. */
static u32 running_cycle_ms(const struct gangs *gangs)
{
	const struct gang_alloc *alloc;

	DL_FOREACH(gangs->list, alloc)
		if (!alloc->is_inherited)
			return alloc->spec->cycle_ms;
	return 0;
}

static u32 cycle_ms(const struct gangs *gangs)
{
	return running_cycle_ms(gangs) ?: setting(gangs->local, LS_GANG_CYCLE_MS);
}

static bool takes_cycle(const struct gangs *gangs, u32 ms)
{
	return running_cycle_ms(gangs) ? ms == cycle_ms(gangs) : ms <= cycle_ms(gangs);
}

static bool is_priority(u32 priority)
{
	return priority && priority <= LOADSHARE_PRIORITY_MAX;
}

static int check_spec(const Wire__GangSpec *spec, struct error *why)
{
	bool is_sound = spec && spec->resources && spec->resources->time_ms <= TIME_MAX_MS &&
			strlen(spec->summary) < SUMMARY_SIZE && is_priority(spec->priority) &&
			spec->n_rivals <= LOADSHARE_RIVALS_MAX;

	for (size_t i = 0; is_sound && i < spec->n_rivals; i++)
		is_sound = is_priority(spec->rivals[i]->priority);
	return is_sound ? 0 : error_set(why, EINVAL, "the request is garbled");
}

static int check_module(const struct local_node *local, struct error *why)
{
	const struct load_backend *backend = &local->load->backend;

	if (!backend->in_module)
		return error_set(why, ENODEV, "gangs need the kernel module, and %s",
				 backend->why_not);
	if (!setting(local, LS_GANG_MAX_SHARE))
		return error_set(why, EPERM, "it takes no gangs, since gang.max_share is 0");
	return 0;
}

int gangs_check_node(const struct gangs *gangs, struct error *why)
{
	int err = check_module(gangs->local, why);

	if (!err && !gangs->local->info->use_cgroups)
		return error_set(why, ENODEV, "gangs need cgroup v2, and its jobs have no cgroups");
	return err;
}

/* Finds what rules the gang out here, however long it waits. */
static int check_node(struct gangs *gangs, const struct request *request, bool by_name,
		      struct error *why)
{
	const struct local_node *local = gangs->local;
	int err = check_module(local, why);

	if (!err && !request->is_admin && !request->rights.in_gang_groups)
		return error_set(
			why, EPERM,
			"%s may not start gangs; an administrator can allow it with gang.allow_groups",
			request->user);
	if (err || by_name)
		return err;
	if (!profile_takes_jobs(&local->cluster->self->profile))
		return error_set(why, EPERM, "it %s",
				 local->config->role == ROLE_CLIENT ?
					 "is a client and takes no jobs" :
					 "is draining");
	return gangs_check_node(gangs, why) ?:
		       user_rights_check(request->user, &request->rights, local->config, why);
}

/* Why the gang has to wait, or NULL. */
static const char *find_delay(struct gangs *gangs, const struct request *request,
			      const Wire__GangSpec *spec)
{
	bool is_new = request->query->topic != WIRE__QUERY__TOPIC__GANG_COMMIT;
	const char *why_closed = gangs_why_closed(gangs, is_new);
	const struct load *load = gangs->local->load;

	if (why_closed)
		return why_closed;
	if (gangs_count(gangs) >= (spec->exclusive ? 1 : LOADSHARE_GANGS_MAX))
		return spec->exclusive ? "it has another gang" :
					 "it has as many gangs as it can take";
	/* A queued job has had all the CPUs set aside, and is itself running. */
	return spec->exclusive && !spec->job && load->admitted + load->started ?
		       "it is running jobs" :
		       NULL;
}

/* How soon all the gangs here will have reached their time limits. Zero if one has no limit. */
static u64 free_in_ms(const struct gangs *gangs)
{
	const struct gang_alloc *alloc;
	u64 latest_ms = 0;

	DL_FOREACH(gangs->list, alloc) {
		u64 limit_ms = alloc->spec->resources->time_ms,
		    age_ms = (clock_ns() - alloc->since_ns) / NSEC_PER_MSEC;

		if (limit_ms <= age_ms)
			return 0;
		latest_ms = max(latest_ms, limit_ms - age_ms);
	}
	return latest_ms;
}

int handle_gang_bid(void *context, struct request *request)
{
	const Wire__Constraints *constraints = request->query->constraints;
	struct gangs *gangs = context;
	struct local_node *local = gangs->local;
	u64 free_memory = max(local_node_free_memory(local), 0);
	const struct config *config = local->config;
	int err = check_spec(request->query->spec, &request->error) ?:
			  check_node(gangs, request, false, &request->error);
	const char *delay;

	if (err)
		return err;
	if (constraints && !constraints->any_directory && !member_shares_machine(request->from))
		return error_set(&request->error, EXDEV,
				 "%s is not known to be shared; " SHARING_ADVICE,
				 constraints->directory);
	delay = find_delay(gangs, request, request->query->spec);
	request->answer->bid = allocate(Wire__Bid);
	*request->answer->bid = (Wire__Bid)WIRE(
		bid, .share = setting(local, LS_GANG_MAX_SHARE), .speed = config->speed,
		.cpus = config->cpus, .user_cpus_max = config->user_cpus_max,
		.memory = local->ledger.capacity.memory,
		.user_cpus = ledger_cpus_of(&local->ledger, request->user),
		.spare_memory = min(free_memory, ledger_spare(&local->ledger).memory),
		.gangs = gangs_count(gangs), .cycle_ms = cycle_ms(gangs),
		.backlog = local->load->status.backlog, .delay = delay ? must(strdup(delay)) : NULL,
		.start_ms = delay ? free_in_ms(gangs) : 0);
	return 0;
}

static int check_part(const struct local_node *local, const Wire__GangSpec *spec,
		      const Wire__GangPart *part, struct error *why)
{
	u32 cpus_max = local->config->user_cpus_max;

	if (!part || !part->ranks || part->ranks > GANG_RANKS_MAX || !part->share ||
	    part->share > LOADSHARE_SHARE_MAX || spec->cycle_ms < LOADSHARE_CYCLE_MIN_MS ||
	    spec->cycle_ms > LOADSHARE_CYCLE_MAX_MS || !spec->gang || spec->gang & GANG_BY_NAME ||
	    spec->resources->cpus > LOADSHARE_CPUS_MAX)
		return error_set(why, EINVAL, "the request is garbled");
	if (spec->resources->memory > local->ledger.capacity.memory / part->ranks ||
	    (cpus_max && part_cpus(spec, part) > cpus_max))
		return error_set(why, E2BIG, "it is more than the node gives one user");
	return 0;
}

static int check_room(struct gangs *gangs, const struct request *request,
		      const Wire__GangPart *part, struct error *why)
{
	const Wire__GangSpec *spec = request->query->spec;
	struct local_node *local = gangs->local;
	struct demand demand = demand_from_wire(
		request->user, &(Wire__Resources)WIRE(resources, .memory = part_memory(spec, part)),
		wall_clock_ms(), NULL);
	const char *delay = find_delay(gangs, request, spec);

	if (gang_alloc_find(gangs, spec->gang, NULL))
		return error_set(why, EEXIST, "another user has a gang with that id");
	if (delay)
		return error_set(why, EAGAIN, "%s", delay);
	if (!takes_cycle(gangs, spec->cycle_ms))
		return error_set(why, EAGAIN, "it has another cycle");
	/* The parts have had their turn. */
	if (spec->job && gangs->release_parts(gangs->context, request->user, spec->job) &&
	    resources_cover(ledger_spare(&local->ledger), demand.resources))
		return 0;
	if (spec->job)
		demand.resources.cpus = min(part_cpus(spec, part),
					    (u64)local->ledger.capacity.cpus);
	if (!local_node_has_room(local, &demand, NULL) ||
	    !ledger_allows(&local->ledger, request->user, part_cpus(spec, part)))
		return error_set(why, EAGAIN, "it has no room now");
	return 0;
}

/* A running gang is not refused. But its spec is only its client's word, so it is cut to fit. */
static struct gang_alloc *replace_inherited(struct gangs *gangs, const struct request *request,
					    const Wire__GangPart *part)
{
	struct local_node *local = gangs->local;
	Wire__GangSpec spec = *request->query->spec;
	Wire__Resources resources = *spec.resources;

	spec.resources = &resources;
	resources.memory = min((u64)resources.memory,
			       ledger_spare(&local->ledger).memory / part->ranks);
	spec.exclusive &= gangs_count(gangs) == 1;
	if (!takes_cycle(gangs, spec.cycle_ms))
		spec.cycle_ms = cycle_ms(gangs);
	return gang_alloc_new(gangs, request->user, &spec);
}

/* *@alloc is NULL or an inherited allocation, and becomes the new one. */
static int hold(struct gangs *gangs, const struct request *request, struct gang_alloc **alloc,
		struct error *why)
{
	const Wire__GangSpec *spec = request->query->spec;
	struct local_node *local = gangs->local;
	const Wire__GangPart *part = gang_spec_part(spec, local->cluster->self->name);
	/* The agent's last run may have had this gang, with no process here. */
	bool may_be_new = request->query->topic == WIRE__QUERY__TOPIC__GANG_HOLD ||
			  clock_ns() - local->since_ns < ADOPTION_NS;
	int err = check_part(local, spec, part, why);

	if (!err && !*alloc && !may_be_new)
		err = error_set(why, ECANCELED, "it has ended there");
	if (!*alloc) {
		err = err ?: check_node(gangs, request, false, why);
		err = err ?: check_room(gangs, request, part, why);
	}
	if (err)
		return err;
	*alloc = *alloc ? replace_inherited(gangs, request, part) :
			  gang_alloc_new(gangs, request->user, spec);
	gang_alloc_renew(*alloc, HOLD_NS);
	return 0;
}

static void list_rivals(const struct gang_alloc *own, Wire__Answer *answer)
{
	const struct gang_alloc *alloc;

	answer->rivals = allocate_array(Wire__Rival *, gangs_count(own->gangs));
	DL_FOREACH(own->gangs->list, alloc) {
		Wire__Rival rival = WIRE(rival, .gang = alloc->spec->gang,
					 .priority = alloc->spec->priority);

		if (alloc != own && alloc->is_scheduled)
			answer->rivals[answer->n_rivals++] = must(wire_copy(&rival.base));
	}
}

static int find_or_hold(struct gangs *gangs, struct request *request, struct gang_alloc **alloc)
{
	int err = check_spec(request->query->spec, &request->error);

	if (err)
		return err;
	*alloc = gang_alloc_find(gangs, request->query->spec->gang, request->user);
	return *alloc && !(*alloc)->is_inherited ? 0 : hold(gangs, request, alloc, &request->error);
}

int handle_gang_hold(void *context, struct request *request)
{
	return find_or_hold(context, request, &(struct gang_alloc *){ NULL });
}

int handle_gang_commit(void *context, struct request *request)
{
	struct gangs *gangs = context;
	u32 lease_s = gangs->local->config->lease_s;
	struct gang_alloc *alloc;
	int err = find_or_hold(gangs, request, &alloc);

	err = err ?: gang_alloc_commit(alloc, request->query->spec, &request->error);
	if (err)
		return err;
	gang_alloc_renew(alloc, lease_s * NSEC_PER_SEC);
	request->answer->lease_ms = lease_s * 1000;
	list_rivals(alloc, request->answer);
	return 0;
}

int handle_gang_end(void *context, struct request *request)
{
	const Wire__GangSpec *spec = request->query->spec;
	struct gang_alloc *alloc = spec ? gang_alloc_find(context, spec->gang, request->user) :
					  NULL;

	if (alloc)
		gang_alloc_end(alloc);
	return 0;
}

static json_t *describe_alloc(const struct gang_alloc *alloc)
{
	const Wire__GangSpec *spec = alloc->spec;
	u32 max_share = setting(alloc->gangs->local, LS_GANG_MAX_SHARE);
	char id[32];

	format_into(id, HEX_ID_FORMAT, (u64)spec->gang);
	return json_pack("{ss so so so sI sI sb s[{ss sI sI sb sI sI sI}]}", "id", id, "user",
			 json_text(alloc->user), "name",
			 gang_alloc_is_by_name(alloc) ? json_text(spec->summary) : json_null(),
			 "command",
			 gang_alloc_is_by_name(alloc) ? json_null() : json_text(spec->summary),
			 "cycle_ms", (json_int_t)spec->cycle_ms, "priority",
			 (json_int_t)spec->priority, "exclusive", spec->exclusive, "nodes", "node",
			 alloc->part->node, "ranks", (json_int_t)alloc->part->ranks, "share",
			 (json_int_t)min(alloc->part->share, max_share), "scheduled",
			 alloc->is_scheduled, "tasks", (json_int_t)alloc->report.tasks, "missed",
			 (json_int_t)alloc->report.missed, "windows",
			 (json_int_t)alloc->report.windows);
}

int handle_gang_list(void *context, struct request *request)
{
	const struct gangs *gangs = context;
	json_t *list = json_array();
	const struct gang_alloc *alloc;

	DL_FOREACH(gangs->list, alloc)
		if (alloc->is_committed &&
		    (request->is_admin || !strcmp(alloc->user, request->user)))
			json_array_append_new(list, describe_alloc(alloc));
	return answer_json_data(request, list);
}

/* Every node works out the same id, and so gives the gang the same turns. */
static int find_or_add_by_name(struct gangs *gangs, const struct request *request,
			       struct gang_alloc **alloc, struct error *why)
{
	const Wire__GangJoinArgs *args = request->args;
	struct local_node *local = gangs->local;
	Wire__GangSpec spec = *request->query->spec;
	Wire__GangPart part =
		WIRE(gang_part, .node = local->cluster->self->name,
		     .share = min(args->share ?: LOADSHARE_SHARE_MAX, (u32)LOADSHARE_SHARE_MAX));
	const char *delay;

	spec.gang = hash_text(spec.summary, hash_mix(hash_text(request->user, 0) + 1)) |
		    GANG_BY_NAME;
	*alloc = gang_alloc_find(gangs, spec.gang, request->user);
	if (*alloc)
		return 0;
	spec.cycle_ms = cycle_ms(gangs);
	spec.exclusive = false;
	spec.n_rivals = 0;
	spec.resources = &(Wire__Resources)WIRE(resources);
	spec.parts = &(Wire__GangPart *){ &part };
	spec.n_parts = 1;
	delay = gang_alloc_find(gangs, spec.gang, NULL) ? "the name is taken" :
							  find_delay(gangs, request, &spec);
	if (delay)
		return error_set(why, EBUSY, "%s", delay);
	*alloc = gang_alloc_new(gangs, request->user, &spec);
	return 0;
}

int handle_gang_join(void *context, struct request *request)
{
	const struct client *client = request->client;
	struct error *why = &request->error;
	struct gang_alloc *alloc = NULL;
	struct gangs *gangs = context;
	int err = check_spec(request->query->spec, why) ?: check_node(gangs, request, true, why);

	err = err ?: find_or_add_by_name(gangs, request, &alloc, why);
	err = err ?: gang_alloc_commit(alloc, alloc->spec, why);
	if (!err) {
		err = gang_alloc_add_process(alloc, client->pid, client->uid, client->since_ns);
		*why = gangs->local->load->backend.module.error;
	}
	if (err)
		return error_prefix(why, err, "cannot join a gang on %s: ", request->from->name);
	alloc->part->ranks++;
	request->answer->text = format_text(HEX_ID_FORMAT, (u64)alloc->spec->gang);
	return 0;
}
