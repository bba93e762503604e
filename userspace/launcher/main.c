// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The launcher is the one process that stays root, and this folder is all of its own code. It takes
 * a user's name and a socket, and forks a supervisor that becomes that user, if the rules in the
 * agent's first message and PAM allow it. It trusts the agent no further, and never sees a command.
 *
 * It is a program of its own, since forking and ending a copy of the agent, with its thirty
 * libraries, takes longer than all the rest of a job's start.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/program.h"
#include "base/traits.h"
#include "launcher/permit.h"
#include "launcher/protocol.h"
#include "supervisor/bring.h"
#include "supervisor/supervisor.h"

#define SWEEP_MS 2000
#define GUEST_OOM_SCORE 1000

/* Returns how many descriptors came. */
static size_t receive_request(struct launcher_request *request, int fds[REQUEST_FDS_MAX])
{
	struct launch *launch = &request->launch;
	struct cmsghdr *control;
	size_t size;

	request_init(request, REQUEST_FDS_MAX);
	if (TEMP_FAILURE_RETRY(recvmsg(FIRST_FD, &request->header, 0)) != sizeof(*launch))
		_exit(EXIT_SUCCESS);
	launch->user[sizeof(launch->user) - 1] = launch->group[sizeof(launch->group) - 1] = '\0';
	launch->guest = *(u8 *)&launch->guest;
	launch->joins = *(u8 *)&launch->joins;
	launch->serves_files = *(u8 *)&launch->serves_files;

	control = CMSG_FIRSTHDR(&request->header);
	if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
		return 0;
	size = control->cmsg_len - CMSG_LEN(0);
	memcpy(fds, CMSG_DATA(control), size);
	return size / sizeof(int);
}

static void decline(int agent, int err, struct error *error)
{
	Wire__Notice *notice = NOTICE(DECLINED, .text = error->text,
				      .temporary = err == -EAGAIN || err == -ENOMEM);
	ProtobufCBinaryData bytes = wire_pack(&(Wire__Local)WIRE(local, .notice = notice).base);

	send(agent, must(bytes.data), bytes.len, MSG_NOSIGNAL | MSG_DONTWAIT);
	free(bytes.data);
}

/* Keeps only @fds, which must ascend, and drops the parent's terminal, log and locks. */
static void isolate(const int *fds, size_t count)
{
	int next = FIRST_FD, null;

	for (size_t i = 0; i < count; i++, next++)
		if (dup2(fds[i], next) < 0 || fcntl(next, F_SETFD, FD_CLOEXEC))
			_exit(EXIT_FAILURE);
	closefrom(next);
	null = open("/dev/null", O_RDWR);
	/* A service manager's child has a session of its own already. */
	if (null < 0 || dup2(null, 0) < 0 || dup2(null, 1) < 0 || dup2(null, 2) < 0 ||
	    close(null) || (setsid() < 0 && getsid(0) != getpid()))
		_exit(EXIT_FAILURE);
}

/* An administrator may shield the agent from the OOM killer, or raise it. Jobs get neither. */
static void reset_priorities(void)
{
	set_oom_score_adj(0);
	set_io_priority(0);
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){});
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
}

static void become_supervisor(const int *fds, size_t count, const struct launch *launch,
			      const struct permits *permits, const struct node_info *info,
			      const char *cgroup)
{
	struct spool_files spool = { .count = count - 1 };
	const struct permit *permit;
	struct error error;
	int err;

	prctl(PR_SET_NAME, "ls-supervisor");
	/* The permit may take long, and this copy would hide the launcher's death meanwhile. */
	close(FIRST_FD);
	err = permit_get(permits, launch->user, &permit, &error);
	isolate(fds, count);
	for (size_t i = 0; i < spool.count; i++)
		spool.fds[i] = FIRST_FD + 1 + (int)i;
	if (launch->guest)
		set_oom_score_adj(GUEST_OOM_SCORE);
	err = err ?: account_become(&permit->account, &permit->groups, launch->group, &error);
	if (err) {
		decline(FIRST_FD, err, &error);
		_exit(EXIT_FAILURE);
	}
	/* Our memory is a copy of the launcher's, so the user must not be able to read it. */
	prctl(PR_SET_DUMPABLE, 0);
	if (launch->serves_files) {
		files_spawn(FIRST_FD);
		_exit(EXIT_SUCCESS);
	}
	supervisor_run(FIRST_FD, &spool, info, cgroup);
}

/* Moving a process into a cgroup afterwards can stall for milliseconds. */
static pid_t fork_into(int cgroup)
{
	struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
					.exit_signal = SIGCHLD,
					.cgroup = cgroup };
	pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
	int joined[2];

	/* Linux before 5.7 cannot do it, and some containers do not let it. */
	if (pid >= 0 || (errno != E2BIG && errno != ENOSYS))
		return pid;
	if (pipe(joined))
		return -1;
	pid = fork();
	if (pid == 0 && write(openat(cgroup, "cgroup.procs", O_WRONLY), "0", 1) != 1)
		_exit(EXIT_FAILURE);
	close(joined[1]);
	/* Until the child has joined the cgroup and closed its end, a sweep would remove it. */
	if (pid > 0 && read(joined[0], &(char){ 0 }, 1) < 0)
		pid = -1;
	close(joined[0]);
	return pid;
}

static void spawn(const int *fds, size_t count, const struct launch *launch,
		  const struct permits *permits, const struct node_info *info)
{
	char path[PATH_MAX] = "";
	int cgroup = info->use_cgroups ? cgroup_create(info->node, launch, path) : -1, err = 0;
	struct error error;
	pid_t pid;

	if (cgroup >= 0 && launch->denied_cards)
		err = devices_deny(info->devices, cgroup, launch->denied_cards, &error);
	if (!err) {
		pid = !info->use_cgroups ? fork() : cgroup < 0 ? -1 : fork_into(cgroup);
		if (pid == 0)
			become_supervisor(fds, count, launch, permits, info, path);
		if (pid < 0)
			err = error_set(&error, errno, "cannot start its supervisor%s%s: %m",
					*path ? " in " : "", path);
	}
	if (err)
		decline(fds[0], err, &error);
	if (cgroup >= 0)
		close(cgroup);
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
}

static _Noreturn void serve(struct permits *permits, const struct node_info *info)
{
	bool any_cgroups = info->use_cgroups;
	u64 swept_ns = 0;

	for (;;) {
		struct launcher_request request;
		int fds[REQUEST_FDS_MAX];
		size_t count;

		if (any_cgroups && clock_ns() - swept_ns >= SWEEP_MS * NSEC_PER_MSEC) {
			any_cgroups = cgroups_sweep(info->node);
			swept_ns = clock_ns();
		}
		if (poll(&(struct pollfd){ FIRST_FD, POLLIN }, 1, any_cgroups ? SWEEP_MS : -1) <= 0)
			continue;
		count = receive_request(&request, fds);
		permits_update(permits);
		if (count)
			spawn(fds, count, &request.launch, permits, info);
		else if (info->use_cgroups)
			cgroup_kill(info->node, &request.launch);
		if (!any_cgroups)
			swept_ns = clock_ns();
		any_cgroups = info->use_cgroups;
	}
}

static const struct launcher_setup *receive_setup(void)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(FIRST_FD, NULL, 0, MSG_PEEK | MSG_TRUNC));
	struct launcher_setup *setup;

	if (size <= (ssize_t)sizeof(*setup)) {
		say("no agent is on descriptor %d; loadshared starts this program", FIRST_FD);
		exit(EXIT_FAILURE);
	}
	setup = must(calloc(1, size + 1));
	if (recv(FIRST_FD, setup, size, 0) != size)
		exit(EXIT_FAILURE);
	if (setup->protocol != LAUNCHER_PROTOCOL) {
		say("the agent is of another release; install both from one");
		exit(EXIT_FAILURE);
	}
	return setup;
}

int main(void)
{
	const struct launcher_setup *setup = receive_setup();
	struct access_rules rules = { .allow_root = setup->allow_root,
				      .min_uid = setup->min_uid,
				      .allow_groups = setup->allow_groups };
	struct launcher_ready ready = {};
	struct node_info info = { .node = setup->node,
				  .socket = setup->socket,
				  .devices = &ready.devices };
	struct permits permits;

	keep_freed_memory();
	prctl(PR_SET_NAME, "ls-launcher");
	isolate(&(int){ FIRST_FD }, 1);
	if (permits_init(&permits, &rules))
		return EXIT_FAILURE;
	reset_priorities();
	/* The kernel then reaps our children. */
	signal(SIGCHLD, SIG_IGN);
	if (setup->wants_devices)
		devices_find(&ready.devices, setup->agent_uid, setup->agent_gid);
	if (ready.devices.cards.count)
		devices_check(&ready.devices);
	info.use_cgroups = ready.has_cgroups =
		setup->wants_cgroups && !cgroups_prepare(setup->guest_memory, &ready.why_not);
	send(FIRST_FD, &ready, sizeof(ready), MSG_NOSIGNAL);
	serve(&permits, &info);
}
