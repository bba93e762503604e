/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One request to the agent: a connection, and a loop that runs until there is a result. */
#ifndef LOADSHARE_LIB_CLIENT_SESSION_H
#define LOADSHARE_LIB_CLIENT_SESSION_H

#include "base/error.h"
#include "base/json.h"
#include "base/watchdog.h"
#include "lib/loadshare.h"
#include "wire/link.h"

/* How long the agent may be silent. This is longer than the agent waits for another node. */
#define SESSION_TIMEOUT_NS (15 * NSEC_PER_SEC)

struct loadshare {
	char *socket;
	struct error error;
	/* Zero or less for none. */
	int timeout_ms;
	/* scheduler_consult(), which is passed in since it needs messaging/, a layer above. */
	int (*consult_scheduler)(struct loadshare_job *job);
	/* Likewise, gang_check_job(). */
	int (*check_gang)(struct loadshare_job *job);
	/* The requests that are made now are part of waiting for a job. */
	bool is_waiting;
	/* If set, this is told every few seconds what a job that is being started waits for. */
	void (*report_delay)(const char *what);
};

struct session {
	struct loadshare *handle;
	struct event_base *loop;
	/* To run in the caller's loop, set .loop and this before opening. It fires on a result. */
	struct watch *on_finish;
	struct link *link;
	const struct link_ops *ops;
	void *context;
	/* Fails the session when the agent has been silent for too long. */
	struct watchdog timeout;
	bool finished, has_timed_out;
	int result;
};

const char *default_socket(void);
/* Returns a descriptor, or -errno. */
int session_connect(const char *socket, struct error *error);
int session_make_loop(struct event_base **loop, struct error *error);

/* Connects and sends @request. Call session_close() whatever this returns. */
int session_open(struct session *session, struct loadshare *handle, const Wire__Local *request,
		 const struct link_ops *ops, void *context);
/* Harmless on a session that is all zeros. */
void session_close(struct session *session);

/* Returns session_finish()'s first result. With .on_finish, .result is the first error. */
int session_run(struct session *session);
void session_finish(struct session *session, int result);

/* Both finish the session. */
void session_take_answer(struct session *session, const Wire__Answer *answer);
void session_lose_agent(struct session *session);

/* Returns 0 for an answer that is no error. */
int answer_error(struct loadshare *handle, const Wire__Answer *answer);

/*
 * Sends @query with @args, which is the topic's message of arguments or NULL. Passes each node's
 * answer to @take, until @take returns an error.
 */
typedef int answer_fn(void *context, const Wire__Answer *answer);
int session_ask(struct loadshare *handle, Wire__Query *query, const void *args, answer_fn *take,
		void *context);
/* The same for long answers. Each node's first page is followed by its other pages. */
int session_ask_pages(struct loadshare *handle, Wire__Query *query, const void *args,
		      answer_fn *take, void *context);
/* The same for a single answer, whose text is stored unless @json is NULL. */
int session_query(struct loadshare *handle, Wire__Query *query, const void *args, char **json);

/* Frees *@field, and stores a copy of @text, which may be NULL. */
int replace_text(struct loadshare *handle, char **field, const char *text);
/* Stores @value as text, and frees it. A NULL @value means that memory ran out. */
int dump_json(struct loadshare *handle, json_t *value, size_t flags, char **json);

int out_of_time(struct loadshare *handle);
int out_of_memory(struct loadshare *handle);

#endif
