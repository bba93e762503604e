// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * This node's figures for Prometheus. A node reports only on itself: every node is scraped, so
 * reporting on the others would make the number of series grow as the square of the cluster.
 *
 * Anyone who reaches the port can read the figures, so they name no user and no command.
 */
#include <math.h>
#include <utlist.h>

#include "agent/admin/admin.h"
#include "agent/admin/exposition.h"
#include "agent/origin/job.h"

/* Prometheus wants base units. A descriptor's value times @scale is in that unit. */
static const struct {
	const char *name, *help;
	double scale;
} descriptors[] = {
	[LOADSHARE_D_RUNQUEUE] = { "runqueue", "Runnable tasks for each CPU", 1 },
	[LOADSHARE_D_LOADAVG] = { "loadavg", "The load average for each CPU", 1 },
	[LOADSHARE_D_JOBS] = { "jobs", "Jobs for each CPU", 1 },
	[LOADSHARE_D_SYSCALLS] = { "syscalls_per_second", "System calls for each CPU", 1 },
	[LOADSHARE_D_CONTEXT_SWITCHES] = { "context_switches_per_second",
					   "Context switches for each CPU", 1 },
	[LOADSHARE_D_PAGE_FAULTS] = { "page_faults_per_second", "Page faults for each CPU", 1 },
	[LOADSHARE_D_MAJOR_FAULTS] = { "major_faults_per_second", "Major faults for each CPU", 1 },
	[LOADSHARE_D_FREE_MEMORY] = { "free_memory_bytes", "Available memory", 1 << 20 },
	[LOADSHARE_D_IDLE] = { "idle_ratio", "The CPUs' idle share", 0.01 },
	[LOADSHARE_D_CPU_PRESSURE] = { "cpu_pressure_ratio", "Time in which a task waits for a CPU",
				       0.01 },
	[LOADSHARE_D_MEMORY_PRESSURE] = { "memory_pressure_ratio",
					  "Time in which a task waits for memory", 0.01 },
	[LOADSHARE_D_IO_PRESSURE] = { "io_pressure_ratio", "Time in which a task waits for I/O",
				      0.01 },
};

_Static_assert(ARRAY_SIZE(descriptors) == LOADSHARE_D_MAX + 1, "a descriptor has no metric");

static double seconds_since(u64 then_ns)
{
	return (double)(clock_ns() - then_ns) / NSEC_PER_SEC;
}

static void add_agent(struct exposition *out, const struct local_node *local)
{
	const struct node_profile *profile = &local->cluster->self->profile;
	char rule[LOADSHARE_TEXT_SIZE];

	ls_setting_show(load_backend_settings(&local->load->backend), LS_RULE, rule);
	expose_family(out, "gauge", "agent_info", "The agent's release and main settings");
	expose_sample(out, "", 1,
		      json_pack("{ss so ss so ss}", "version", VERSION, "arch",
				json_text(profile->architecture), "role", role_name(profile->role),
				"policy", json_text(local->config->policy), "rule", rule));
	expose_gauge(out, "agent_uptime_seconds", "Time since the agent started",
		     seconds_since(local->since_ns));
	expose_family(out, "gauge", "agent_feature", "Whether the agent has the use of each");
	expose_case(out, "feature", "module", local->load->backend.in_module);
	expose_case(out, "feature", "bpf", local->load->meter.telemetry != NULL);
	expose_case(out, "feature", "cgroups", local->info->use_cgroups);
	expose_case(out, "feature", "journal", local->journal->database != NULL);
}

static void add_descriptor(struct exposition *out, const char *prefix, const char *remark,
			   unsigned int d, u64 thousandths)
{
	double value = (double)thousandths * descriptors[d].scale / LOADSHARE_UNIT;
	char name[64], help[128];

	format_into(name, "%s_%s", prefix, descriptors[d].name);
	format_into(help, "%s%s", descriptors[d].help, remark);
	expose_gauge(out, name, help, descriptors[d].scale > 1 ? round(value) : value);
}

static void add_load(struct exposition *out, const struct local_node *local)
{
	const struct ls_settings *settings = load_backend_settings(&local->load->backend);
	const struct member *self = local->cluster->self;
	const struct ls_load *load = &self->status.load;

	expose_family(out, "gauge", "state", "Whether the node is in each state of load");
	for (u32 state = LOADSHARE_UNKNOWN; state <= LOADSHARE_OVERLOADED; state++)
		expose_case(out, "state", ls_state_name(state), self->status.state == state);
	expose_gauge(out, "lacks_memory", "Whether the node is overloaded for lack of memory",
		     self->status.lacks_memory);
	expose_gauge(out, "draining", "Whether the node is drained", self->profile.draining);
	for_each_descriptor(d) {
		if (load->measured & BIT(d))
			add_descriptor(out, "load", "", d, load->value[d]);
		add_descriptor(out, "threshold", ", at which it signals overload", d,
			       settings->value[LS_THRESHOLD(d)]);
	}
}

static void add_resources(struct exposition *out, const struct member *self)
{
	struct resources all = self->profile.capacity, spare = self->status.spare;

	expose_gauge(out, "cpus", "CPUs for jobs", all.cpus);
	expose_gauge(out, "cpu_calibration", "One CPU's speed, comparable between nodes",
		     self->status.calibration);
	expose_gauge(out, "memory_bytes", "Memory for jobs", (double)all.memory);
	expose_gauge(out, "gpus", "GPUs for jobs", all.gpus);
	expose_gauge(out, "spare_cpus", "CPUs that are not set aside", spare.cpus);
	expose_gauge(out, "spare_memory_bytes", "Memory that is not set aside",
		     (double)spare.memory);
	expose_gauge(out, "spare_gpus", "GPUs that are not set aside", spare.gpus);
}

static void add_members(struct exposition *out, const struct cluster *cluster)
{
	unsigned int up = 0, draining = 0, down = 0;

	for (unsigned int i = 0; i < cluster->member_count; i++) {
		const struct member *member = cluster->members[i];

		up += member->up && !member->profile.draining;
		draining += member->up && member->profile.draining;
		down += !member->up && member_is_listed(member);
	}
	expose_family(out, "gauge", "members", "The cluster's nodes, as this one sees them");
	expose_case(out, "health", "up", up);
	expose_case(out, "health", "draining", draining);
	expose_case(out, "health", "down", down);
}

static void add_exec(struct exposition *out, const struct exec *exec)
{
	const struct exec_counters *counts = &exec->counters;
	const struct gang_alloc *gang;
	unsigned int gangs = 0;

	DL_FOREACH(exec->gangs->list, gang)
		gangs += gang->is_committed;
	expose_gauge(out, "gangs", "Gangs with ranks here", gangs);
	expose_gauge(out, "jobs_running", "Jobs that run here", exec->local->load->status.running);
	expose_family(out, "counter", "admissions_total", "Jobs admitted here, by the load then");
	expose_case(out, "state", "underloaded", (double)counts->admitted);
	expose_case(out, "state", "overloaded", (double)counts->forced);
	expose_family(out, "counter", "refusals_total", "Offers of jobs that this node refused");
	expose_case(out, "reason", "busy", (double)counts->busy);
	expose_case(out, "reason", "full", (double)counts->full);
	expose_case(out, "reason", "unfit", (double)counts->unfit);
	expose_counter(out, "jobs_declined_total", "Admitted jobs that could not start here",
		       counts->declined);
	expose_counter(out, "jobs_started_total", "Jobs that started here", counts->started);
	expose_family(out, "counter", "jobs_ended_total", "Jobs that ended here");
	expose_case(out, "outcome", "done", (double)counts->done);
	expose_case(out, "outcome", "failed", (double)counts->failed);
	expose_case(out, "outcome", "killed", (double)counts->killed);
	expose_case(out, "outcome", "lost", (double)counts->lost);
}

static void add_queue(struct exposition *out, const struct queue *queue)
{
	double longest_s = 0;
	u32 waiting = 0;

	/* By class, so that a long queue costs a scrape no more than a short one. */
	for_each_class(class, queue) {
		waiting += class->members;
		if (class->jobs)
			longest_s =
				max(longest_s,
				    seconds_since(origin_job_of(class->jobs)->waiting_since_ns));
	}
	expose_gauge(out, "jobs_queued", "Jobs from here that no node has admitted yet", waiting);
	expose_gauge(out, "queue_age_seconds", "The longest wait of a job at the head of the queue",
		     longest_s);
}

static void add_waits(struct exposition *out, const struct origin_counters *counts)
{
	double most_s = (double)WAIT_FIRST_BUCKET_NS / NSEC_PER_SEC;
	u64 total = 0;

	expose_family(out, "histogram", "job_wait_seconds",
		      "How long jobs from here waited to be admitted");
	for (unsigned int i = 0; i < WAIT_BUCKETS; i++) {
		total += counts->waits[i];
		expose_sample(out, "_bucket", (double)total,
			      json_pack("{so}", "le",
					i < WAIT_BUCKETS - 1 ? json_sprintf("%g", most_s) :
							       json_string("+Inf")));
		most_s *= 10;
	}
	expose_sample(out, "_sum", (double)counts->waited_us / 1e6, NULL);
	expose_sample(out, "_count", (double)total, NULL);
}

static void add_origin(struct exposition *out, const struct origin_counters *counts)
{
	expose_counter(out, "jobs_submitted_total", "Jobs submitted here", counts->submitted);
	expose_family(out, "counter", "placements_total", "Jobs from here that a node admitted");
	expose_case(out, "target", "local", (double)counts->placed_here);
	expose_case(out, "target", "remote", (double)counts->placed_elsewhere);
	expose_counter(out, "jobs_unplaced_total", "Jobs from here that no node would take",
		       counts->unplaced);
	expose_counter(out, "jobs_lost_total", "Jobs from here that were lost, wherever they ran",
		       counts->lost);
	expose_counter(out, "offers_unanswered_total", "Offers and probes that had no answer",
		       counts->unanswered);
	add_waits(out, counts);
}

char *metrics_report(const struct job_tables *jobs, bool as_json)
{
	const struct local_node *local = jobs->exec->local;
	struct exposition out;

	exposition_init(&out, local->cluster->self->name);
	add_agent(&out, local);
	add_load(&out, local);
	add_resources(&out, local->cluster->self);
	add_members(&out, local->cluster);
	add_exec(&out, jobs->exec);
	add_queue(&out, &jobs->origin->queue);
	add_origin(&out, &jobs->origin->counters);
	return exposition_finish(&out, as_json);
}

int handle_metrics(void *part, struct request *request)
{
	const Wire__KeyValue *args = request->args;

	request->answer->text = metrics_report(part, !strcmp(args->key, "json"));
	return 0;
}
