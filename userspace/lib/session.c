// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int out_of_memory(struct loadshare *handle)
{
	return error_set(&handle->error, ENOMEM, "out of memory");
}

static void lose_patience(void *context)
{
	struct session *session = context;

	if (!session->link)
		session_lose_agent(session);
	else
		session_finish(session, error_set(&session->handle->error, ETIMEDOUT,
						  "the agent at %s does not answer; is it stopped?",
						  session->handle->socket));
}

int session_open(struct session *session, struct loadshare *handle, const Wire__Local *request,
		 const struct link_ops *ops, void *context)
{
	int fd, err;

	*session = (struct session){ handle,
				     session->on_finish ? session->loop : loop_new(LOOP_ANY_FILES),
				     session->on_finish };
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
	watch_after(&session->patience, SESSION_PATIENCE_NS);
	session->link = link_new(session->loop, fd, ops, context);
	err = session->link ? link_send(session->link, request) : -ENOMEM;
	return err ? out_of_memory(handle) : 0;
}

void session_close(struct session *session)
{
	watch_stop(&session->patience);
	link_free(session->link);
	if (session->loop && !session->on_finish)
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
	return answer->error ? error_set(&handle->error, (int)min(answer->error, 4095U), "%s",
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

struct asking {
	struct session session;
	answer_fn *take;
	void *context;
};

static void answered(void *context, Wire__Local *message)
{
	struct asking *asking = context;
	int err;

	if (!message->answer)
		return;
	err = asking->take(asking->context, message->answer);
	watch_after(&asking->session.patience, SESSION_PATIENCE_NS);
	if (err || !message->answer->more)
		session_finish(&asking->session, err);
}

static void closed(void *context)
{
	struct asking *asking = context;

	session_lose_agent(&asking->session);
}

int session_ask(struct loadshare *handle, Wire__Query *query, answer_fn *take, void *context)
{
	static const struct link_ops ops = { answered, closed };
	struct asking asking = { .take = take, .context = context };
	int err = session_open(&asking.session, handle, &(Wire__Local)WIRE(local, .query = query),
			       &ops, &asking);

	err = err ?: session_run(&asking.session);
	session_close(&asking.session);
	return err;
}

struct keeping {
	struct loadshare *handle;
	char **json;
};

static int keep_text(void *context, const Wire__Answer *answer)
{
	struct keeping *keeping = context;

	if (answer->error || !keeping->json)
		return answer_error(keeping->handle, answer);
	*keeping->json = strdup(answer->text);
	return *keeping->json ? 0 : out_of_memory(keeping->handle);
}

int session_query(struct loadshare *handle, Wire__Query *query, char **json)
{
	return session_ask(handle, query, keep_text, &(struct keeping){ handle, json });
}
