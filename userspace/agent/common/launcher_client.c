// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/launcher_client.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/program.h"
#include "launcher/protocol.h"

/* For room in the socket, which the launcher makes each time that it forks. */
#define SEND_TIMEOUT_S 1

static int execute(int image, int socket)
{
	char path[32], *arguments[] = { "ls-launcher", NULL };
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);

	format_into(path, "/proc/self/fd/%d", image);
	error = error ?: posix_spawn_file_actions_adddup2(&actions, socket, FIRST_FD);
	error = error ?: posix_spawn(&(pid_t){ 0 }, path, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -error;
}

int launcher_start(const void *image, size_t size)
{
	int pair[2], fd, err;

	/* The pair is made first, so that the image cannot get the descriptor number FIRST_FD. */
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	fd = embedded_open("ls-launcher", image, (const char *)image + size);
	err = fd < 0 ? -errno : execute(fd, pair[1]);
	close(fd);
	close(pair[1]);
	if (err)
		close(pair[0]);
	return err ?: pair[0];
}

int launcher_set_up(int launcher, const struct access_rules *rules, u64 guest_memory, uid_t uid,
		    gid_t gid, struct node_info *info)
{
	size_t groups_size = strlen(rules->allow_groups) + 1;
	size_t size = sizeof(struct launcher_setup) + groups_size;
	struct launcher_setup *setup = must(calloc(1, size));
	struct launcher_ready ready = {};
	int err = 0;

	*setup = (struct launcher_setup){ .protocol = LAUNCHER_PROTOCOL,
					  .wants_cgroups = info->use_cgroups,
					  .wants_devices = info->devices,
					  .agent_uid = uid,
					  .agent_gid = gid,
					  .allow_root = rules->allow_root,
					  .min_uid = rules->min_uid,
					  .guest_memory = guest_memory };
	copy_text(setup->node, info->node);
	copy_text(setup->socket, info->socket);
	memcpy(setup->allow_groups, rules->allow_groups, groups_size);
	errno = ECONNRESET;
	if (send(launcher, setup, size, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(launcher, &ready, sizeof(ready), 0)) != sizeof(ready))
		err = -errno;
	free(setup);
	if (err)
		return err;
	setsockopt(launcher, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = SEND_TIMEOUT_S },
		   sizeof(struct timeval));
	if (info->use_cgroups && !ready.has_cgroups)
		say("%s; jobs will have no cgroups", ready.why_not.text);
	info->use_cgroups = ready.has_cgroups;
	info->why_no_cgroups = ready.why_not;
	if (ready.devices.timed_out)
		say("a GPU's driver or nvidia-smi did not answer in time");
	if (info->devices)
		*info->devices = ready.devices;
	return 0;
}

/* This may block for as long as the launcher takes to fork. A stopped one blocks it only once. */
static int send_request(int launcher, const struct launch *launch, const int *fds, size_t count)
{
	struct launcher_request request;
	struct cmsghdr *control = (struct cmsghdr *)request.control;
	int err;

	request_init(&request, count);
	request.launch = *launch;
	*control = (struct cmsghdr){ .cmsg_len = request.header.msg_controllen,
				     .cmsg_level = SOL_SOCKET,
				     .cmsg_type = SCM_RIGHTS };
	if (count)
		memcpy(CMSG_DATA(control), fds, count * sizeof(*fds));
	err = TEMP_FAILURE_RETRY(sendmsg(launcher, &request.header, MSG_NOSIGNAL)) < 0 ? -errno : 0;
	if (err == -EAGAIN)
		fcntl(launcher, F_SETFL, O_NONBLOCK);
	return err;
}

int launcher_spawn(int launcher, const struct launch *launch, const struct spool_files *spool)
{
	int pair[2], fds[REQUEST_FDS_MAX], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	fds[0] = pair[1];
	memcpy(fds + 1, spool->fds, spool->count * sizeof(*fds));
	err = send_request(launcher, launch, fds, 1 + spool->count);
	close(pair[1]);
	if (err)
		close(pair[0]);
	return err ?: pair[0];
}

void launcher_kill(int launcher, const struct launch *launch)
{
	send_request(launcher, launch, NULL, 0);
}

/* No job has an empty user. */
void launcher_ping(int launcher)
{
	launcher_kill(launcher, &(struct launch){});
}

int launcher_unread_bytes(int launcher)
{
	int bytes = 0;

	ioctl(launcher, SIOCOUTQ, &bytes);
	if (!bytes)
		fcntl(launcher, F_SETFL, 0);
	return bytes;
}
