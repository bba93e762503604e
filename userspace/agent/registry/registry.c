// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/registry/registry.h"

#include <sys/pidfd.h>
#include <unistd.h>

#include "agent/registry/msg_relay.h"
#include "agent/registry/search.h"
#include "base/program.h"

static void handle_request(struct local_process *process, const Wire__RegistryRequest *request)
{
	Wire__RegistryResponse response = WIRE(registry_response, .id = request->id,
					       .address = &process->address);
	const Wire__Counts *counts = request->counts;
	struct client *client = process->client;
	struct error error = {};
	u64 start_ns = clock_ns();
	int err = 0;

	if (counts)
		process->counts = (Wire__Counts)WIRE(counts, .sent = counts->sent,
						     .received = counts->received,
						     .sent_bytes = counts->sent_bytes,
						     .received_bytes = counts->received_bytes);
	if (request->registration) {
		err = quota_request(client->quota, &error);
		err = err ?: process_table_register(process, request->registration, &error);
	} else if (request->lookup) {
		err = quota_check(client->quota, &error);
		err = err ?: lookup_cache_query(&process->registry->cache, client, request, &error);
	}
	if (!err)
		quota_charge(client->quota, start_ns);
	/* The cache responds to a lookup that it has accepted. */
	if (!err && request->lookup && !request->registration)
		return;
	response.error = -err;
	response.text = error.text;
	link_tell(client->link, .registry_response = &response);
}

static void process_receive(void *context, Wire__Local *message)
{
	if (message->process_msg)
		msg_relay_send(context, message->process_msg);
	else if (message->registry_request)
		handle_request(context, message->registry_request);
}

static void process_free(struct local_process *process, bool has_gone)
{
	process->client->ops = NULL;
	lookup_cache_cancel(&process->registry->cache, process->client);
	msg_relay_disconnect(process, has_gone);
	watch_stop(&process->exited);
	if (process->pid_fd >= 0)
		close(process->pid_fd);
	process_table_unregister(process);
	HASH_DEL(process->registry->processes, process);
	free(process);
}

static void process_closed(void *context)
{
	process_free(context, true);
}

/* Shutting the link lets its last messages be read before process_closed() runs. */
static void process_exited(void *context)
{
	struct local_process *process = context;

	watch_stop(&process->exited);
	link_shut(process->client->link);
}

static void watch_process(struct local_process *process)
{
	process->pid_fd = pidfd_open(process->client->pid, 0);
	if (process->pid_fd < 0)
		return;
	watch_fd(&process->exited, process->registry->cluster->loop, process->pid_fd, EV_READ,
		 process_exited, process);
	watch_start(&process->exited);
}

int handle_register(void *part, struct request *request)
{
	static const struct link_ops ops = { .receive = process_receive, .closed = process_closed };
	const Wire__RegistryRequest *first = request->args;
	struct client *client = request->client;
	struct registry *registry = part;
	Wire__Address address =
		WIRE(address, .node = registry->cluster->self->name, .user = client->user,
		     .serial = first->registration ? first->registration->serial : 0);
	struct local_process *process;

	if (!address.serial || process_table_find(registry, &address))
		return error_set(&request->error, EEXIST, "the process has joined already");
	process = allocate(struct local_process);
	*process = (struct local_process){ .name = job_key(address.serial, client->user),
					   .registry = registry,
					   .client = client,
					   .address = address,
					   .counts = WIRE(counts) };
	watch_process(process);
	HASH_ADD(hh, registry->processes, name, job_key_size(&process->name), process);
	client->ops = &ops;
	client->context = process;
	link_enlarge(client->link);
	handle_request(process, first);
	return -EINPROGRESS;
}

void registry_init(struct registry *registry, struct cluster *cluster, const struct config *config,
		   struct rpc_client *rpcs)
{
	*registry = (struct registry){ .cluster = cluster,
				       .config = config,
				       .cache = { .cluster = cluster, .rpcs = rpcs },
				       .start_ns = clock_ns() };
	watch_timer(&registry->outage_timer, cluster->loop, msg_relay_report_outages, registry);
}

void registry_exit(struct registry *registry)
{
	struct local_process *process, *next;

	HASH_ITER(hh, registry->processes, process, next)
		process_free(process, false);
	watch_stop(&registry->outage_timer);
	search_exit(registry);
	lookup_cache_exit(&registry->cache);
}
