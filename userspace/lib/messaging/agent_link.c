// SPDX-License-Identifier: LGPL-2.1-or-later
/* A process's link to its agent: requests, keepalives, and reconnecting after a restart. */
#include "lib/messaging/connection.h"

/* How often to check that the agent is alive, and how long to wait after it says EAGAIN. */
#define KEEPALIVE_NS (3 * NSEC_PER_SEC)
#define BACKOFF_NS (50 * NSEC_PER_MSEC)

struct pending_request {
	u64 id;
	bool is_answered;
	/* NULL if memory ran out. */
	Wire__RegistryResponse *response;
	struct pending_request *prev, *next;
};

/* There must be a link. Every request carries the counts. */
static void send_request(struct loadshare_process *process, Wire__RegistryRequest request)
{
	process->reported_ns = clock_ns();
	process->asked_ns = process->asked_ns ?: process->reported_ns;
	process->reported_count = process->counts.sent + process->counts.received;
	request.counts = &process->counts;
	link_tell(process->link, .registry_request = &request);
}

static Wire__Registration registration_of(struct loadshare_process *process)
{
	return (Wire__Registration)WIRE(registration, .serial = process->self.address.serial,
					.application = process->application, .job = process->job,
					.entries = process->entries,
					.n_entries = process->entry_count);
}

static int ask_once(struct loadshare_process *process, Wire__RegistryRequest request,
		    Wire__RegistryResponse **response, struct deadline deadline)
{
	struct pending_request pending = { .id = ++process->last_id };
	u64 link_generation = 0;
	int err = 0;

	request.id = pending.id;
	DL_APPEND(process->requests, &pending);
	while (!err && !pending.is_answered) {
		if (process->link && link_generation != process->link_generation) {
			link_generation = process->link_generation;
			send_request(process, request);
		}
		err = process_wait(process, deadline_for_setup(deadline),
				   request.lookup ? "a lookup" : "the agent");
	}
	DL_DELETE(process->requests, &pending);
	*response = pending.response;
	if (err || !*response)
		return err ?: fail_for_memory();
	if (!(*response)->error)
		return 0;
	err = fail((int)min((*response)->error, ERRNO_MAX), "%s", (*response)->text);
	wire__registry_response__free_unpacked(*response, NULL);
	*response = NULL;
	return err;
}

int agent_link_ask(struct loadshare_process *process, Wire__RegistryRequest request,
		   Wire__RegistryResponse **response, struct deadline deadline)
{
	int err;

	while ((err = ask_once(process, request, response, deadline)) == -EAGAIN &&
	       !deadline.is_now) {
		err = process_pause(process, BACKOFF_NS, deadline,
				    "an agent that is asked too much");
		if (err)
			break;
	}
	return err;
}

int agent_link_register(struct loadshare_process *process, struct deadline deadline)
{
	Wire__Registration registration = registration_of(process);
	Wire__RegistryResponse *response;
	int err = agent_link_ask(process,
				 (Wire__RegistryRequest)WIRE(registry_request,
							     .registration = &registration),
				 &response, deadline);

	wire__registry_response__free_unpacked(response, NULL);
	return err;
}

static void agent_closed(void *context)
{
	struct loadshare_process *process = context;

	io_thread_remove_link(process, process->link);
	link_free(process->link);
	process->link = NULL;
	process_wake(process);
	process->asked_ns = process->asked_ns ?: clock_ns();
}

static void refusal_receive(struct loadshare_process *process, u32 code, const char *why)
{
	process->failure = error_set(&process->why, (int)min(code ?: EPROTO, ERRNO_MAX), "%s", why);
	agent_closed(process);
}

static void response_receive(struct loadshare_process *process,
			     const Wire__RegistryResponse *response)
{
	struct pending_request *pending;

	process->asked_ns = 0;
	process->failure = 0;
	if (response->address && !*process->self.address.node) {
		process->self.address = address_key(response->address);
		process_wake(process);
	}
	DL_SEARCH_SCALAR(process->requests, pending, id, response->id);
	if (!pending || pending->is_answered)
		return;
	pending->response = wire_copy(&response->base);
	pending->is_answered = true;
	process_wake(process);
}

static void agent_receive(void *context, Wire__Local *message)
{
	const Wire__RegistryResponse *response = message->registry_response;

	if (message->process_msg)
		connections_receive(context, message->process_msg);
	else if (message->answer)
		refusal_receive(context, message->answer->error, message->answer->text);
	else if (response && response->error && !response->id)
		refusal_receive(context, response->error, response->text);
	else if (response)
		response_receive(context, response);
}

static int connect_to_agent(struct loadshare_process *process, struct error *error)
{
	static const struct link_ops ops = { .receive = agent_receive, .closed = agent_closed };
	Wire__Registration registration = registration_of(process);
	int fd = session_connect(process->socket, error);

	if (fd < 0)
		return fd;
	process->link = link_new(process->loop, fd, &ops, process);
	if (!process->link)
		return error_set(error, ENOMEM, "out of memory");
	link_enlarge(process->link);
	io_thread_add_link(process, process->link);
	process->link_generation++;
	send_request(process, REQUEST(.registration = &registration));
	connections_resume(process);
	process_wake(process);
	return 0;
}

static void check_agent(struct loadshare_process *process)
{
	struct pollfd unread = { process->link ? link_pollfd(process->link).fd : -1, POLLIN };

	/* If there is unread input, this process may be the one that was stopped. */
	if (process->failure || !process->asked_ns ||
	    clock_ns() - process->asked_ns < OUTAGE_MAX_NS || poll(&unread, 1, 0))
		return;
	process->failure = error_set(&process->why, ECONNRESET,
				     "the agent at %s has gone or is stopped; see its log",
				     process->socket);
	process_wake(process);
}

static void tick(void *context)
{
	struct loadshare_process *process = context;
	struct error error;

	if (!process->link)
		connect_to_agent(process, &error);
	else if (!process->asked_ns &&
		 (process->reported_count != process->counts.sent + process->counts.received ||
		  clock_ns() - process->reported_ns >= KEEPALIVE_NS))
		send_request(process, REQUEST());
	check_agent(process);
	connections_expire(process);
	watch_after(&process->tick, TICK_MS * NSEC_PER_MSEC);
}

int agent_link_open(struct loadshare_process *process)
{
	int err = session_make_loop(&process->loop, last_error());

	if (err)
		return err;
	watch_timer(&process->tick, process->loop, tick, process);
	watch_after(&process->tick, TICK_MS * NSEC_PER_MSEC);
	return connect_to_agent(process, last_error()) ?: io_thread_start(process);
}
