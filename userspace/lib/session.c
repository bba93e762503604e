// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* For the agent's first word. Longer than it waits for another node. */
#define PATIENCE_NS (15 * NSEC_PER_SEC)

int out_of_memory(struct loadshare *handle)
{
	return error_set(&handle->error, ENOMEM, "out of memory");
}

static void lose_patience(void *context)
{
	struct session *session = context;

	session_finish(session, error_set(&session->handle->error, ETIMEDOUT,
					  "the agent at %s does not answer; is it stopped?",
					  session->handle->socket));
}

int session_open(struct session *session, struct loadshare *handle, const Wire__Local *request,
		 const struct link_ops *ops, void *context)
{
	int fd, err;

	*session = (struct session){ handle, loop_new(LOOP_ANY_FILES) };
	if (!session->loop)
		return out_of_memory(handle);
	fd = link_connect(handle->socket);
	if (fd == -EPERM)
		return error_set(
			&handle->error, EPERM,
			"the agent at %s was started by another user, and serves only that user; name another in " SOCKET_VARIABLE,
			handle->socket);
	if (fd < 0)
		return error_set(
			&handle->error, -fd,
			"cannot reach the agent at %s: %m; start loadshared, or name its socket in " SOCKET_VARIABLE,
			handle->socket);
	watch_timer(&session->patience, session->loop, lose_patience, session);
	watch_after(&session->patience, PATIENCE_NS);
	session->link = link_new(session->loop, fd, ops, context);
	err = session->link ? link_send(session->link, request) : -ENOMEM;
	return err ? out_of_memory(handle) : 0;
}

void session_close(struct session *session)
{
	watch_stop(&session->patience);
	link_free(session->link);
	if (session->loop)
		event_base_free(session->loop);
	*session = (struct session){};
}

int session_run(struct session *session)
{
	session->finished = false;
	if (event_base_dispatch(session->loop) || !session->finished)
		return error_set(&session->handle->error, EIO, "the event loop failed");
	return session->result;
}

void session_finish(struct session *session, int result)
{
	if (!session->finished)
		session->result = result;
	session->finished = true;
	event_base_loopbreak(session->loop);
}

void session_take_answer(struct session *session, const Wire__Answer *answer)
{
	session_finish(session, answer->error ? error_set(&session->handle->error,
							  (int)answer->error, "%s", answer->text) :
						0);
}

void session_lose_agent(struct session *session)
{
	session_finish(session,
		       error_set(&session->handle->error, ECONNRESET,
				 "the agent at %s has gone; see its log and start it again",
				 session->handle->socket));
}

struct query {
	struct session session;
	char **json;
};

static void query_answered(void *context, Wire__Local *message)
{
	struct query *query = context;

	if (!message->answer)
		return;
	if (!message->answer->error && query->json) {
		*query->json = strdup(message->answer->text);
		if (!*query->json)
			session_finish(&query->session, out_of_memory(query->session.handle));
	}
	session_take_answer(&query->session, message->answer);
}

static void query_closed(void *context)
{
	struct query *query = context;

	session_lose_agent(&query->session);
}

int session_query(struct loadshare *handle, Wire__Query *message, char **json)
{
	static const struct link_ops ops = { query_answered, query_closed };
	Wire__Local request = WIRE(local, .query = message);
	struct query query = { .json = json };
	int err = session_open(&query.session, handle, &request, &ops, &query);

	err = err ?: session_run(&query.session);
	session_close(&query.session);
	return err;
}
