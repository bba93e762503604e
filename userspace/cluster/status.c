// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/status.h"

Wire__Status status_to_wire(struct node_status *status)
{
	return (Wire__Status)WIRE(status, .state = status->state, .cpus = status->cpus,
				  .running = status->running, .backlog = status->backlog,
				  .n_load = ARRAY_SIZE(status->load.value),
				  .load = (uint64_t *)status->load.value,
				  .measured = status->load.measured,
				  .takes_jobs = status->takes_jobs, .machine = status->machine,
				  .labels = status->labels);
}

void status_from_wire(struct node_status *status, const Wire__Status *message)
{
	*status = (struct node_status){
		.state = message->state,
		.cpus = message->cpus,
		.running = message->running,
		.backlog = message->backlog,
		.takes_jobs = message->takes_jobs,
	};
	for_each_descriptor(d) {
		if (d >= message->n_load || !(message->measured & BIT(d)))
			continue;
		status->load.value[d] = message->load[d];
		status->load.measured |= BIT(d);
	}
	copy_text(status->machine, message->machine);
	copy_text(status->labels, message->labels);
}
