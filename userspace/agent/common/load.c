// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/load.h"

#include <sys/stat.h>
#include <unistd.h>

#include "launcher/cgroup.h"

static u32 working_jobs(const struct load *load)
{
	return load->started - load->waiting;
}

/* The tasks that are not jobs and have lasted a second or two, unlike those of a brief burst. */
static u32 settled_foreign_tasks(struct load *load)
{
	u32 foreign = load->meter.tasks - min(load->meter.tasks, working_jobs(load));
	u32 *fewest = load->fewest_foreign;

	fewest[0] = min(fewest[0], foreign);
	if (clock_ns() - load->second_ns >= NSEC_PER_SEC * 9 / 10) {
		load->second_ns = clock_ns();
		fewest[1] = fewest[0];
		fewest[0] = foreign;
	}
	return min(fewest[0], fewest[1]);
}

/*
 * The lower of two estimates, each of which can be too high. The run queue with its reservations
 * includes brief tasks, and counts a starting job twice. Jobs plus lasting foreign tasks includes
 * jobs that sleep.
 */
static u32 backlog(struct load *load, const struct ls_report *report, u32 wanted)
{
	u32 tasks = working_jobs(load) + load->admitted, foreign = settled_foreign_tasks(load);

	if (wanted != BIT(LOADSHARE_D_JOBS))
		tasks = min(tasks + foreign, load->meter.tasks + report->reserved);
	return report->state == LOADSHARE_UNDERLOADED ? tasks : max(tasks, load->meter.cpus);
}

/* Jobs are load even in the idle class. Outside their cgroups they look like other idle work. */
static bool has_loose_jobs(const struct load *load)
{
	return (!load->has_job_cgroups && (load->admitted || load->started)) ||
	       clock_ns() < load->backend.module.loose_gangs_until_ns;
}

static void backend_changed(void *context)
{
	struct load *load = context;
	const struct ls_report *report = load_backend_report(&load->backend);
	u32 wanted = ls_settings_descriptors(load_backend_settings(&load->backend));

	meter_set_wanted(&load->meter, wanted, report->reserved || !report->load.measured);
	meter_count_idle_work(&load->meter, has_loose_jobs(load));
	load->status.calibration = load->calibration.speed;
	load->status.state = report->state;
	load->status.lacks_memory = load_backend_lacks_memory(&load->backend);
	load->status.load = report->load;
	load->status.traffic = load->meter.traffic;
	load->status.backlog = backlog(load, report, wanted);
	cluster_publish(load->cluster, &load->status);
}

static void sample(void *context)
{
	struct load *load = context;
	struct ls_sample sample;

	if (!meter_sample(&load->meter, &sample))
		return;
	sample.jobs = working_jobs(load);
	load_backend_sample(&load->backend, &sample);
}

struct ls_admission load_admit(struct load *load, u32 cpus, bool force)
{
	struct ls_admission admission = load_backend_admit(&load->backend, cpus, force);

	if (admission.token) {
		load->admitted += cpus;
		backend_changed(load);
	}
	return admission;
}

void load_withdraw(struct load *load, u64 token, u32 cpus)
{
	load->admitted -= cpus;
	load_backend_release(&load->backend, token);
}

void load_job_started(struct load *load, u64 token, u32 cpus)
{
	load->status.running++;
	load->started += cpus;
	if (token) {
		load->admitted -= cpus;
		load_backend_start(&load->backend, token);
	}
	sample(load);
}

void load_job_ended(struct load *load, u64 token, u32 cpus)
{
	load->status.running--;
	load->started -= cpus;
	if (token)
		load_backend_release(&load->backend, token);
	sample(load);
	runqueue_expect_drop(&load->meter.runqueue);
}

void load_job_waits(struct load *load, u32 cpus, bool waits)
{
	load->waiting = waits ? load->waiting + cpus : load->waiting - cpus;
	sample(load);
}

void load_set_spare(struct load *load, struct resources spare, u32 epoch)
{
	load->status.spare = spare;
	load->status.epoch = epoch;
	cluster_publish(load->cluster, &load->status);
}

int load_check_rule(const struct load *load, const struct ls_settings *settings, struct error *why)
{
	u32 missing = ls_settings_descriptors(settings) & ~meter_descriptors(&load->meter);

	for_each_descriptor(d)
		if (missing & BIT(d))
			return error_set(
				why, EINVAL, "the rule needs %s, %s", ls_descriptors[d].name,
				BIT(d) & LS_PRESSURES ?
					"and this kernel has no /proc/pressure; boot it with psi=1" :
					"which only BPF measures, and this agent reads /proc");
	return 0;
}

int load_set(struct load *load, unsigned int setting, const char *text, struct error *why)
{
	struct ls_settings trial = *load_backend_settings(&load->backend);
	const char *problem;

	/* A bad value is ignored here, and reported by load_backend_set(). */
	ls_setting_store(&trial, setting, text, LOADSHARE_BY_ADMINISTRATOR, &problem);
	return load_check_rule(load, &trial, why) ?:
		       load_backend_set(&load->backend, setting, text, why);
}

/* A cgroup's id is its directory's inode number. */
static bool find_job_cgroups(u64 ids[JOB_PARENTS])
{
	char path[PATH_MAX];
	struct stat directory;

	for (unsigned int guest = 0; guest < JOB_PARENTS; guest++) {
		format_into(path, "%s/cpu.weight", cgroups_parent(guest));
		if (access(path, F_OK) || stat(cgroups_parent(guest), &directory))
			return false;
		ids[guest] = directory.st_ino;
	}
	return true;
}

void load_init(struct load *load, const struct config *config, struct telemetry *telemetry,
	       bool use_cgroups, struct cluster *cluster)
{
	const char *cgroup = NULL;
	u64 ids[JOB_PARENTS];

	memset(load, 0, sizeof(*load));
	load->cluster = cluster;
	load->has_job_cgroups = use_cgroups && find_job_cgroups(ids);
	if (load->has_job_cgroups && telemetry)
		telemetry_set_job_parents(telemetry, ids);
	if (load->has_job_cgroups)
		cgroup = cgroups_parent(config->role == ROLE_WORKSTATION);
	if (config->calibrate)
		calibration_init(&load->calibration, cluster->loop, config->cpus, cgroup);
	meter_init(&load->meter, cluster->loop, telemetry, config->cpus,
		   config->window_ms * NSEC_PER_MSEC, sample, load);
	load_backend_init(&load->backend, cluster->loop, &config->load, config->use_module,
			  backend_changed, load);
	backend_changed(load);
}

void load_exit(struct load *load)
{
	load_backend_exit(&load->backend);
	meter_exit(&load->meter);
	watch_stop(&load->calibration.next_round);
}
