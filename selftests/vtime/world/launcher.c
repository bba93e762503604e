// SPDX-License-Identifier: GPL-2.0-or-later
/* In place of the launcher and its client. Each supervisor is the real code, as a struct proc. */
#include <sys/socket.h>
#include <unistd.h>

#include "agent/common/launcher_client.h"
#include "base/program.h"
#include "kernel.h"

struct launched {
	/* First, since command.c finds it through the process's context. */
	struct supervised supervised;
	int agent_fd;
	struct spool_files spool;
	struct node_info info;
	struct watch forked;
};

static void become_supervisor(void *context)
{
	struct launched *launched = context;

	supervisor_run(launched->agent_fd, &launched->spool, &launched->info, "");
}

static void supervisor_ended(void *context)
{
	command_orphan(context);
}

int launcher_spawn(int launcher, const struct launch *launch, const struct spool_files *spool)
{
	struct launched *launched = allocate(struct launched);
	struct test_node *node = current->node;
	struct proc *proc;
	char name[32];
	int ends[2];

	expect(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	format_into(name, "sup %04llx.%u", launch->job & 0xffff, launch->attempt);
	proc = proc_new(PROC_SUPERVISOR, node, name, launched);
	proc->on_end = supervisor_ended;
	*launched = (struct launched){
		.supervised = { .job_id = launch->job, .attempt = launch->attempt },
		.agent_fd = proc_own(proc, ends[1]),
		.spool.count = spool->count,
		.info = { .node = node->name, .socket = node->socket },
	};
	/* A duplicate shares the lock on the outcome's file, as a passed descriptor does. */
	for (size_t i = 0; i < spool->count; i++)
		launched->spool.fds[i] = proc_own(proc, dup(spool->fds[i]));
	watch_timer(&launched->forked, loop_of(proc), become_supervisor, launched);
	watch_after(&launched->forked, random_delay(world.fork));
	proc_own(current, ends[0]);
	trace("launches %s", proc->name);
	proc_did_effect();
	return ends[0];
}

void launcher_kill(int launcher, const struct launch *launch)
{
	for (struct proc *proc = procs; proc && world.has_cgroups; proc = proc->next) {
		const struct supervised *supervised = proc->context;

		if (proc->kind != PROC_SUPERVISOR || proc->node != current->node ||
		    proc->has_ended || supervised->job_id != launch->job ||
		    supervised->attempt != launch->attempt)
			continue;
		trace("kills the cgroup of %s", proc->name);
		proc_kill(proc);
	}
}
