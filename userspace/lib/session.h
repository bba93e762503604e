/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One request to the agent: a connection, and a loop that runs until there is something to return.
 */
#ifndef LOADSHARE_LIB_SESSION_H
#define LOADSHARE_LIB_SESSION_H

#include "base/error.h"
#include "lib/loadshare.h"
#include "wire/link.h"

struct loadshare {
	char *socket;
	struct error error;
};

struct session {
	struct loadshare *handle;
	struct event_base *loop;
	struct link *link;
	/* Finishes the session when the agent has been silent for too long. */
	struct watch patience;
	bool finished;
	int result;
};

/* Connects and sends @request. Call session_close() whatever this returns. */
int session_open(struct session *session, struct loadshare *handle, const Wire__Local *request,
		 const struct link_ops *ops, void *context);
/* Harmless on a session that is all zeros. */
void session_close(struct session *session);

/* Returns the first result given to session_finish(). */
int session_run(struct session *session);
void session_finish(struct session *session, int result);

/* Both finish the session. */
void session_take_answer(struct session *session, const Wire__Answer *answer);
void session_lose_agent(struct session *session);

/* A whole session. @json may be NULL. */
int session_query(struct loadshare *handle, Wire__Query *query, char **json);

int out_of_memory(struct loadshare *handle);

#endif
