// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/local_node.h"

#include <sys/utsname.h>

#include "agent/common/demand.h"
#include "agent/common/limits.h"
#include "base/program.h"
#include "policy/queue/queue.h"

#define EPOCH_NS NSEC_PER_SEC
#define PRUNE_NS (60 * NSEC_PER_SEC)
#define DRAINED_FACT "drained"

void local_node_publish(struct local_node *local)
{
	struct node_status *status = &local->load->status;
	u64 now_ns = clock_ns();

	status->speed = local->config->speed == SPEED_DEFAULT ? 0 : local->config->speed;
	shares_report(local->shares, &status->shares, now_ns);
	ledger_forecast(&local->ledger, &status->forecast, now_ns);
	/* The forecast changes while jobs run past their expected ends. */
	if (status->forecast.count)
		watch_within(&local->epoch, EPOCH_NS);
	load_set_spare(local->load, ledger_spare(&local->ledger), local->ledger.epoch);
}

/* Memory comes free and turns expire without any call to the ledger, so a timer does this too. */
static void advance_epoch(void *context)
{
	struct local_node *local = context;

	ledger_advance_epoch(&local->ledger);
	local_node_publish(local);
}

void local_node_note_full(struct local_node *local)
{
	local->ledger.has_refused = true;
	watch_within(&local->epoch, EPOCH_NS);
}

long long local_node_free_memory(const struct local_node *local)
{
	u64 mib = local->load->status.load.value[LOADSHARE_D_FREE_MEMORY] / LOADSHARE_UNIT;

	return (long long)((mib << 20) - local->config->reserve_memory);
}

bool local_node_has_room(struct local_node *local, const struct demand *demand,
			 const struct member *origin)
{
	return !local->cluster->self->profile.draining &&
	       demand->resources.memory <= (u64)max(local_node_free_memory(local), 0) &&
	       ledger_admits(&local->ledger, demand, origin ? origin->index : LEDGER_NO_ORIGIN,
			     clock_ns());
}

void local_node_set_pending(struct local_node *local, struct member *from,
			    const Wire__PendingList *list)
{
	size_t count = min(list->n_jobs, (size_t)PENDING_MAX);
	struct pending jobs[PENDING_MAX];

	for (size_t i = 0; i < count; i++) {
		const Wire__PendingJob *job = list->jobs[i];

		jobs[i] = (struct pending){ .demand = demand_from_wire(job->user, job->resources,
								       job->submitted_ms,
								       job->queued),
					    .gathers = !job->gathers_elsewhere };
	}
	ledger_set_pending(&local->ledger, from->index, jobs, count, clock_ns() + PENDING_LIFE_NS);
	local_node_publish(local);
}

static void set_draining(struct local_node *local, const char *reason)
{
	struct node_profile *profile = &local->cluster->self->profile;

	local->drained_ns = profile->draining ? local->drained_ns : clock_ns();
	profile->draining = reason;
	copy_text(profile->drain_reason, reason ?: "");
	cluster_announce(local->cluster);
}

int local_node_drain(struct local_node *local, const char *reason, struct error *error)
{
	int err;

	if (reason && strlen(reason) >= REASON_SIZE)
		return error_set(error, E2BIG, "a reason has at most %d bytes", REASON_SIZE - 1);
	set_draining(local, reason);
	err = journal_set_fact(local->journal, DRAINED_FACT, reason, error);
	return err ? error_prefix(error, err, "it is done, but a restart would undo it: ") : 0;
}

static void prune(void *context)
{
	struct local_node *local = context;
	struct journal_limits limits = { .age_ms = local->config->keep_time_ms,
					 .log_bytes = local->config->keep_logs,
					 .count = local->config->keep_count };

	watch_after(&local->prune, journal_prune(local->journal, &limits) ? 0 : PRUNE_NS);
}

static void read_machine_id(struct node_profile *profile)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

	if (!file)
		return;
	if (fgets(profile->machine, sizeof(profile->machine), file))
		*strchrnul(profile->machine, '\n') = '\0';
	fclose(file);
}

void local_node_init(struct local_node *local)
{
	struct node_profile *profile = &local->cluster->self->profile;
	char *reason = journal_fact(local->journal, DRAINED_FACT);
	const struct config *config = local->config;
	struct utsname system;

	local->since_ns = clock_ns();
	gpu_pool_init(&local->gpus, config, local->info->devices, local->info->use_cgroups);
	uname(&system);
	copy_text(profile->architecture, system.machine);
	profile->role = config->role;
	profile->features = FEATURES;
	profile->capacity = (struct resources){ .cpus = config->cpus,
						.gpus = local->gpus.count,
						.memory = config_job_memory(config) };
	profile->gpu = gpu_pool_kind(&local->gpus);
	profile->user_cpus_max = config->user_cpus_max;
	copy_text(profile->labels, config->labels);
	read_machine_id(profile);
	limits_publish(local->cluster, &config->limits);
	set_draining(local, reason);
	free(reason);

	/* Random, so that it differs from any epoch at which the last run refused a job. */
	local->ledger = (struct ledger){ .shares = local->shares,
					 .capacity = profile->capacity,
					 .user_cpus_max = config->user_cpus_max,
					 .epoch = arc4random_uniform(1U << 30) };
	watch_timer(&local->epoch, local->cluster->loop, advance_epoch, local);
	watch_timer(&local->prune, local->cluster->loop, prune, local);
	watch_after(&local->prune, 0);
	local_node_publish(local);
}

void local_node_exit(struct local_node *local)
{
	watch_stop(&local->prune);
	watch_stop(&local->epoch);
	ledger_exit(&local->ledger);
	gpu_pool_exit(&local->gpus);
}
