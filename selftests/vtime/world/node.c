// SPDX-License-Identifier: GPL-2.0-or-later
/* The nodes: their configuration, their faults, and in place of node/procfs.c their load. */
#include "base/program.h"
#include "kernel.h"
#include "node/calibration.h"
#include "node/idle_tasks.h"
#include "node/procfs.h"

#define NODE_MEMORY_KIB (8L << 20)

static void write_config(const struct test_node *node)
{
	FILE *file = must(fopen(node->config, "we"));

	fprintf(file, "[node]\nname = %s\nsocket = %s\nstate_dir = %s\ncpus = %d\nmemory = %ldK\n",
		node->name, node->socket, node->state_dir, NODE_CPUS, NODE_MEMORY_KIB);
	fprintf(file, "role = %s\n", node->is_workstation ? "workstation" : "server");
	fprintf(file, "[jobs]\ngpus = 0 1\n[load]\nsource = proc\nmodule = no\nwindow_ms = 250\n");
	fprintf(file, "[cluster]\nlease_s = %u\nlisten = %s:7401\npeers =", world.lease_s,
		node->host);
	for (const struct test_node *peer = world.nodes; peer < world.nodes + NODES; peer++)
		if (peer != node)
			fprintf(file, " %s:7401", peer->host);
	fputc('\n', file);
	expect(!fclose(file));
}

void world_start(void)
{
	for (unsigned int i = 0; i < NODES; i++) {
		struct test_node *node = &world.nodes[i];

		format_into(node->name, "n%u", i + 1);
		format_into(node->host, "127.0.0.%u", i + 1);
		format_into(node->config, "n%u.conf", i + 1);
		format_into(node->socket, "n%u.sock", i + 1);
		format_into(node->state_dir, "n%u.state", i + 1);
	}
	for (struct test_node *node = world.nodes; node < world.nodes + NODES; node++) {
		write_config(node);
		node_start_agent(node);
	}
	/* Until then, an agent gives the jobs of an earlier agent the benefit of the doubt. */
	run_for(SECONDS(6) + MS(500));
}

static void forget_agent(struct test_node *node)
{
	proc_kill(node->agent);
	node->agent = NULL;
}

void node_start_agent(struct test_node *node)
{
	if (node->agent)
		return;
	trace("the agent of %s starts", node->name);
	node->agent = proc_new(PROC_AGENT, node, "agent", NULL);
	proc_call(node->agent, fake_agent_init, NULL);
}

void node_stop_agent(struct test_node *node)
{
	if (!node->agent)
		return;
	trace("FAULT: the agent of %s is stopped", node->name);
	proc_call(node->agent, fake_agent_exit, NULL);
	if (node->agent)
		forget_agent(node);
}

void node_kill_agent(struct test_node *node)
{
	if (!node->agent)
		return;
	trace("FAULT: the agent of %s is killed", node->name);
	forget_agent(node);
}

void node_pause_agent(struct test_node *node, u64 span_ns)
{
	if (!node->agent)
		return;
	trace("FAULT: the agent of %s is paused for %llu ms", node->name, span_ns / NSEC_PER_MSEC);
	proc_pause_all(node, PROC_AGENT, span_ns);
}

unsigned int node_count_supervisors(const struct test_node *node)
{
	unsigned int count = 0;

	for (const struct proc *proc = procs; proc; proc = proc->next)
		count += proc->node == node && proc->kind == PROC_SUPERVISOR && !proc->has_ended;
	return count;
}

void node_sleep(struct test_node *node, u64 span_ns)
{
	trace("FAULT: %s sleeps for %llu ms", node->name, span_ns / NSEC_PER_MSEC);
	expect(!node_count_supervisors(node) && !node_is_asleep(node));
	proc_pause_all(node, PROC_AGENT, span_ns);
	proc_pause_all(node, PROC_CLIENT, span_ns);
	loop_postpone(node, span_ns);
	node->slept_ns += span_ns;
	node->wakes_ns = world.now_ns + span_ns;
}

static void kill_all(const struct test_node *node, enum proc_kind kind)
{
	for (struct proc *proc = procs; proc; proc = proc->next)
		if (proc->node == node && proc->kind == kind)
			proc_kill(proc);
}

void node_kill_supervisors(struct test_node *node)
{
	trace("FAULT: the supervisors on %s are killed", node->name);
	kill_all(node, PROC_SUPERVISOR);
}

void node_stop_supervisors(struct test_node *node)
{
	trace("FAULT: the supervisors on %s are stopped", node->name);
	for (struct proc *proc = procs; proc; proc = proc->next)
		if (proc->node == node && proc->kind == PROC_SUPERVISOR && !proc->has_ended &&
		    ((struct supervised *)proc->context)->execution)
			proc->paused_until_ns = NEVER;
}

void node_cut_power(struct test_node *node)
{
	trace("FAULT: %s loses power", node->name);
	if (node->agent)
		forget_agent(node);
	kill_all(node, PROC_SUPERVISOR);
	kill_all(node, PROC_CLIENT);
	disk_cut_power(node);
	node->booted_ns = world.now_ns;
	node->slept_ns = node->wakes_ns = 0;
}

/* Each command keeps one CPU busy, and nothing else runs. */

long procfs_runnable(void)
{
	return commands_running(current->node);
}

double procfs_loadavg(void)
{
	return commands_running(current->node);
}

long procfs_available_kib(void)
{
	return NODE_MEMORY_KIB;
}

bool procfs_cpu_time(struct counters *counters)
{
	counters->idle_time = counters->all_time = world.now_ns / MS(10);
	return true;
}

bool procfs_events(struct counters *counters)
{
	return true;
}

struct traffic procfs_traffic(void)
{
	return (struct traffic){};
}

long long procfs_stalled_us(const char *resource)
{
	return 0;
}

long long procfs_kswapd_pages(void)
{
	return 0;
}

void idle_tasks_update(struct idle_tasks *idle, u32 runnable)
{
}

/* All nodes are equally fast. */
void calibration_init(struct calibration *calibration, struct event_base *loop, u32 cpus,
		      const char *cgroup)
{
	calibration->speed = 100000;
}
