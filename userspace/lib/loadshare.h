/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libloadshare: ask about the cluster, run commands on it, and write programs and schedulers whose
 * processes find each other by name. Build with "pkg-config --cflags --libs loadshare".
 *
 * Calls that return int give 0 or a negative errno, and there is then a message for the user. The
 * library never prints or exits, and sets no signal's handler unless it is asked to forward them.
 *
 * A handle, with its jobs and gangs, belongs to one thread at a time, and separate handles are
 * independent. A process may be used by any number of threads at once.
 */
#ifndef LOADSHARE_H
#define LOADSHARE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct loadshare;
struct loadshare_child;
struct loadshare_gang;
struct loadshare_job;
struct loadshare_process;

/* Time-outs are in milliseconds, and a call that runs out of time fails with -ETIMEDOUT. */
#define LOADSHARE_FOREVER (-1)

/*
 * @socket is the agent's; NULL means $LOADSHARE_SOCKET, or else the default. Nothing is contacted
 * until it is needed. Returns NULL if memory runs out.
 */
struct loadshare *loadshare_new(const char *socket);
/* Free the handle's jobs and gangs first. */
void loadshare_free(struct loadshare *handle);

/* The message for the last failure of the handle or its jobs. It may quote any input bytes. */
const char *loadshare_error(const struct loadshare *handle);

/*
 * Limits each wait for the agent, for a job's start and for its end. A job that is waited for runs
 * on, and can be waited for again. Zero or less is no limit, which is the default; an agent that is
 * silent for 15 s fails a call in any case.
 */
void loadshare_set_timeout(struct loadshare *handle, int timeout_ms);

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
/* As "lsctl metrics", with or without --json. */
int loadshare_metrics(struct loadshare *handle, int as_json, char **text);

/* NULL for this node. */
int loadshare_set(struct loadshare *handle, const char *node, const char *key, const char *value);
/* Keeps the present value of @key, or with NULL of every setting, for the agent's later runs. */
int loadshare_save(struct loadshare *handle, const char *node, const char *key);
int loadshare_drain(struct loadshare *handle, const char *node, const char *reason);
int loadshare_undrain(struct loadshare *handle, const char *node);

int loadshare_forget(struct loadshare *handle, const char *node);
int loadshare_rekey(struct loadshare *handle);
/* As "lsctl rekey --node-keys". */
int loadshare_use_node_keys(struct loadshare *handle);
/* After success, loadshare_error() names the members that @node had admitted, or is empty. */
int loadshare_revoke(struct loadshare *handle, const char *node);

/*
 * As "lsctl --json jobs". @id and @user may be NULL. After success, loadshare_error() names the
 * nodes that are down, whose jobs may be missing, or is empty.
 */
int loadshare_jobs(struct loadshare *handle, const char *id, const char *user, int all,
		   char **json);
/* The job @id, or if that is NULL all of @user's. @json may be NULL. */
int loadshare_kill(struct loadshare *handle, const char *id, const char *user, char **json);

/* The jobs that match all of these. A member that is NULL or zero matches any. */
struct loadshare_selection {
	/* It ends in NULL. An array's id stands for its tasks. */
	const char *const *ids;
	const char *user, *name;
	/* Such as "queued" or "failed,lost". */
	const char *states;
	/* For a listing: any of the three below. */
	int flags;
};

/* As --all and --tasks of "lsctl jobs"; and an array's id lists the array, not its tasks. */
#define LOADSHARE_ENDED_TOO 1
#define LOADSHARE_TASKS_TOO 2
#define LOADSHARE_WHOLE_ARRAYS 4

/* In C: LOADSHARE_SELECTION(.name = "sweep", .states = "queued") */
#define LOADSHARE_SELECTION(...) (&(const struct loadshare_selection){ __VA_ARGS__ })

/* As loadshare_jobs(). */
int loadshare_select_jobs(struct loadshare *handle, const struct loadshare_selection *jobs,
			  char **json);
/*
 * As "lsctl --json kill", "hold", "release" and "priority". @json may be NULL. If one of the ids
 * makes the call fail, the other jobs have still been changed. With a @signal of zero, jobs are
 * ended.
 * After success, loadshare_error() names nodes whose jobs may have been missed, or is empty.
 */
int loadshare_kill_jobs(struct loadshare *handle, const struct loadshare_selection *jobs,
			int signal, char **json);
int loadshare_hold(struct loadshare *handle, const struct loadshare_selection *jobs, char **json);
int loadshare_release(struct loadshare *handle, const struct loadshare_selection *jobs,
		      char **json);
int loadshare_set_priority(struct loadshare *handle, const struct loadshare_selection *jobs,
			   int priority, char **json);
/*
 * The same for submitted jobs that run: each is ended as by a kill, and then waits again with the
 * same id. With @hold it waits for a release too. Its next run has LOADSHARE_RESTARTS.
 */
int loadshare_requeue(struct loadshare *handle, const struct loadshare_selection *jobs, int hold,
		      char **json);
/* Both as "lsctl --json" does. After a rerun, loadshare_error() has a warning or is empty. */
int loadshare_why(struct loadshare *handle, const char *id, char **json);
int loadshare_rerun(struct loadshare *handle, const char *id, int failed_only, char **json);

/*
 * As "lsctl --json usage". @by is "user", "name" or "node"; @since is in seconds since 1970, or
 * zero;
 * @user may be NULL. After success, loadshare_error() names the nodes that are left out, or is
 * empty.
 */
int loadshare_usage(struct loadshare *handle, const char *by, double since, const char *user,
		    char **json);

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
 * Sets a job option of "lsctl submit" or "lsctl run" by its long name, such as "cpus" or "after".
 * @value is NULL for one that takes none, such as "hold". There are eleven more:
 *
 *   terminal     -t
 *   home         starts the job in its user's home directory
 *   no-bring     uses the node's own files even if jobs.bring is on
 *   gang         takes the id of a gang to run it in
 *   inside       takes the id of a running job to run it in, as "lsctl exec" does
 *   script-text  takes a script itself, in place of the file of "script"
 *   append       keeps what the files of "output" and "error" have
 *   lsctl        takes its path, for a job with "ranks" whose PATH lacks it
 *   comment      takes any text, which the job's JSON then has
 *   nodes        takes a number. As "ranks", but each rank is a node of its own, may have GPUs,
 *                and is in no gang. The job gets the resources on the first of LOADSHARE_HOSTS
 *   part-of      takes the id of a job with "nodes" that has started in the last few seconds.
 *                This attached job gets its resources on the node of "on", and ends with it
 */
int loadshare_job_set(struct loadshare_job *job, const char *option, const char *value);

/* Passes @fd as the job's descriptor @number, from 3 up: an input if read-only, else an output. */
int loadshare_job_pass(struct loadshare_job *job, int fd, int number);

/* As "lsctl --json place". */
int loadshare_job_place(struct loadshare_job *job, char **json);
/* The same for @argv, which ends in NULL, by what is known of its past runs. */
int loadshare_job_place_command(struct loadshare_job *job, char *const argv[], char **json);

/* In place of a descriptor: /dev/null, and none at all. */
#define LOADSHARE_NULL (-1)
#define LOADSHARE_CLOSED (-2)

/*
 * Places and starts @argv, which ends in NULL, with the caller's environment, directory, umask,
 * limits, priorities and signal state. @stdio are its stdin, stdout and stderr. They and any that
 * were passed stay the caller's, who may close them once this returns. A job starts once.
 */
int loadshare_job_start(struct loadshare_job *job, char *const argv[], const int stdio[3]);

/*
 * The same for a detached job, which gets none of the caller's descriptors. Only its id is set.
 * With a script, @argv is its arguments, and may be empty.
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
 * Copies the job's input and output until it has ended, and stores its status as wait(2) would.
 *
 * The signals in @forward, a list that ends in 0 or is NULL, go to the job meanwhile. Other threads
 * must have them blocked. If SIGTSTP is among them the caller stops whenever the job does. For a
 * job with a terminal, include SIGWINCH.
 */
int loadshare_job_wait(struct loadshare_job *job, const int *forward, int *status);

/*
 * A command that has ended may have left processes that can still write to its output. The first
 * call says whether it has, and the second copies that output until they close it. A child of
 * fork() may drain the job, if the parent does no more with the job than free it.
 */
int loadshare_job_lingers(const struct loadshare_job *job);
int loadshare_job_drain(struct loadshare_job *job);

/* As "lsctl --json gang list". */
int loadshare_gangs(struct loadshare *handle, char **json);
/* As "lsctl --json gang paging". */
int loadshare_gang_paging(struct loadshare *handle, const char *id, char **json);

/* Returns NULL if memory runs out. Freeing a gang does not end it, so a child of fork() may. */
struct loadshare_gang *loadshare_gang_new(struct loadshare *handle);
void loadshare_gang_free(struct loadshare_gang *gang);

/*
 * Sets an option of "lsctl gang run" by its long name: "ranks", "on", "share", "priority", "cpus",
 * "mem" or "time"; and with no value, "exclusive" or "any-dir".
 */
int loadshare_gang_set(struct loadshare_gang *gang, const char *option, const char *value);

/*
 * Gets all the gang's nodes, or none. Lists of gangs show @argv. After -EAGAIN, try again after a
 * random delay. After success, loadshare_error() has a warning or is empty.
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

/*
 * Processes
 *
 * A process is called (index, id). The index names its application or service. An application's
 * first process has the id "0", and children add a number to their parent's: "0.1", "0.1.2". Any
 * other text of up to 127 bytes will do for either, if it has no * and no control character.
 *
 * The calls from here on leave their message for loadshare_last_error(). With a time-out of zero
 * they fail with -EAGAIN rather than wait for a message, a child or room; but they still take up to
 * a second to hear from the agent, or from a process that is new to them. These failures are
 * common:
 *
 *   -ESRCH       no process has the name, or the one that had it has ended
 *   -EHOSTDOWN   its node is silent. If that is back within 30 s, nothing has been lost
 *   -ECONNRESET  this node's agent has been away for 30 s. A shorter absence is only a delay
 */

/* A name, or a template. In a template "ab*" matches all that begin so, the caller included. */
struct loadshare_name {
	/* NULL for the caller's own. */
	const char *index;
	/* NULL for any. */
	const char *id;
	/* NULL for the caller's own. Each user's names are apart, and the agents vouch for this. */
	const char *user;
	/* NULL for any. */
	const char *node;
	/* NULL, or a list of "KEY=VALUE" ending in NULL. An entry needs all of a template's. */
	const char *const *attributes;
	/* Set only by the library, to tell one process from others that have the same name. */
	unsigned long long serial;
};

/* In C: LOADSHARE_NAME("SUM", "0.1"), or LOADSHARE_NAME(.id = "LOG") */
#define LOADSHARE_NAME(...) (&(const struct loadshare_name){ __VA_ARGS__ })

/* The message for this thread's last failure. It may quote any input bytes. */
const char *loadshare_last_error(void);

/*
 * Makes the caller a process, with an entry in the registry and a thread to carry its messages.
 * @handle only names the agent, and NULL is the default one. A program that was spawned in parallel
 * takes the name that its parent gave it, if it gives no @id, and no @index or its parent's. For
 * any other the defaults are the program's name and "0". A child of fork() must not use the
 * process.
 */
int loadshare_join(struct loadshare *handle, const char *index, const char *id,
		   struct loadshare_process **process, int timeout_ms);
/* The same for a client with no entry. Its messages come from ("loadshare", "client"). */
int loadshare_join_unlisted(struct loadshare *handle, struct loadshare_process **process,
			    int timeout_ms);

/*
 * Waits until all that it has sent has arrived, and its log is written; then kills its children and
 * frees it, whatever it returns. That is -ESRCH if any receiver has ended with messages on their
 * way. No other call may be under way. A program that exits without this has the same clean-up, but
 * may lose its last messages.
 */
int loadshare_leave(struct loadshare_process *process, int timeout_ms);

/* Both last as long as the process. One that was not spawned has no parent. */
const struct loadshare_name *loadshare_self(const struct loadshare_process *process);
const struct loadshare_name *loadshare_parent(const struct loadshare_process *process);

/* A descriptor to poll, or -errno. It is readable while a message or call waits. Do not read it. */
int loadshare_fd(struct loadshare_process *process);

/*
 * The registry
 *
 * An entry lasts until it is unset or its process ends. A lookup may come from a cache, but is
 * never more than a second behind the entry's own node.
 */

/* Other users can find the entry, and send to its process. Otherwise only administrators see it. */
#define LOADSHARE_PUBLIC 1

/* Adds an entry with the index, id and attributes of @name, or replaces the process's own. */
int loadshare_register(struct loadshare_process *process, const struct loadshare_name *name,
		       int flags, int timeout_ms);
int loadshare_unregister(struct loadshare_process *process, const struct loadshare_name *name,
			 int timeout_ms);

struct loadshare_entry {
	struct loadshare_name name;
	/* Of its node: as uname(2) names it, and how many tasks there are for each CPU. */
	const char *architecture;
	double load;
	struct loadshare_entry *next;
};

/* Stores the entries that match, in order of name, once there are @least or more. */
int loadshare_find(struct loadshare_process *process, const struct loadshare_name *pattern,
		   size_t least, struct loadshare_entry **entries, int timeout_ms);
void loadshare_entries_free(struct loadshare_entry *entries);

/* As "lsctl --json service list", through a handle. In @pattern, NULL is any index or user. */
int loadshare_services(struct loadshare *handle, const struct loadshare_name *pattern, char **json);

/*
 * Messages
 *
 * Those from one process to another arrive once and in order. Each is an array, which the receiver
 * converts if the sender's byte order is not its own.
 */

/* In bytes. */
#define LOADSHARE_MESSAGE_MAX (64U << 20)

/* An integer may be signed or not. */
enum loadshare_type {
	LOADSHARE_BYTES,
	LOADSHARE_INT16,
	LOADSHARE_INT32,
	LOADSHARE_INT64,
	LOADSHARE_FLOAT,
	LOADSHARE_DOUBLE,
};

struct loadshare_data {
	/* Zero or more, to select by. */
	int tag;
	enum loadshare_type type;
	const void *items;
	size_t count;
};

/* In C: LOADSHARE_DATA(TAG_SUM, LOADSHARE_INT64, &sum, 1) */
#define LOADSHARE_DATA(...) (&(const struct loadshare_data){ __VA_ARGS__ })

struct loadshare_message {
	/* The name that the sender joined with; for a reply, that of the entry that was called. */
	struct loadshare_name from;
	/* Its items are aligned for their type, and a NUL follows them. */
	struct loadshare_data data;
	/* The sender waits for loadshare_reply(). */
	int is_call;
	/* From loadshare_call_all(): 0, or -errno with the reason as data; and the next reply. */
	int error;
	struct loadshare_message *next;
};

/* Frees the whole list that starts at @message. A message may outlast its process. */
void loadshare_message_free(struct loadshare_message *message);

/*
 * Copies @data and sends it. This waits only while the receiver has 4 MiB of ours unread, in which
 * each message counts as 1 KiB more than its size.
 *
 * @to must mean one process, or this fails with -ENOTUNIQ. Where an application is run twice, its
 * names mean its own processes. A name keeps its meaning until a send has failed with -ESRCH.
 */
int loadshare_send(struct loadshare_process *process, const struct loadshare_name *to,
		   const struct loadshare_data *data, int timeout_ms);

#define LOADSHARE_ANY_TAG (-1)

/*
 * Takes the oldest message or call that has @tag, and whose sender matches @from by the name that
 * it joined with. It fails once no such sender lives. With no @from it takes anyone's, and waits
 * even for no one.
 */
int loadshare_receive(struct loadshare_process *process, const struct loadshare_name *from, int tag,
		      struct loadshare_message **message, int timeout_ms);

/*
 * Server calls
 *
 * A server is any process that receives calls and replies to them. It may make calls of its own
 * meanwhile.
 */

/* The call does no harm if it is carried out twice. */
#define LOADSHARE_REPEATABLE 1

/*
 * Calls the least loaded process that matches @service, and stores its reply or returns its error.
 * One that is found dead is passed over. If one dies with the call, only a repeatable call goes on
 * to the next.
 */
int loadshare_call(struct loadshare_process *process, const struct loadshare_name *service,
		   const struct loadshare_data *data, int flags, struct loadshare_message **reply,
		   int timeout_ms);
/* Calls them all at once, and stores a reply or an error for each, in order of name. */
int loadshare_call_all(struct loadshare_process *process, const struct loadshare_name *service,
		       const struct loadshare_data *data, struct loadshare_message **replies,
		       int timeout_ms);

/* Each answers a call, once. @error is a negative errno, which the caller gets by its name. */
int loadshare_reply(struct loadshare_process *process, const struct loadshare_message *call,
		    const struct loadshare_data *data, int timeout_ms);
int loadshare_refuse(struct loadshare_process *process, const struct loadshare_message *call,
		     int error, const char *why, int timeout_ms);

/*
 * Spawning
 *
 * A child is a job, and inherits what one does. It is killed, with its own children and all else
 * that it started, when its parent ends.
 */

/* The child calls loadshare_join(). Otherwise it is any program, and knows nothing of messages. */
#define LOADSHARE_PARALLEL 1
/* The child has the caller's stdout and stderr. Otherwise its streams are /dev/null. */
#define LOADSHARE_INTERACTIVE 2
/* The child has the caller's stdin. Only one child at a time may. */
#define LOADSHARE_STDIN 4
/* Its end sends a LOADSHARE_ENDED message from it: one LOADSHARE_INT32, its status or -errno. */
#define LOADSHARE_NOTIFY 8
#define LOADSHARE_ENDED (-2)

/*
 * Starts @argv, and for a parallel child waits until it has joined. With no @id it gets the next
 * number. @job has its options or is NULL, and is taken over even by a failure. @child may be NULL.
 */
int loadshare_spawn(struct loadshare_process *process, struct loadshare_job *job, const char *id,
		    char *const argv[], int mode, struct loadshare_child **child, int timeout_ms);

const struct loadshare_name *loadshare_child_name(const struct loadshare_child *child);
int loadshare_child_signal(struct loadshare_child *child, int number);
/* Waits until it has ended and its output is written. Stores its status as wait(2) would. */
int loadshare_child_wait(struct loadshare_child *child, int *status, int timeout_ms);
/* Kills the child if it still runs. loadshare_leave() frees any children that are left. */
void loadshare_child_free(struct loadshare_child *child);

/*
 * The log
 *
 * An application's log server is its process with the id "LOG". It writes each line as
 * "2031-01-31T12:00:00.123Z 0.1 STREAM: TEXT", by its writer's clock. Streams are on until
 * switched.
 */

/* Gives the caller that id too, and writes every stream to a copy of @fd until it leaves. */
int loadshare_log_serve(struct loadshare_process *process, int fd, int timeout_ms);

#define LOADSHARE_UNSTAMPED 1

/* In the server, before or while it serves: writes @stream to a copy of @fd instead. */
int loadshare_log_route(struct loadshare_process *process, const char *stream, int fd, int flags);

/* From any process. A @stream of "*" is all. @server is NULL for the caller's own. */
int loadshare_log_switch(struct loadshare_process *process, const struct loadshare_name *server,
			 const char *stream, int on, int timeout_ms);

/* Up to 16 KiB, in which control characters but for newlines are written as question marks. */
int loadshare_log(struct loadshare_process *process, const char *stream, int timeout_ms,
		  const char *format, ...) __attribute__((format(printf, 4, 5)));

#ifdef __cplusplus
}
#endif

#endif
