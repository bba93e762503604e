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
struct loadshare_gang;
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
/* With --require and --order, either of which may be NULL. */
int loadshare_select_nodes(struct loadshare *handle, const char *requirement, const char *order,
			   char **json);
/* NULL for the policy in force. */
int loadshare_automaton(struct loadshare *handle, const char *policy, char **json);
/* NULL for all settings. */
int loadshare_get(struct loadshare *handle, const char *key, char **json);

/* NULL for this node. */
int loadshare_set(struct loadshare *handle, const char *node, const char *key, const char *value);
int loadshare_drain(struct loadshare *handle, const char *node, const char *reason);
int loadshare_undrain(struct loadshare *handle, const char *node);

int loadshare_forget(struct loadshare *handle, const char *node);
int loadshare_rekey(struct loadshare *handle);

/* As "lsctl --json jobs". @id and @user may be NULL. */
int loadshare_jobs(struct loadshare *handle, const char *id, const char *user, int all,
		   char **json);
/* The job @id, or if that is NULL all of @user's. @json may be NULL. */
int loadshare_kill(struct loadshare *handle, const char *id, const char *user, char **json);
/*
 * Waits for a submitted job, and stores its status as wait(2) would. loadshare_error() then says
 * why it ended, or is empty. It fails for a job that is lost or could not run.
 */
int loadshare_wait(struct loadshare *handle, const char *id, int *status);
/* Writes a submitted job's stdout and stderr so far, or with @follow until it has ended. */
int loadshare_logs(struct loadshare *handle, const char *id, int follow, int output, int errors);

/* Returns NULL if memory runs out. */
struct loadshare_job *loadshare_job_new(struct loadshare *handle);
/* Kills the job if it is still running. */
void loadshare_job_free(struct loadshare_job *job);

/*
 * Sets a job option of lsctl's by its long name: "on", "policy", "require", "order", "cpus", "mem",
 * "gpus", "time", "class" or "retries". These take no value: "any-dir"; "terminal", which is -t;
 * and "home", which starts the job in its user's home directory. "gang" takes the id of a gang to
 * run it in.
 */
int loadshare_job_set(struct loadshare_job *job, const char *option, const char *value);

/* Gives the job @fd as its descriptor @number, from 3 up: an input if it is read-only, else an
 * output. */
int loadshare_job_pass(struct loadshare_job *job, int fd, int number);

/* As "lsctl --json place". */
int loadshare_job_place(struct loadshare_job *job, char **json);

/* In place of a descriptor: /dev/null, and none at all. */
#define LOADSHARE_NULL (-1)
#define LOADSHARE_CLOSED (-2)

/*
 * Places and starts @argv, which ends in NULL, with the caller's environment, directory, umask,
 * limits, priorities and signal state. @stdio are its stdin, stdout and stderr. They and any that
 * were passed stay the caller's, who may close them once this returns. A job starts once.
 */
int loadshare_job_start(struct loadshare_job *job, char *const argv[], const int stdio[3]);

/* The same for a detached job, which has no descriptors of ours. Only its id is known afterwards.
 */
int loadshare_job_submit(struct loadshare_job *job, char *const argv[]);

/* Facts about a job that has started. Each is empty if there is nothing to say. */
enum loadshare_fact {
	LOADSHARE_FACT_ID,
	LOADSHARE_FACT_NODE,
	/* Why that node was chosen. */
	LOADSHARE_FACT_REASON,
	/* Something that the user should be told. */
	LOADSHARE_FACT_WARNING,
	/* Why it ended, if its status does not say. */
	LOADSHARE_FACT_ENDING,
};

const char *loadshare_job_fact(const struct loadshare_job *job, enum loadshare_fact fact);

/*
 * Carries the job's streams until it has ended, and stores its status as wait(2) would.
 *
 * The signals in @forward, a list that ends in 0 or is NULL, go to the job meanwhile. Other threads
 * must have them blocked. If SIGTSTP is among them the caller stops whenever the job does, and a
 * job with a terminal needs SIGWINCH there.
 */
int loadshare_job_wait(struct loadshare_job *job, const int *forward, int *status);

/*
 * A command that has ended may have left processes that can still write to its output. This says
 * whether it has, and draining carries that output until they close it. A child of fork() may do
 * that, if the parent does no more with the job than free it.
 */
int loadshare_job_lingers(const struct loadshare_job *job);
int loadshare_job_drain(struct loadshare_job *job);

/* As "lsctl --json gang list". */
int loadshare_gangs(struct loadshare *handle, char **json);
/* As "lsctl --json gang paging". */
int loadshare_gang_paging(struct loadshare *handle, const char *id, char **json);

/* Returns NULL if memory runs out. Freeing a gang does not end it, so that a child of fork() may.
 */
struct loadshare_gang *loadshare_gang_new(struct loadshare *handle);
void loadshare_gang_free(struct loadshare_gang *gang);

/*
 * Sets an option of "lsctl gang run" by its long name: "ranks", "on", "share", "priority", "cpus",
 * "mem" or "time"; and with no value, "exclusive" or "any-dir".
 */
int loadshare_gang_set(struct loadshare_gang *gang, const char *option, const char *value);

/*
 * Gets all the gang's nodes, or none. @argv is what lists show it by. After -EAGAIN, try again in a
 * random while. After success, loadshare_error() has a warning or is empty.
 */
int loadshare_gang_allocate(struct loadshare_gang *gang, char *const argv[]);

/* Once it is allocated or joined. */
const char *loadshare_gang_id(const struct loadshare_gang *gang);
/* NULL for a rank beyond the last. Ranks on one node are consecutive, and give the same pointer. */
const char *loadshare_gang_node(const struct loadshare_gang *gang, unsigned int rank);
/* A job that is to run in the gang, on that rank's node. NULL if there is none, or no memory. */
struct loadshare_job *loadshare_gang_job_new(struct loadshare_gang *gang, unsigned int rank);

/* Call it every second or so, or the gang ends. It fails once a node has ended it or is lost. */
int loadshare_gang_renew(struct loadshare_gang *gang);
/* Kills whatever is left in it. A node that cannot be told does so when its lease runs out. */
int loadshare_gang_end(struct loadshare_gang *gang);

/* In place of allocating: this process and its descendants join the caller's gang @name here. */
int loadshare_gang_join(struct loadshare_gang *gang, const char *name);

#ifdef __cplusplus
}
#endif

#endif
