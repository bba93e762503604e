/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cluster of three nodes in one process, in virtual time. The agents, their journals and spools,
 * and the supervisors are the real code. The files of this folder replace what lies around that
 * code, when it is linked: the event loop and clocks, the network, the disk's flushes, the launcher
 * and the jobs' commands. A run depends on its seed alone.
 *
 * This header is for the tests, and kernel.h is for the files of this folder.
 */
#ifndef LOADSHARE_VTIME_WORLD_H
#define LOADSHARE_VTIME_WORLD_H

#include <sys/types.h>

#include "base/loop.h"
#include "job/state.h"

#define SECONDS(count) ((u64)(count)*NSEC_PER_SEC)
#define MS(count) ((u64)(count)*NSEC_PER_MSEC)
#define NEVER (~0ULL)

#define NODES 3
#define NODE_CPUS 2
#define NODE_GPUS 2
#define JOBS_MAX 64
#define EXECUTIONS_MAX 8

/* Each delay is drawn evenly from this range. */
struct delay {
	u64 least_ns, most_ns;
};

struct test_node {
	char name[8], host[16], config[16], socket[16], state_dir[16];
	/* Before world_start(). Such a node hands its detached jobs to a server. */
	bool is_workstation;
	/* A test may set these at any time. */
	bool flushes_fail, lacks_directory;

	/* NULL while no agent runs. */
	struct proc *agent;
	u64 booted_ns;
	/* What its CLOCK_MONOTONIC leaves out, and the end of its last sleep. */
	u64 slept_ns, wakes_ns;
	/* From the last status that the node sent to any other. */
	struct {
		u64 sent_ns;
		u32 running;
		struct resources spare, capacity;
	} status;
};

/* One start of a job's command. */
struct execution {
	struct test_node *node;
	u32 attempt;
	/* A bit for each GPU in its environment. */
	u32 gpu_mask;
	/* The end is NEVER while it runs. */
	u64 start_ns, end_ns;
	/* As from wait(2). */
	int status;
};

struct test_job {
	/* What the user asks for. With no .node, the job may go anywhere. */
	struct test_node *origin, *node;
	const char *requirement;
	bool detached;
	u32 retries, cpus, gpus;

	/* What its command does. */
	u64 duration_ns;
	int exit_code;
	bool ignores_sigterm;

	/* What really happened. The job's arguments and summary are its number. */
	unsigned int number, execution_count;
	struct execution executions[EXECUTIONS_MAX];
	/* A bit for each other node to which its origin sent a Start. */
	u32 start_sent_to;
	/* The second is NEVER unless the user has tried to kill it. */
	u64 submitted_ns, kill_ns;

	/* What the user was told. A detached job's result is as of user_update_results(). */
	bool acknowledged;
	/* The errno with which the agent refused the job, or zero. */
	int refusal;
	/* The client lost its agent, or died, before it had an answer. */
	bool client_gave_up;
	struct {
		Wire__Record__State state;
		int status;
		u64 ended_ns;
		char node[NODE_NAME_SIZE], note[TEXT_SIZE];
	} result;
};

struct world {
	u64 now_ns;
	/* A test may change these before world_start(). */
	u32 lease_s;
	bool has_cgroups;
	/* The wake-up is from a descriptor's becoming ready to its callback. */
	struct delay network, flush, fork, wakeup;
	/*
	 * Called, if set, just after an agent or a supervisor has done something that others can
	 * see: a message about a job, a commit to a journal, a launch. It may kill any process,
	 * even the one that is in the middle of its callback.
	 */
	void (*after_effect)(void);

	struct test_node nodes[NODES];
	struct test_job jobs[JOBS_MAX];
	unsigned int job_count;
	/* A hash of the time of every event, every message between nodes, and the trace. */
	u64 digest;
};

extern struct world world;

/* run.c: runs, seeds and the trace */

typedef void scenario_fn(const void *argument);

/*
 * Runs @scenario in a new world, in a child process, and returns whether it passed. If not, runs it
 * again to print its trace.
 */
bool run_scenario(u64 seed, scenario_fn *scenario, const void *argument);
/* Zeroed memory in which scenarios can leave results for the caller of run_scenario(). */
void *shared_memory(size_t size);
/* The number in an environment variable, or else @otherwise. */
u64 number_from_environment(const char *name, u64 otherwise);

void trace(const char *format, ...) __printf(1, 2);
_Noreturn void fail(const char *format, ...) __printf(1, 2);

#define expect(condition) \
	((condition) ? (void)0 : fail("%s:%d: expected %s", __FILE__, __LINE__, #condition))
#define expect_between(value, least, most)                                               \
	expect_range(__FILE__, __LINE__, #value, (long long)(value), (long long)(least), \
		     (long long)(most))
#define expect_equal(value, wanted) expect_between(value, wanted, wanted)
void expect_range(const char *file, int line, const char *name, long long value, long long least,
		  long long most);

/* From the run's seed. */
u64 random_below(u64 limit);
bool random_chance(unsigned int percent);
u64 random_delay(struct delay delay);

/* loop.c: virtual time */

void run_for(u64 span_ns);
/* Runs the next event and returns true, unless none is due by @deadline_ns. */
bool run_next_event(u64 deadline_ns);
/* Fails unless @condition comes true within @span_ns. */
#define run_until(condition, span_ns)                                \
	for (u64 until_ns = world.now_ns + (span_ns); !(condition);) \
		if (!run_next_event(until_ns))                       \
	fail("%s:%d: waited in vain for %s", __FILE__, __LINE__, #condition)
void call_after(u64 delay_ns, watch_fn *call, void *context);

/* node.c: starting the cluster, and faults of a node */

/* Returns once every node has heard from every other. */
void world_start(void);
/* Each does nothing if the agent is in that state already. Stopping is as by SIGTERM. */
void node_start_agent(struct test_node *node);
void node_stop_agent(struct test_node *node);
void node_kill_agent(struct test_node *node);
/* As SIGSTOP, and SIGCONT after @span_ns. */
void node_pause_agent(struct test_node *node, u64 span_ns);
/* Suspends a machine that runs no job: its processes stop, and so does their clock. */
void node_sleep(struct test_node *node, u64 span_ns);
unsigned int node_count_supervisors(const struct test_node *node);
void node_kill_supervisors(struct test_node *node);
/* As SIGSTOP, with no SIGCONT, for those that have started a command. */
void node_stop_supervisors(struct test_node *node);
/* Ends every process, and loses what the journal has not flushed. The agent stays down. */
void node_cut_power(struct test_node *node);

/* network.c */

enum message_kind {
	MESSAGE_OFFER,
	MESSAGE_OFFER_REPLY,
	MESSAGE_START,
	MESSAGE_INQUIRY,
	MESSAGE_REPORT,
	MESSAGE_STARTED,
	MESSAGE_DECLINED,
	MESSAGE_GONE,
	MESSAGE_KILL,
	MESSAGE_CANCEL,
	/* An event from a supervisor to its client, such as the command's exit. */
	MESSAGE_OUTPUT,
	MESSAGE_KINDS
};

/* One direction between two nodes. All zeros is a sound one. */
struct network_path {
	/* Of the messages that are sent. At 100, the path is cut. */
	unsigned int loss_percent;
	/* Messages wait, as they do for TCP in an outage, and arrive once this is cleared. */
	bool stalled;
	u64 extra_delay_ns;
};

struct network {
	struct network_path paths[NODES][NODES];
	/* These count only messages that go directly, and not through a third node. */
	struct {
		/* How many of the next ones are to be lost. */
		unsigned int to_drop;
		unsigned int sent;
		u64 last_sent_ns;
	} kinds[MESSAGE_KINDS];
	unsigned int lost, forwarded;
};

extern struct network network;

struct network_path *network_path(const struct test_node *from, const struct test_node *to);
/* Sets every path to and from @node. */
void network_set_paths(const struct test_node *node, struct network_path path);
/* Sends the last message of that kind once more. */
void network_repeat(enum message_kind kind);

/* message.c */

const char *state_name(Wire__Record__State state);

/* user.c: clients, which speak to an agent as lsctl does */

/* Starts a client for a copy of @job, and returns the copy. */
struct test_job *user_submit(struct test_job job);
/* Starts a client that looks the job up at its origin, and kills it on every node. */
void user_kill(struct test_job *job);
/* Kills the client that submitted the job. */
void user_kill_client(const struct test_job *job);
/* As SIGSTOP for every client on @node, and SIGCONT after @span_ns. */
void user_pause_clients(const struct test_node *node, u64 span_ns);
/* Both run the world until the agents have answered. The first asks each agent that is running. */
void user_update_results(void);
unsigned int user_count_unended(struct test_node *node);

/* check.c */

/* Mends every fault, runs until no job is left, and checks what must hold after any run. */
void world_finish(void);

/* No process may be started on such a node. */
static inline bool node_is_asleep(const struct test_node *node)
{
	return world.now_ns < node->wakes_ns;
}

static inline const struct execution *last_execution(const struct test_job *job)
{
	return job->execution_count ? &job->executions[job->execution_count - 1] : NULL;
}

#endif
