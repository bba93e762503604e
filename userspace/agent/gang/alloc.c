// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/gang/alloc.h"

#include <utlist.h>

#include "agent/gang/cgroup.h"

#define REFRESH_NS (250 * NSEC_PER_MSEC)
/* Long enough for the agent to restart, or to get no CPU for the longest possible window. */
#define MODULE_LEASE_MS 5000

static struct load_backend *load_backend_of(const struct gang_alloc *alloc)
{
	return &alloc->gangs->local->load->backend;
}

static struct launch launch_of(const struct gang_alloc *alloc)
{
	struct launch launch = { .gang = alloc->spec->gang };

	copy_text(launch.user, alloc->user);
	return launch;
}

u32 gangs_count(const struct gangs *gangs)
{
	const struct gang_alloc *alloc;
	u32 count;

	DL_COUNT(gangs->list, alloc, count);
	return count;
}

const char *gangs_why_closed(const struct gangs *gangs, bool is_new)
{
	const struct gang_alloc *alloc;

	DL_FOREACH(gangs->list, alloc) {
		if (alloc->spec->exclusive)
			return "an exclusive gang has it";
		if (is_new && alloc->is_inherited && clock_ns() - alloc->since_ns < ADOPTION_NS)
			return "its agent has just started, and has yet to hear from its gangs";
	}
	return NULL;
}

struct gang_alloc *gang_alloc_find(const struct gangs *gangs, u64 gang, const char *user)
{
	struct gang_alloc *alloc;

	DL_FOREACH(gangs->list, alloc)
		if (alloc->spec->gang == gang && (!user || !strcmp(alloc->user, user)))
			return alloc;
	return NULL;
}

static void gang_alloc_free(struct gang_alloc *alloc)
{
	struct local_node *local = alloc->gangs->local;

	if (alloc->recording)
		paging_end(alloc->gangs->paging, alloc->recording);
	DL_DELETE(alloc->gangs->list, alloc);
	ledger_release(&local->ledger, &alloc->claim, clock_ns());
	local_node_publish(local);
	member_release(alloc->first_node);
	wire__gang_spec__free_unpacked(alloc->spec, NULL);
	free(alloc);
}

struct gang_alloc *gang_alloc_new(struct gangs *gangs, const char *user, const Wire__GangSpec *spec)
{
	struct gang_alloc *alloc = allocate(struct gang_alloc),
			  *inherited = gang_alloc_find(gangs, spec->gang, user);
	struct local_node *local = gangs->local;
	struct member *first_node = cluster_find(local->cluster, spec->parts[0]->node);
	u64 limit_ms = spec->resources->time_ms;

	*alloc = (struct gang_alloc){ .gangs = gangs,
				      .spec = must(wire_copy(&spec->base)),
				      .since_ns = clock_ns(),
				      .kill_deadline_ns = inherited ? inherited->kill_deadline_ns :
								      ~0ULL };
	if (inherited)
		gang_alloc_free(inherited);
	copy_text(alloc->user, user);
	alloc->part = gang_spec_part(alloc->spec, local->cluster->self->name);
	ledger_take(&local->ledger, &alloc->claim,
		    &(struct demand){
			    .user = user,
			    .resources.cpus = spec->job ?
						      min(part_cpus(spec, alloc->part),
							  (u64)ledger_spare(&local->ledger).cpus) :
						      0,
			    .resources.memory = part_memory(spec, alloc->part) },
		    0, clock_ns());
	claim_charge(&alloc->claim, part_cpus(spec, alloc->part), clock_ns());
	alloc->first_node = first_node ?: local->cluster->self;
	member_hold(alloc->first_node);
	DL_APPEND(gangs->list, alloc);
	local_node_publish(local);
	watch_within(&gangs->timer, REFRESH_NS);
	if (limit_ms)
		gang_alloc_end_within(alloc, limit_ms * NSEC_PER_MSEC + GANG_GRACE_NS);
	return alloc;
}

void gang_alloc_renew(struct gang_alloc *alloc, u64 lease_ns)
{
	alloc->lease_deadline_ns = max(alloc->lease_deadline_ns, clock_ns() + lease_ns);
}

void gang_alloc_end_within(struct gang_alloc *alloc, u64 grace_ns)
{
	alloc->kill_deadline_ns = min(alloc->kill_deadline_ns, clock_ns() + grace_ns);
}

int gang_alloc_add_process(struct gang_alloc *alloc, pid_t pid, uid_t uid, u64 born_ns)
{
	struct load_backend *backend = load_backend_of(alloc);
	struct paging *paging = alloc->gangs->paging;
	int err = backend->in_module ?
			  module_gang_join(&backend->module, alloc->spec->gang, pid, uid, born_ns) :
			  -ENODEV;

	/* A process in the gang's cgroup is recorded even while the module is away. */
	if (err && gang_alloc_is_by_name(alloc))
		return err;
	/* Only a gang that the agent's last run had has processes before it is committed. */
	if (!alloc->recording)
		alloc->recording = paging_begin(paging, alloc->user, alloc->spec,
						!alloc->is_committed);
	paging_add_process(paging, alloc->recording, pid, born_ns);
	return err;
}

/* The module takes a pid only if its process is older than the list, so a reused pid is safe. */
static bool add_cgroup_processes(struct gang_alloc *alloc)
{
	struct launch launch = launch_of(alloc);
	u64 listed_ns = clock_ns();
	FILE *list = cgroup_open_processes(alloc->gangs->local->info->node, &launch);
	bool any = false;
	pid_t pid;

	while (list && fscanf(list, "%d", &pid) == 1)
		any |= !gang_alloc_add_process(alloc, pid, -1, listed_ns);
	if (list)
		fclose(list);
	return any;
}

static int schedule(struct gang_alloc *alloc)
{
	struct cluster *cluster = alloc->gangs->local->cluster;
	struct module *module = &load_backend_of(alloc)->module;
	bool had_members = alloc->is_scheduled;
	int err;

	if (!load_backend_of(alloc)->in_module)
		err = error_set(&module->error, ENOENT, "the module has gone");
	else
		err = module_gang_clock(module, cluster_gang_clock_offset(cluster));
	if (!err)
		err = module_gang_set(module, alloc->spec, alloc->part->share, MODULE_LEASE_MS,
				      !gang_alloc_is_by_name(alloc) && cgroups_have_idle_guests());
	alloc->is_scheduled = !err;
	alloc->report = err ? (struct gang_report){} : module->gang;
	had_members &= alloc->report.tasks > 0;
	/*
	 * The module loses the members when its lease ends or it is reloaded. The second pass finds
	 * the processes that were born during the first.
	 */
	if (!err && !had_members && !gang_alloc_is_by_name(alloc) && add_cgroup_processes(alloc))
		add_cgroup_processes(alloc);
	return err;
}

static void set_rivals(struct gang_alloc *alloc, const Wire__GangSpec *spec)
{
	Wire__GangSpec *old = alloc->spec, mixed = *old;

	mixed.rivals = spec->rivals;
	mixed.n_rivals = spec->n_rivals;
	alloc->spec = must(wire_copy(&mixed.base));
	alloc->part = gang_spec_part(alloc->spec, alloc->part->node);
	wire__gang_spec__free_unpacked(old, NULL);
}

int gang_alloc_commit(struct gang_alloc *alloc, const Wire__GangSpec *spec, struct error *error)
{
	int err;

	set_rivals(alloc, spec);
	err = alloc->is_committed ? 0 : schedule(alloc);
	alloc->is_committed |= !err;
	return err ? error_set(error, -err, "%s", load_backend_of(alloc)->module.error.text) : 0;
}

void gang_alloc_end(struct gang_alloc *alloc)
{
	struct launch launch = launch_of(alloc);

	if (!gang_alloc_is_by_name(alloc))
		launcher_kill(alloc->gangs->local->launcher, &launch);
	if (alloc->is_scheduled)
		module_gang_end(&load_backend_of(alloc)->module, launch.gang);
	gang_alloc_free(alloc);
}

static void refresh(void *context)
{
	struct gangs *gangs = context;
	struct gang_alloc *alloc, *next;

	DL_FOREACH_SAFE(gangs->list, alloc, next) {
		if (alloc->is_committed)
			schedule(alloc);
		if (clock_ns() >= alloc->kill_deadline_ns ||
		    (gang_alloc_is_by_name(alloc) ? !alloc->report.tasks :
						    clock_ns() >= alloc->lease_deadline_ns))
			gang_alloc_end(alloc);
	}
	if (gangs->list)
		watch_after(&gangs->timer, REFRESH_NS);
}

/* If the gang's client has gone too, this allocation expires and its processes are killed. */
static void inherit(void *context, const struct launch *launch)
{
	struct gangs *gangs = context;
	struct local_node *local = gangs->local;
	Wire__GangPart part = WIRE(gang_part, .node = local->cluster->self->name);
	Wire__GangSpec spec = WIRE(gang_spec, .gang = launch->gang,
				   .cycle_ms = LOADSHARE_CYCLE_MIN_MS,
				   .resources = &(Wire__Resources)WIRE(resources),
				   .parts = &(Wire__GangPart *){ &part }, .n_parts = 1);
	FILE *processes = cgroup_open_processes(local->info->node, launch);

	if (processes && fgetc(processes) != EOF) {
		struct gang_alloc *alloc = gang_alloc_new(gangs, launch->user, &spec);

		alloc->is_inherited = true;
		gang_alloc_renew(alloc, local->config->lease_s * NSEC_PER_SEC);
	}
	if (processes)
		fclose(processes);
}

void gangs_init(struct gangs *gangs, struct local_node *local, struct paging *paging)
{
	*gangs = (struct gangs){ .local = local, .paging = paging };
	watch_timer(&gangs->timer, local->cluster->loop, refresh, gangs);
	if (local->info->use_cgroups)
		cgroups_each_gang(local->info->node, inherit, gangs);
}

void gangs_exit(struct gangs *gangs)
{
	struct gang_alloc *alloc, *next;

	DL_FOREACH_SAFE(gangs->list, alloc, next)
		gang_alloc_free(alloc);
	watch_stop(&gangs->timer);
}
