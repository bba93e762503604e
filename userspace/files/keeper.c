// SPDX-License-Identifier: GPL-2.0-or-later
#include "files/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files/namespace.h"
#include "files/protocol.h"

/* Every machine has it, and nothing in it is needed once the device is open. */
#define MOUNT_POINT "/dev"
#define MOUNT_FLAGS (MS_NOSUID | MS_NODEV)
#define IDLE_MS 5000
/* For the relay to say why a request has failed. */
#define REASON_MS 1000

struct keeper {
	const Wire__FilesSetup *setup;
	int relay, supervisor, user_namespace;
};

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, timeout_ms) > 0;
}

static _Noreturn void fail(const struct keeper *keeper, const char *why)
{
	packet_send(keeper->supervisor, why, NULL, 0);
	_exit(EXIT_FAILURE);
}

static _Noreturn void fail_as_relay_says(const struct keeper *keeper)
{
	char why[TEXT_SIZE];

	packet_receive(keeper->relay, why, NULL);
	fail(keeper, why);
}

/* Only sshfs keeps the device open, so that its death ends every request. */
static int mount_fuse(struct keeper *keeper, struct error *error)
{
	int err = namespace_unshare(error), device;
	char options[128];

	if (err)
		return err;
	keeper->user_namespace = open("/proc/self/ns/user", O_RDONLY);
	device = open("/dev/fuse", O_RDWR);
	if (device < 0)
		return error_set(error, errno, "cannot open /dev/fuse: %m");
	format_into(options, "fd=%d,rootmode=40000,user_id=%u,group_id=%u", device, getuid(),
		    getgid());
	if (mount("loadshare", MOUNT_POINT, "fuse.sshfs", MOUNT_FLAGS, options))
		return error_set(error, errno, "cannot mount a FUSE file system: %m");
	packet_send(keeper->relay, "", &device, 1);
	close(device);
	return 0;
}

/* A remount drops the cached names that are not in use, and with them their attributes and data. */
static void serve_request(const struct keeper *keeper, bool attaches)
{
	const Wire__Bring *bring = keeper->setup->bring;
	int fds[KEEPER_FDS_MAX] = { keeper->user_namespace }, count = 1;
	struct error error;
	struct statx file;
	char path[32];
	int failed = mount(NULL, MOUNT_POINT, NULL, MS_REMOUNT | MOUNT_FLAGS, NULL);

	for (size_t i = 0; !failed && i < bring->n_directories; i++) {
		if (bring->directories[i]->is_shared)
			continue;
		format_into(path, MOUNT_POINT "/%zu", i);
		failed = statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &file);
		if (!failed && attaches)
			failed = (fds[count++] = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE)) < 0;
	}
	if (failed) {
		error_set(&error, errno, "%m");
		if (is_readable(keeper->relay, REASON_MS))
			fail_as_relay_says(keeper);
		fail(keeper, error.text);
	}
	packet_send(keeper->supervisor, "", fds, attaches ? count : 0);
	while (--count)
		close(fds[count]);
}

/* False at the timeout. */
static bool await(const struct keeper *keeper, int fd, int timeout_ms)
{
	struct pollfd fds[] = { { fd, POLLIN }, { keeper->relay, POLLIN } };

	if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), timeout_ms)) <= 0)
		return false;
	if (fds[1].revents)
		fail_as_relay_says(keeper);
	return true;
}

/* Returns whether the supervisor released the mount, and did not just vanish. */
static bool serve_job(const struct keeper *keeper)
{
	struct keeper_request request;
	int timeout_ms = -1;
	char job[32];

	while (await(keeper, keeper->supervisor, timeout_ms)) {
		if (recv(keeper->supervisor, &request, sizeof(request), 0) != sizeof(request))
			return false;
		if (request.what == KEEPER_RELEASE)
			return true;
		timeout_ms = request.what == KEEPER_HURRY ? request.deadline_ms : -1;
		format_into(job, "%llu", request.job);
		if (request.what == KEEPER_ATTACH)
			packet_send(keeper->relay, job, NULL, 0);
		if (request.what != KEEPER_HURRY)
			serve_request(keeper, request.what == KEEPER_ATTACH);
	}
	fail(keeper, "their server does not answer");
}

static bool take_slot(int listener, u64 kind)
{
	struct sockaddr_un address;

	for (unsigned int slot = 0; slot < KEEPER_SLOTS; slot++)
		if (!bind(listener, (struct sockaddr *)&address,
			  keeper_address(&address, kind, slot)))
			return !listen(listener, 0);
	return false;
}

static bool await_next_job(struct keeper *keeper)
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	close(keeper->supervisor);
	keeper->supervisor = -1;
	if (take_slot(listener, keeper->setup->kind) && await(keeper, listener, IDLE_MS))
		keeper->supervisor = accept(listener, NULL, NULL);
	close(listener);
	return peer_is_own_user(keeper->supervisor);
}

void keeper_run(const Wire__FilesSetup *setup, int relay, int supervisor)
{
	struct keeper keeper = { .setup = setup, .relay = relay, .supervisor = supervisor };
	struct error error;

	if (mount_fuse(&keeper, &error))
		fail(&keeper, error.text);
	while (serve_job(&keeper) && setup->kind && await_next_job(&keeper))
		;
	_exit(EXIT_SUCCESS);
}
