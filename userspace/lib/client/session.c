// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/client/parent.h"

/* For how long a limited node may go on giving pages to someone that it does not speak for. */
#define UNTRUSTED_PAGING_NS (5 * NSEC_PER_SEC)

int out_of_memory(struct loadshare *handle)
{
	return error_set(&handle->error, ENOMEM, "out of memory");
}

int out_of_time(struct loadshare *handle)
{
	return error_set(&handle->error, ETIMEDOUT, "timed out after %d ms", handle->timeout_ms);
}

int replace_text(struct loadshare *handle, char **field, const char *text)
{
	free(*field);
	*field = text ? strdup(text) : NULL;
	return *field || !text ? 0 : out_of_memory(handle);
}

int dump_json(struct loadshare *handle, json_t *value, size_t flags, char **json)
{
	*json = json_dumps(value, flags);
	json_decref(value);
	return *json ? 0 : out_of_memory(handle);
}

static void agent_timed_out(void *context)
{
	struct session *session = context;

	if (!session->link)
		session_lose_agent(session);
	else
		session_finish(session, error_set(&session->handle->error, ETIMEDOUT,
						  "the agent at %s does not answer; is it stopped?",
						  session->handle->socket));
}

const char *default_socket(void)
{
	return secure_getenv(SOCKET_VARIABLE) ?: DEFAULT_SOCKET;
}

int session_connect(const char *socket, struct error *error)
{
	int fd = link_connect(socket);

	if (fd == -EPERM)
		return error_set(
			error, EPERM,
			"the agent at %s was started by another user, and serves only that user; name another in " SOCKET_VARIABLE,
			socket);
	if (fd < 0)
		return error_set(
			error, -fd,
			"cannot reach the agent at %s: %m; start loadshared, or run 'lsctl doctor'",
			socket);
	return fd;
}

/* libevent exits the program if it cannot make a pipe, so check first that one can be made. */
int session_make_loop(struct event_base **loop, struct error *error)
{
	int spare[2];

	if (pipe2(spare, O_CLOEXEC))
		return error_set(error, errno, "cannot make a descriptor: %m");
	close(spare[0]);
	close(spare[1]);
	*loop = loop_new(LOOP_ANY_FILES);
	return *loop ? 0 : error_set(error, ENOMEM, "out of memory");
}

static void pass_on_message(void *context, Wire__Local *message)
{
	struct session *session = context;

	if (message->notice && message->notice->kind == WIRE__NOTICE__KIND__DELAYED)
		watchdog_reset(&session->timeout, message->notice->lease_ms * NSEC_PER_MSEC);
	else
		session->ops->receive(session->context, message);
}

static void pass_on_close(void *context)
{
	struct session *session = context;

	session->ops->closed(session->context);
}

/* A caller that is inside a job says so, and that job lends its CPUs while the caller waits. */
static int send_request(struct session *session, Wire__Local request)
{
	Wire__Parent parent;
	bool is_nested = parent_from_environment(&parent);
	Wire__JobSpec spec;

	if (is_nested && (request.spec ? !request.spec->detached : session->handle->is_waiting))
		request.waiter = &parent;
	if (is_nested && request.spec) {
		spec = *request.spec;
		spec.parent = &parent;
		request.spec = &spec;
	}
	return link_send(session->link, &request);
}

int session_open(struct session *session, struct loadshare *handle, const Wire__Local *request,
		 const struct link_ops *ops, void *context)
{
	static const struct link_ops own_ops = { .receive = pass_on_message,
						 .closed = pass_on_close };
	int fd, err;

	session->handle = handle;
	session->ops = ops;
	session->context = context;
	err = session->loop ? 0 : session_make_loop(&session->loop, &handle->error);
	fd = err ?: session_connect(handle->socket, &handle->error);
	if (fd < 0)
		return fd;
	watchdog_init(&session->timeout, session->loop, agent_timed_out, session);
	watchdog_reset(&session->timeout, SESSION_TIMEOUT_NS);
	session->link = link_new(session->loop, fd, &own_ops, session);
	err = session->link ? send_request(session, *request) : -ENOMEM;
	return err ? out_of_memory(handle) : 0;
}

void session_close(struct session *session)
{
	watchdog_stop(&session->timeout);
	link_free(session->link);
	if (session->loop && !session->on_finish)
		event_base_free(session->loop);
	*session = (struct session){};
}

static void time_out(void *context)
{
	struct session *session = context;

	session->has_timed_out = true;
	session_finish(session, out_of_time(session->handle));
}

int session_run(struct session *session)
{
	int timeout_ms = session->handle->timeout_ms, failed;
	struct watch limit;

	session->finished = session->has_timed_out = false;
	watch_timer(&limit, session->loop, time_out, session);
	if (timeout_ms > 0)
		watch_after(&limit, timeout_ms * NSEC_PER_MSEC);
	failed = event_base_dispatch(session->loop);
	watch_stop(&limit);
	if (failed || !session->finished)
		return error_set(&session->handle->error, EIO, "the event loop failed");
	return session->result;
}

void session_finish(struct session *session, int result)
{
	if (session->on_finish) {
		session->result = session->result ?: result;
		watch_soon(session->on_finish);
		return;
	}
	if (!session->finished)
		session->result = result;
	session->finished = true;
	event_base_loopbreak(session->loop);
}

int answer_error(struct loadshare *handle, const Wire__Answer *answer)
{
	return answer->error ? error_set(&handle->error, (int)min(answer->error, ERRNO_MAX), "%s",
					 answer->text) :
			       0;
}

void session_take_answer(struct session *session, const Wire__Answer *answer)
{
	session_finish(session, answer_error(session->handle, answer));
}

void session_lose_agent(struct session *session)
{
	session_finish(session,
		       error_set(&session->handle->error, ECONNRESET,
				 "the agent at %s has gone; see its log and start it again",
				 session->handle->socket));
}

struct open_query {
	struct session session;
	answer_fn *take;
	void *context;
};

static void query_receive(void *context, Wire__Local *message)
{
	struct open_query *asked = context;
	int err;

	if (!message->answer)
		return;
	err = asked->take(asked->context, message->answer);
	watchdog_reset(&asked->session.timeout, SESSION_TIMEOUT_NS);
	if (err || !message->answer->more)
		session_finish(&asked->session, err);
}

static void query_closed(void *context)
{
	struct open_query *asked = context;

	session_lose_agent(&asked->session);
}

int session_ask(struct loadshare *handle, Wire__Query *query, const void *args, answer_fn *take,
		void *context)
{
	static const struct link_ops ops = { .receive = query_receive, .closed = query_closed };
	struct open_query asked = { .take = take, .context = context };
	Wire__Local request = WIRE(local, .query = wire_join(&query->base, args));
	int err;

	if (!request.query)
		return out_of_memory(handle);
	err = session_open(&asked.session, handle, &request, &ops, &asked);
	wire__query__free_unpacked(request.query, NULL);
	err = err ?: session_run(&asked.session);
	session_close(&asked.session);
	return err;
}

struct pager {
	struct loadshare *handle;
	const Wire__Query *query;
	const void *args;
	answer_fn *take;
	void *context;
	/* Where the page after the latest one starts. Zero if there is none. */
	u64 cursor;
};

static int take_page(void *context, const Wire__Answer *answer)
{
	struct pager *pager = context;

	pager->cursor = answer->cursor;
	return pager->take(pager->context, answer);
}

static int take_first_page(void *context, const Wire__Answer *answer)
{
	struct pager *pager = context;
	Wire__Query query = *pager->query;
	u64 start_ns = clock_ns();
	int err = take_page(pager, answer);

	query.everywhere = false;
	query.node = answer->node;
	while (!err && pager->cursor > query.cursor) {
		if (answer->is_untrusted && clock_ns() - start_ns > UNTRUSTED_PAGING_NS)
			return take_page(pager,
					 &(Wire__Answer)WIRE(answer, .error = EHOSTDOWN,
							     .node = answer->node,
							     .text = "its answer does not end"));
		query.cursor = pager->cursor;
		err = session_ask(pager->handle, &query, pager->args, take_page, pager);
	}
	return err;
}

int session_ask_pages(struct loadshare *handle, Wire__Query *query, const void *args,
		      answer_fn *take, void *context)
{
	struct pager pager = {
		.handle = handle, .query = query, .args = args, .take = take, .context = context
	};

	return session_ask(handle, query, args, take_first_page, &pager);
}

struct text_result {
	struct loadshare *handle;
	char **json;
};

static int take_text(void *context, const Wire__Answer *answer)
{
	struct text_result *result = context;

	if (answer->error || !result->json)
		return answer_error(result->handle, answer);
	*result->json = strdup(answer->text);
	return *result->json ? 0 : out_of_memory(result->handle);
}

int session_query(struct loadshare *handle, Wire__Query *query, const void *args, char **json)
{
	struct text_result result = { .handle = handle, .json = json };

	return session_ask(handle, query, args, take_text, &result);
}
