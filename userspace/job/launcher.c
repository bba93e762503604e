// SPDX-License-Identifier: GPL-2.0-or-later
#include "job/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/program.h"

/* Where each child keeps the one socket that it inherits. */
#define OWN_SOCKET 3

struct request {
	char user[USER_NAME_SIZE];
	struct iovec vector;
	struct msghdr header;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void request_init(struct request *request)
{
	memset(request, 0, sizeof(*request));
	request->vector = (struct iovec){ request->user, sizeof(request->user) - 1 };
	request->header = (struct msghdr){
		.msg_iov = &request->vector,
		.msg_iovlen = 1,
		.msg_control = request->control,
		/* Exactly, or there would be room for a second descriptor. */
		.msg_controllen = CMSG_LEN(sizeof(int)),
	};
}

static int request_socket(struct request *request)
{
	struct cmsghdr *control = CMSG_FIRSTHDR(&request->header);
	int fd = -1;

	if (control && control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS &&
	    control->cmsg_len == CMSG_LEN(sizeof(fd)))
		memcpy(&fd, CMSG_DATA(control), sizeof(fd));
	return fd;
}

/* Leaves a child with @socket, and nothing else of its parent's: no terminal, log or lock. */
static void isolate(int socket, const char *name)
{
	int null;

	if (dup2(socket, OWN_SOCKET) < 0 || fcntl(OWN_SOCKET, F_SETFD, FD_CLOEXEC))
		_exit(EXIT_FAILURE);
	closefrom(OWN_SOCKET + 1);
	null = open("/dev/null", O_RDWR);
	if (null < 0 || dup2(null, 0) < 0 || dup2(null, 1) < 0 || dup2(null, 2) < 0 ||
	    close(null) || setsid() < 0)
		_exit(EXIT_FAILURE);
	prctl(PR_SET_NAME, name);
}

/* An administrator may shield the agent from the OOM killer, or raise it. Jobs get neither. */
static void shed_favours(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (score) {
		fputs("0", score);
		fclose(score);
	}
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){});
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
}

static void become_supervisor(int socket, const char *user, const struct access_rules *rules,
			      const struct job_site *site)
{
	struct error error;

	isolate(socket, "ls-supervisor");
	if (account_become(user, rules, &error))
		supervisor_decline(OWN_SOCKET, error.text);
	/* Its memory has held the shadow file, and is not for the user to read. */
	prctl(PR_SET_DUMPABLE, 0);
	supervisor_run(OWN_SOCKET, site);
}

static _Noreturn void serve(const struct access_rules *rules, const struct job_site *site)
{
	/* Supervisors reap themselves. */
	signal(SIGCHLD, SIG_IGN);
	/* Loads the name service's libraries once, rather than in every child. */
	getpwuid(0);
	for (;;) {
		struct request request;
		int socket;

		request_init(&request);
		if (TEMP_FAILURE_RETRY(recvmsg(OWN_SOCKET, &request.header, 0)) <= 0)
			_exit(EXIT_SUCCESS);
		socket = request_socket(&request);
		if (socket < 0)
			continue;
		/* If this fails, the agent sees the socket close. */
		if (fork() == 0)
			become_supervisor(socket, request.user, rules, site);
		close(socket);
	}
}

int launcher_start(const struct access_rules *rules, const struct job_site *site)
{
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	pid = fork();
	if (pid == 0) {
		isolate(pair[1], "ls-launcher");
		shed_favours();
		serve(rules, site);
	}
	pid = pid < 0 ? -errno : 0;
	close(pair[1]);
	if (pid)
		close(pair[0]);
	return pid ?: pair[0];
}

int launcher_spawn(int launcher, const char *user)
{
	struct request request;
	struct cmsghdr *control;
	int pair[2], err = 0;

	if (strlen(user) >= sizeof(request.user))
		return -ENAMETOOLONG;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	request_init(&request);
	copy_text(request.user, user);
	control = (struct cmsghdr *)request.control;
	*control = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &pair[1], sizeof(int));

	/* This may block, but only for as long as the launcher takes to fork. */
	if (TEMP_FAILURE_RETRY(sendmsg(launcher, &request.header, MSG_NOSIGNAL)) < 0) {
		err = -errno;
		close(pair[0]);
	}
	close(pair[1]);
	return err ?: pair[0];
}
