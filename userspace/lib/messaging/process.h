/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A process as the library holds it: a link to the agent, one to each tunnel, and a thread that
 * serves the links. Each file calls only those after it in this list: join, log, registry,
 * messages, children, calls, lookup, agent_link, connection, fragment, msg_buf, io_thread, process.
 *
 * One lock covers everything, including the event loop. A thread waits outside the loop and without
 * the lock, so a caller can send directly and need not wake the I/O thread. Functions in this
 * folder's headers are called with the lock held, and any that take a deadline may drop it.
 */
#ifndef LOADSHARE_LIB_MESSAGING_PROCESS_H
#define LOADSHARE_LIB_MESSAGING_PROCESS_H

#include <pthread.h>
#include <stdlib.h>
/* An item that could not be added is left with no table. */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "lib/client/session.h"
#include "wire/naming.h"

/* How long the agent, or another process's node, may be unreachable. */
#define OUTAGE_MAX_NS (30 * NSEC_PER_SEC)
#define TICK_MS 200
/* The most direct connections of a process. Each has an ls-tunnel. */
#define TUNNELS_MAX 16

/* A loadshare_name with storage for its strings. */
struct full_name {
	struct loadshare_name name;
	struct address_key address;
	char index[NAME_SIZE], id[NAME_SIZE];
};

struct polled_link {
	struct link *link;
	/* What the epoll set has for it. Zero until it is in the set. */
	short events;
};

struct io_thread {
	pthread_t thread;
	bool has_thread, is_stopping, has_worked, is_idle;
	/* The thread's epoll set, and the eventfds that wake it and a polling caller. */
	int epoll_fd, wake_fd, reader_fd;
	/* An epoll set of the links. The thread watches it, except while a caller polls it. */
	int links_fd;
	bool has_reader;
	struct polled_link links[1 + TUNNELS_MAX];
	size_t link_count;
};

struct loadshare_process {
	pthread_mutex_t lock;
	/* Callers wait on this. After changing what they wait for, call process_wake(). */
	pthread_cond_t changed;
	bool needs_wakeup, is_leaving;

	struct full_name self, parent;
	u64 application, job;
	Wire__Entry *entries[PROCESS_ENTRIES_MAX];
	size_t entry_count;
	bool is_registering;
	Wire__Counts counts;

	/* agent_link.c */
	char *socket;
	struct io_thread io;
	struct event_base *loop;
	/* NULL while there is no agent. Each new link has the next generation. */
	struct link *link;
	u64 link_generation, last_id;
	struct pending_request *requests;
	/* Since when a response is owed, or zero. Then the last report of the counts. */
	u64 asked_ns, reported_ns, reported_count;
	struct watch tick;
	/* While the agent is unusable: -errno and the reason. */
	int failure;
	struct error why;

	/* connection.c */
	struct connection *by_address, *by_id;
	struct msg_buf *inbox, *log_queue;
	struct foreign_user *foreign_users;
	/* All tunnels, those to other users, and when the last of those was started. */
	u32 tunnels, foreign_tunnels;
	u64 foreign_tunnel_ns;
	/* Why some message may not have arrived, or empty. */
	char loss[TEXT_SIZE];
	u32 calls_waiting;
	/* For loadshare_fd(). Negative until that is called. */
	int ready_fd;

	struct binding *bindings;
	struct call *calls;
	struct loadshare_child *children;
	u32 child_count;
	/* Called, if set, when a connection's hello arrives. */
	void (*established)(struct connection *conn);
	struct log *log;
};

#define NO_DEADLINE (~0ULL)

struct deadline {
	u64 ns;
	/* The timeout was zero. */
	bool is_now;
};

struct deadline deadline_after(int timeout_ms);
/* Even a timeout of zero allows a moment for the agent's response or a first hello. */
struct deadline deadline_for_setup(struct deadline deadline);

/* The calling thread's last error. */
struct error *last_error(void);
#define fail(code, ...) error_set(last_error(), code, __VA_ARGS__)

static inline int fail_for_memory(void)
{
	fail(ENOMEM, "out of memory");
	return -ENOMEM;
}

void full_name_set(struct full_name *full, const struct address_key *address, const char *index,
		   const char *id);
/* Never zero. */
u64 random_serial(void);

/* Always lock and unlock through these. The second returns @err. */
void process_lock(struct loadshare_process *process);
int process_unlock(struct loadshare_process *process, int err);

static inline void process_wake(struct loadshare_process *process)
{
	process->needs_wakeup = true;
}

/* Returns 0 when something may have changed. @what completes "timed out waiting for". */
int process_wait(struct loadshare_process *process, struct deadline deadline, const char *what);
/* The same, but does not fail when the agent is unusable. */
int process_sleep(struct loadshare_process *process, struct deadline deadline, const char *what);

/* Waits for all of @pause_ns, or fails at the deadline. */
int process_pause(struct loadshare_process *process, u64 pause_ns, struct deadline deadline,
		  const char *what);

/* Starts a thread with all signals blocked. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* io_thread.c also has the lock and waits above. The first two are called without the lock. */
int io_thread_start(struct loadshare_process *process);
void io_thread_stop(struct loadshare_process *process);
void io_thread_add_link(struct loadshare_process *process, struct link *link);
/* Call this before freeing @link. */
void io_thread_remove_link(struct loadshare_process *process, const struct link *link);

#define REQUEST(...) ((Wire__RegistryRequest)WIRE(registry_request, __VA_ARGS__))

/* agent_link.c. Connects and starts the I/O thread. Called without the lock. */
int agent_link_open(struct loadshare_process *process);
/* Stores the response, unless that is an error. The caller frees it. */
int agent_link_ask(struct loadshare_process *process, Wire__RegistryRequest request,
		   Wire__RegistryResponse **response, struct deadline deadline);
/* Sends all the process's entries, and waits for the agent to accept them. */
int agent_link_register(struct loadshare_process *process, struct deadline deadline);

/* registry.c. Adds or replaces the entry with that index and id, or without @set removes it. */
int registry_change(struct loadshare_process *process, const Wire__Entry *given, bool set,
		    struct deadline deadline);

/* log.c. Waits until all received lines are written, and returns the first write error. */
int log_flush(struct loadshare_process *process, struct deadline deadline);

/* These are called without the lock. The last, in join.c, leaves without waiting. */
void children_exit(struct loadshare_process *process);
void log_exit(struct loadshare_process *process);
void process_free(struct loadshare_process *process);

#endif
