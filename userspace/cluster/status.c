// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/status.h"

static void forecast_to_wire(const struct forecast *forecast, struct status_parts *parts)
{
	for (unsigned int i = 0; i < forecast->count; i++) {
		const struct step *step = &forecast->steps[i];

		parts->spares[i] = resources_to_wire(step->spare);
		parts->steps[i] = (Wire__ForecastStep)WIRE(
			forecast_step,
			.in_ms = (step->at_ns - min(step->at_ns, clock_ns())) / NSEC_PER_MSEC,
			.spare = &parts->spares[i], .is_guess = step->is_guess);
		parts->step_pointers[i] = &parts->steps[i];
	}
}

static void forecast_from_wire(struct forecast *forecast, const Wire__Status *message)
{
	forecast->count = min(message->n_forecast, ARRAY_SIZE(forecast->steps));
	for (unsigned int i = 0; i < forecast->count; i++) {
		const Wire__ForecastStep *step = message->forecast[i];

		forecast->steps[i] = (struct step){
			.at_ns = clock_ns() + min((u64)step->in_ms, TIME_MAX_MS) * NSEC_PER_MSEC,
			.spare = resources_from_wire(step->spare),
			.is_guess = step->is_guess,
		};
	}
}

static void shares_to_wire(const struct share_report *report, struct status_parts *parts)
{
	for (unsigned int i = 0; i < report->count; i++) {
		struct use use = use_after(report->users[i].use, clock_ns() - report->as_of_ns);

		parts->uses[i] = (Wire__ReportedUse)WIRE(reported_use,
							 .user = report->users[i].user,
							 .cpus = use.cpus, .gpus = use.gpus,
							 .recent_ms = (u64)(use.recent * 1000));
		parts->use_pointers[i] = &parts->uses[i];
	}
}

static void shares_from_wire(struct share_report *report, const Wire__Status *message)
{
	report->as_of_ns = clock_ns();
	report->count = min(message->n_shares, ARRAY_SIZE(report->users));
	for (unsigned int i = 0; i < report->count; i++) {
		const Wire__ReportedUse *use = message->shares[i];

		report->users[i] = (struct reported_use){
			.user = use->user,
			.use = { .cpus = (int)min(use->cpus, (u32)LOADSHARE_CPUS_MAX),
				 .gpus = (int)min(use->gpus, (u32)GPUS_MAX),
				 .recent = (double)min((u64)use->recent_ms, TIME_MAX_MS) / 1000 },
		};
	}
}

/* Returns how many there are. */
static size_t holders_to_wire(struct gpu_holder *holders, struct status_parts *parts)
{
	size_t count = 0;

	for (struct gpu_holder *holder = holders; holder < holders + GPUS_MAX; holder++) {
		if (!*holder->user)
			continue;
		parts->holders[count] = (Wire__GpuHolder)WIRE(gpu_holder, .gpu = holder->gpu,
							      .user = holder->user,
							      .job = holder->job);
		parts->holder_pointers[count] = &parts->holders[count];
		count++;
	}
	return count;
}

static void holders_from_wire(struct gpu_holder *holders, const Wire__Status *message)
{
	for (size_t i = 0; i < min(message->n_gpu_holders, (size_t)GPUS_MAX); i++) {
		holders[i].gpu = message->gpu_holders[i]->gpu;
		copy_text(holders[i].user, message->gpu_holders[i]->user);
		copy_text(holders[i].job, message->gpu_holders[i]->job);
	}
}

Wire__Status status_to_wire(struct node_status *status, struct status_parts *parts)
{
	parts->spare = resources_to_wire(status->spare);
	forecast_to_wire(&status->forecast, parts);
	shares_to_wire(&status->shares, parts);
	return (Wire__Status)WIRE(
		status, .state = status->state, .running = status->running,
		.backlog = status->backlog, .n_load = ARRAY_SIZE(status->load.value),
		.load = (uint64_t *)status->load.value, .measured = status->load.measured,
		.spare = &parts->spare, .epoch = status->epoch,
		.disk_kib = status->traffic.disk_kib, .packets = status->traffic.packets,
		.lendable_cpus = status->lendable_cpus, .lacks_memory = status->lacks_memory,
		.calibration = status->calibration, .speed = status->speed,
		.n_forecast = status->forecast.count, .forecast = parts->step_pointers,
		.n_shares = status->shares.count, .shares = parts->use_pointers,
		.n_gpu_holders = holders_to_wire(status->gpu_holders, parts),
		.gpu_holders = parts->holder_pointers);
}

void status_from_wire(struct node_status *status, const Wire__Status *message)
{
	*status = (struct node_status){
		.state = message->state,
		.running = message->running,
		.backlog = message->backlog,
		.spare = resources_from_wire(message->spare),
		.epoch = message->epoch,
		.lendable_cpus = message->lendable_cpus,
		.lacks_memory = message->lacks_memory,
		.calibration = message->calibration,
		.speed = message->speed,
		.traffic = { .disk_kib = message->disk_kib, .packets = message->packets },
	};
	forecast_from_wire(&status->forecast, message);
	shares_from_wire(&status->shares, message);
	holders_from_wire(status->gpu_holders, message);
	for_each_descriptor(d) {
		if (d >= message->n_load || !(message->measured & BIT(d)))
			continue;
		status->load.value[d] = message->load[d];
		status->load.measured |= BIT(d);
	}
}

Wire__Profile profile_to_wire(struct node_profile *profile, Wire__Resources *resources)
{
	*resources = resources_to_wire(profile->capacity);
	return (Wire__Profile)WIRE(
		profile, .role = profile->role, .capacity = resources,
		.user_cpus_max = profile->user_cpus_max, .machine = profile->machine,
		.architecture = profile->architecture, .labels = profile->labels,
		.former_name = profile->former_name, .features = profile->features,
		.id_prefix = profile->id_prefix, .limits = profile->limits,
		.n_limits = profile->features ? PROFILE_LIMITS : 0,
		.gpu_vendor = profile->gpu.vendor, .gpu_model = profile->gpu.model,
		.gpu_memory = profile->gpu.memory, .draining = profile->draining,
		.drain_reason = profile->drain_reason);
}

void profile_from_wire(struct node_profile *profile, const Wire__Profile *message)
{
	/* A role that is newer than we are gets no jobs from us. */
	profile->role = min(message->role, (u32)ROLE_CLIENT);
	profile->capacity = resources_from_wire(message->capacity);
	profile->user_cpus_max = message->user_cpus_max;
	profile->draining = message->draining;
	copy_text(profile->machine, message->machine);
	copy_text(profile->architecture, message->architecture);
	copy_text(profile->former_name, message->former_name);
	copy_text(profile->labels, message->labels);
	copy_text(profile->drain_reason, message->drain_reason);
}

int check_node_name(const char *name, struct error *why)
{
	size_t length = strspn(name, HOST_CHARACTERS);

	if (length && !name[length] && *name != '-' && length < NODE_NAME_SIZE)
		return 0;
	return error_set(why, EINVAL,
			 "expected up to %d letters, digits, dots, dashes and underscores",
			 NODE_NAME_SIZE - 1);
}
