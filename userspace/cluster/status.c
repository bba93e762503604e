// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/status.h"

Wire__Status status_to_wire(struct node_status *status, Wire__Resources *resources)
{
	*resources = resources_to_wire(status->spare);
	return (Wire__Status)WIRE(
		status, .state = status->state, .running = status->running,
		.backlog = status->backlog, .n_load = ARRAY_SIZE(status->load.value),
		.load = (uint64_t *)status->load.value, .measured = status->load.measured,
		.spare = resources, .epoch = status->epoch, .disk_kib = status->traffic.disk_kib,
		.packets = status->traffic.packets, .lendable_cpus = status->lendable_cpus,
		.lacks_memory = status->lacks_memory, .calibration = status->calibration);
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
		.traffic = { .disk_kib = message->disk_kib, .packets = message->packets },
	};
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
	return (Wire__Profile)WIRE(profile, .role = profile->role, .capacity = resources,
				   .user_cpus_max = profile->user_cpus_max,
				   .machine = profile->machine,
				   .architecture = profile->architecture, .labels = profile->labels,
				   .former_name = profile->former_name,
				   .draining = profile->draining,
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
