// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/bring.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/hash.h"
#include "base/program.h"
#include "files/namespace.h"
#include "files/protocol.h"
#include "supervisor/directory.h"

#define LOST "it lost the files that it brought: "
/* For the keeper to say why a request has failed. */
#define REASON_MS 1000
/* Above the grace of a job that is killed, and below the time that its agent allows it. */
#define ENDING_MS 7000

extern const char files_image[], files_image_end[];

void files_spawn(int fd)
{
	embedded_spawn(&(struct embedded){ .name = "ls-files",
					   .image = files_image,
					   .image_end = files_image_end,
					   .environment = environ,
					   .fds = { fd },
					   .fd_count = 1 });
}

/* Whether @path is within one of the directories that will be mounted, other than @except. */
static bool is_covered(const Wire__Bring *list, const char *path,
		       const Wire__BroughtDirectory *except)
{
	for (size_t i = 0; i < list->n_directories; i++)
		if (list->directories[i] != except && !list->directories[i]->is_shared &&
		    path_is_within(path, list->directories[i]->path))
			return true;
	return false;
}

/* Marks as shared what need not be mounted. Returns a bit for each of the others. */
static u32 choose_directories(Wire__Bring *list)
{
	u32 chosen = 0;

	for (size_t i = 0; i < list->n_directories; i++)
		list->directories[i]->is_shared |= directory_is_here(list->directories[i]);
	for (size_t i = list->n_directories; i--;) {
		Wire__BroughtDirectory *directory = list->directories[i];

		directory->is_shared |= is_covered(list, directory->path, directory);
		chosen |= directory->is_shared ? 0 : BIT(i);
	}
	return chosen;
}

/* A mount stays in its first job's cgroup, so only jobs that have no limits there can share one. */
static u64 kind_of(const Wire__Start *start, const struct node_info *info, u64 directories,
		   u32 chosen)
{
	const Wire__Resources *resources = start->grant->resources;
	u64 kind = hash_mix(directories + ((u64)getgid() << 32 | chosen << 1 | !!resources->guest));

	if (start->record->detached || !resources_is_empty(resources_from_wire(resources)))
		return 0;
	return hash_text(start->record->origin, hash_text(info->socket, kind));
}

/* Returns how many descriptors came, or -EIO. */
static int ask(int keeper, struct keeper_request request, int fds[KEEPER_FDS_MAX],
	       struct error *error)
{
	size_t count;

	send(keeper, &request, sizeof(request), MSG_NOSIGNAL);
	count = packet_receive(keeper, error->text, fds);
	return *error->text ? -EIO : (int)count;
}

static int connect_to_idle_keeper(u64 kind, unsigned int *slot)
{
	struct sockaddr_un address;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	while (*slot < KEEPER_SLOTS)
		if (!connect(fd, (struct sockaddr *)&address,
			     keeper_address(&address, kind, (*slot)++))) {
			if (peer_is_own_user(fd) && !fcntl(fd, F_SETFL, 0))
				return fd;
			break;
		}
	close(fd);
	return -1;
}

static int start_keeper(Wire__FilesSetup *setup)
{
	ProtobufCBinaryData packed =
		wire_pack(&(Wire__Local)WIRE(local, .files_setup = setup).base);
	int pair[2] = { -1 };

	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)) {
		send(pair[0], must(packed.data), packed.len, MSG_NOSIGNAL);
		files_spawn(pair[1]);
		close(pair[1]);
	}
	free(packed.data);
	return pair[0];
}

/* Another supervisor may reach an idle keeper first, or the keeper may just be exiting. */
static int attach(struct bring *bring, Wire__FilesSetup *setup, int fds[KEEPER_FDS_MAX],
		  struct error *error)
{
	struct keeper_request request = { KEEPER_ATTACH, setup->header->job };
	unsigned int slot = setup->kind ? 0 : KEEPER_SLOTS;
	int count;

	while (slot < KEEPER_SLOTS) {
		bring->keeper = connect_to_idle_keeper(setup->kind, &slot);
		if (bring->keeper < 0)
			continue;
		count = ask(bring->keeper, request, fds, error);
		if (count > 0)
			return count;
		close(bring->keeper);
	}
	bring->keeper = start_keeper(setup);
	return ask(bring->keeper, request, fds, error);
}

/* An alias within a brought directory is a link there already. */
static bool needs_alias(const Wire__Bring *list, const Wire__BroughtDirectory *directory)
{
	return *directory->alias && is_covered(list, directory->path, NULL) &&
	       !is_covered(list, directory->alias, NULL);
}

static int make_mount_points(struct bring *bring, const Wire__Bring *list, struct error *error)
{
	int err = 0;

	for (size_t i = 0; !err && i < list->n_directories; i++) {
		const Wire__BroughtDirectory *directory = list->directories[i];

		if (!directory->is_shared)
			err = mount_points_make(&bring->points, directory->path, error);
		if (!err && needs_alias(list, directory))
			err = mount_points_make(&bring->points, directory->alias, error);
	}
	return err;
}

static int mount_alias(const Wire__BroughtDirectory *directory, struct error *error)
{
	int tree = open_tree(AT_FDCWD, directory->path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC), err;

	if (tree < 0)
		return error_set(error, errno, "cannot mount %s: %m", directory->alias);
	err = mount_at_any_path(tree, directory->alias, error);
	close(tree);
	return err;
}

/* @fds has the user namespace, and then the mounts. */
static int mount_all(struct bring *bring, const Wire__Bring *list, const int *fds,
		     struct error *error)
{
	int err;

	/* Only a fatal signal ends the wait for a hung mount of this node's. */
	alarm(MOUNT_TIMEOUT_S);
	err = make_mount_points(bring, list, error);
	if (!err && getuid() && setns(fds[0], CLONE_NEWUSER))
		err = error_set(error, errno, "cannot enter a user namespace: %m");
	err = err ?: namespace_unshare_mounts(error);
	for (size_t i = 0; !err && i < list->n_directories; i++)
		if (!list->directories[i]->is_shared)
			err = mount_at_any_path(*++fds, list->directories[i]->path, error);
	for (size_t i = 0; !err && i < list->n_directories; i++)
		if (needs_alias(list, list->directories[i]))
			err = mount_alias(list->directories[i], error);
	alarm(0);
	return err;
}

static void close_keeper(struct bring *bring)
{
	watch_stop(&bring->keeper_spoke);
	close(bring->keeper);
	close(bring->root);
	bring->is_in_use = false;
}

static void keeper_spoke(void *context)
{
	struct bring *bring = context;
	struct error why;

	packet_receive(bring->keeper, why.text, NULL);
	error_prefix(&why, 0, LOST);
	close_keeper(bring);
	bring->lost(bring->context, why.text);
}

int bring_enter(struct bring *bring, const Wire__Start *start, const struct node_info *info,
		struct error *error)
{
	const Wire__Record *record = start->record;
	Wire__Bring *list = start->bring_timeout_ms && record->spec ?
				    record->spec->constraints->bring :
				    NULL;
	u32 chosen = list && bring_is_valid(list) ? choose_directories(list) : 0;
	Wire__FilesMsg header = WIRE(files_msg, .node = record->origin, .job = record->job);
	Wire__FilesSetup setup = WIRE(files_setup, .header = &header, .bring = list,
				      .socket = (char *)info->socket,
				      .timeout_ms = start->bring_timeout_ms,
				      .direct_ports = start->grant->direct_ports);
	int fds[KEEPER_FDS_MAX], count, err;

	if (!chosen)
		return 0;
	header.id = random_u64();
	setup.kind = kind_of(start, info, bring_hash(list), chosen);
	count = attach(bring, &setup, fds, error);
	if (count >= 0 && count != 1 + __builtin_popcount(chosen))
		count = error_set(error, EMFILE, "%m");
	err = count < 0 ? count : mount_all(bring, list, fds, error);
	if (err)
		return error_prefix(error, err, "cannot bring its files from %s: ", record->origin);
	bring->is_mounted = bring->is_in_use = true;
	bring->root = fds[1];
	bring->timeout_ms = (int)setup.timeout_ms;
	close(fds[0]);
	while (--count > 1)
		close(fds[count]);
	watch_fd(&bring->keeper_spoke, bring->loop, bring->keeper, EV_READ, keeper_spoke, bring);
	watch_start(&bring->keeper_spoke);
	return 0;
}

int bring_refresh(struct bring *bring, struct error *error)
{
	int err = bring->is_in_use ? ask(bring->keeper, (struct keeper_request){ KEEPER_REFRESH },
					 NULL, error) :
				     0;

	if (!err)
		return 0;
	close_keeper(bring);
	return error_prefix(error, err, LOST);
}

static void set_deadline(const struct bring *bring, int deadline_ms)
{
	struct keeper_request request = { KEEPER_HURRY, .deadline_ms = deadline_ms };

	if (bring->is_in_use && !bring->is_ending)
		send(bring->keeper, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void bring_hurry(struct bring *bring)
{
	set_deadline(bring, ENDING_MS);
	bring->is_ending = true;
}

/*
 * Every write has waited for the server, but a job may ignore a failure. An answer now shows that
 * the mount was never lost.
 */
int bring_sync(struct bring *bring, struct error *error)
{
	struct statfs filesystem;

	/* Later than the relay would give up, and than a pilot job waits for its next command. */
	set_deadline(bring, 3 * bring->timeout_ms);
	if (!bring->is_in_use || !fstatfs(bring->root, &filesystem))
		return 0;
	error_set(error, errno, "%m");
	if (poll(&(struct pollfd){ bring->keeper, POLLIN }, 1, REASON_MS) > 0)
		packet_receive(bring->keeper, error->text, NULL);
	close_keeper(bring);
	return error_prefix(error, -EIO, LOST);
}

void bring_release(struct bring *bring)
{
	struct keeper_request request = { KEEPER_RELEASE };

	if (!bring->is_in_use)
		return;
	/*
	 * The agent may kill the cgroup of a job that it ends, and so the mount. The names on the
	 * way to a current directory would stay cached.
	 */
	if (!bring->is_ending && !chdir("/"))
		send(bring->keeper, &request, sizeof(request), MSG_NOSIGNAL);
	close_keeper(bring);
}
