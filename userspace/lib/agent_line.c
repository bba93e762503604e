// SPDX-License-Identifier: LGPL-2.1-or-later
/* A process's connection to its agent, and the thread that tends it and makes it again. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/conversation.h"

/* The thread looks at its timers this soon after it has had work, and else only at each tick. */
#define BUSY_MS 10
#define TICK_MS 200
/* How often it makes sure of the agent. */
#define CHECK_NS (3 * NSEC_PER_SEC)

struct question {
	u64 id;
	bool is_answered;
	/* NULL if memory ran out. */
	Wire__Response *response;
	struct question *prev, *next;
};

void agent_line_send(struct loadshare_process *process, const Wire__Local *message)
{
	if (process->link)
		link_send(process->link, message);
}

static void tell(struct loadshare_process *process, Wire__Request request)
{
	process->told_ns = clock_ns();
	process->asked_ns = process->asked_ns ?: process->told_ns;
	process->told_count = process->counts.sent + process->counts.received;
	request.counts = &process->counts;
	agent_line_send(process, &(Wire__Local)WIRE(local, .request = &request));
}

static Wire__Presence presence_of(struct loadshare_process *process)
{
	return (Wire__Presence)WIRE(presence, .serial = process->self.address.serial,
				    .application = process->application, .job = process->job,
				    .entries = process->entries, .n_entries = process->entry_count);
}

int agent_line_ask(struct loadshare_process *process, Wire__Request request,
		   Wire__Response **response, struct deadline deadline)
{
	struct question question = { ++process->sequence };
	u64 link_number = 0;
	int err = 0;

	request.id = question.id;
	DL_APPEND(process->questions, &question);
	while (!err && !question.is_answered) {
		if (process->link && link_number != process->link_number) {
			link_number = process->link_number;
			tell(process, request);
		}
		err = process_wait(process, deadline_for_setup(deadline),
				   request.lookup ? "a lookup" : "the agent");
	}
	DL_DELETE(process->questions, &question);
	*response = question.response;
	if (err || !*response)
		return err ?: fail_for_memory();
	if (!(*response)->error)
		return 0;
	err = fail((int)min((*response)->error, 4095U), "%s", (*response)->text);
	wire__response__free_unpacked(*response, NULL);
	*response = NULL;
	return err;
}

int agent_line_register(struct loadshare_process *process, struct deadline deadline)
{
	Wire__Presence presence = presence_of(process);
	Wire__Response *response;
	int err = agent_line_ask(process, (Wire__Request)WIRE(request, .presence = &presence),
				 &response, deadline);

	wire__response__free_unpacked(response, NULL);
	return err;
}

static void hang_up(void *context)
{
	struct loadshare_process *process = context;

	link_free(process->link);
	process->link = NULL;
	process->asked_ns = process->asked_ns ?: clock_ns();
}

static void take_refusal(struct loadshare_process *process, u32 code, const char *why)
{
	process->failure = error_set(&process->why, (int)min(code ?: EPROTO, 4095U), "%s", why);
	hang_up(process);
	process_announce(process);
}

static void take_response(struct loadshare_process *process, const Wire__Response *response)
{
	struct question *question;

	process->asked_ns = 0;
	process->failure = 0;
	if (response->address && !*process->self.address.node) {
		process->self.address = address_key(response->address);
		process_announce(process);
	}
	DL_SEARCH_SCALAR(process->questions, question, id, response->id);
	if (!question || question->is_answered)
		return;
	question->response = wire_copy(&response->base);
	question->is_answered = true;
	process_announce(process);
}

static void agent_spoke(void *context, Wire__Local *message)
{
	const Wire__Response *response = message->response;

	if (message->post)
		conversations_take_post(context, message->post);
	else if (message->answer)
		take_refusal(context, message->answer->error, message->answer->text);
	else if (response && response->error && !response->id)
		take_refusal(context, response->error, response->text);
	else if (response)
		take_response(context, response);
}

static int connect_to_agent(struct loadshare_process *process, struct error *error)
{
	static const struct link_ops ops = { agent_spoke, hang_up };
	Wire__Presence presence = presence_of(process);
	int fd = session_connect(process->socket, error);

	if (fd < 0)
		return fd;
	process->link = link_new(process->loop, fd, &ops, process);
	if (!process->link)
		return error_set(error, ENOMEM, "out of memory");
	link_enlarge(process->link);
	process->link_number++;
	tell(process, (Wire__Request)WIRE(request, .presence = &presence));
	conversations_resume(process);
	process_announce(process);
	return 0;
}

static void tick(void *context)
{
	struct loadshare_process *process = context;
	struct error error;

	if (!process->link)
		connect_to_agent(process, &error);
	else if (!process->asked_ns &&
		 (process->told_count != process->counts.sent + process->counts.received ||
		  clock_ns() - process->told_ns >= CHECK_NS))
		tell(process, (Wire__Request)WIRE(request));
	conversations_review(process);
	watch_after(&process->tick, TICK_MS * NSEC_PER_MSEC);
}

/* Only when there is nothing to read, since it may be we who were stopped. */
static void doubt_agent(struct loadshare_process *process)
{
	if (process->failure || !process->asked_ns || clock_ns() - process->asked_ns < ABSENCE_NS)
		return;
	process->failure = error_set(&process->why, ECONNRESET,
				     "the agent at %s has gone or is stopped; see its log",
				     process->socket);
	process_announce(process);
}

static void *tend(void *context)
{
	struct loadshare_process *process = context;
	int ready = 1;

	process_lock(process);
	while (!process->is_stopping) {
		struct pollfd fds[] = { process->link ? link_pollfd(process->link) :
							(struct pollfd){ -1 },
					{ process->wake_fd, POLLIN } };
		eventfd_t count;

		process->awaits_room = fds[0].events & POLLOUT;
		process_unlock(process, 0);
		ready = poll(fds, ARRAY_SIZE(fds), ready ? BUSY_MS : TICK_MS);
		if (fds[1].revents)
			eventfd_read(process->wake_fd, &count);
		process_lock(process);
		if (!ready)
			doubt_agent(process);
		event_base_loop(process->loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
	}
	process_unlock(process, 0);
	return NULL;
}

int agent_line_open(struct loadshare_process *process)
{
	int err = session_make_loop(&process->loop, last_error());

	if (err)
		return err;
	process->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (process->wake_fd < 0)
		return fail(errno, "cannot make a descriptor: %m");
	watch_timer(&process->tick, process->loop, tick, process);
	watch_after(&process->tick, TICK_MS * NSEC_PER_MSEC);
	err = connect_to_agent(process, last_error());
	err = err ?: thread_start(&process->thread, tend, process);
	process->has_thread = !err;
	return err;
}

void agent_line_close(struct loadshare_process *process)
{
	process_lock(process);
	process->is_stopping = true;
	process_unlock(process, 0);
	if (process->has_thread) {
		eventfd_write(process->wake_fd, 1);
		pthread_join(process->thread, NULL);
	}
	conversations_exit(process);
	link_free(process->link);
	watch_stop(&process->tick);
	if (process->wake_fd >= 0)
		close(process->wake_fd);
	if (process->loop)
		event_base_free(process->loop);
}
