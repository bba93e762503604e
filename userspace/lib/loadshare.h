/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libloadshare: ask this machine's agent about the cluster, and run commands on it.
 *
 * Calls that return int give 0 or a negative errno, and loadshare_error() then has a sentence for
 * the user. The library never prints or exits. A handle and its jobs belong to one thread at a
 * time; separate handles are independent.
 */
#ifndef LOADSHARE_H
#define LOADSHARE_H

#ifdef __cplusplus
extern "C" {
#endif

struct loadshare;
struct loadshare_job;

/*
 * @socket is the agent's; NULL means $LOADSHARE_SOCKET, or else the default. Nothing is contacted
 * until it is needed. Returns NULL if memory runs out.
 */
struct loadshare *loadshare_new(const char *socket);
/* After its jobs. */
void loadshare_free(struct loadshare *handle);

/* About the last failure of the handle or one of its jobs. It may quote any bytes that it was
 * given. */
const char *loadshare_error(const struct loadshare *handle);

/* Each stores what "lsctl --json" prints for the same command, to be freed with free(). */
int loadshare_status(struct loadshare *handle, char **json);
int loadshare_nodes(struct loadshare *handle, char **json);
/* NULL for the policy in force. */
int loadshare_automaton(struct loadshare *handle, const char *policy, char **json);
/* NULL for all settings. */
int loadshare_get(struct loadshare *handle, const char *key, char **json);

/* NULL for this node. */
int loadshare_set(struct loadshare *handle, const char *node, const char *key, const char *value);

/* Returns NULL if memory runs out. */
struct loadshare_job *loadshare_job_new(struct loadshare *handle);
/* Kills the job if it is still running. */
void loadshare_job_free(struct loadshare_job *job);

/* Sets a job option of lsctl's, by its long name: "on", "policy", or with no value "any-dir". */
int loadshare_job_set(struct loadshare_job *job, const char *option, const char *value);

/* As "lsctl --json place". */
int loadshare_job_place(struct loadshare_job *job, char **json);

/*
 * Places and starts @argv, which ends in NULL, with the caller's environment, directory, umask,
 * limits, niceness and signal state. @stdio are its stdin (or -1 for none), stdout and stderr; they
 * stay the caller's. A job starts once.
 */
int loadshare_job_start(struct loadshare_job *job, char *const argv[], const int stdio[3]);

/* Facts about a job that has started. Each is empty if there is nothing to say. */
enum loadshare_fact {
	LOADSHARE_FACT_ID,
	LOADSHARE_FACT_NODE,
	/* Why that node was chosen. */
	LOADSHARE_FACT_REASON,
	/* Something that the user should be told. */
	LOADSHARE_FACT_WARNING,
};

const char *loadshare_job_fact(const struct loadshare_job *job, enum loadshare_fact fact);

/*
 * Carries the job's streams until it has ended, and stores its status as wait(2) would.
 *
 * The signals in @forward, a list that ends in 0 or is NULL, go to the job meanwhile. SIGTSTP then
 * stops the caller as well, so list SIGCONT with it. Other threads must have them blocked.
 */
int loadshare_job_wait(struct loadshare_job *job, const int *forward, int *status);

/*
 * A command that has ended may have left processes that can still write to its output. This says
 * whether it has, and draining carries that output until they close it. A child of fork() may do
 * that, if the parent does no more with the job than free it.
 */
int loadshare_job_lingers(const struct loadshare_job *job);
int loadshare_job_drain(struct loadshare_job *job);

#ifdef __cplusplus
}
#endif

#endif
