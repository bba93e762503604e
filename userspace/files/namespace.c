// SPDX-License-Identifier: GPL-2.0-or-later
#include "files/namespace.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

int namespace_unshare_mounts(struct error *error)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		return error_set(error, errno, "cannot make a mount namespace: %m");
	return 0;
}

static bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool is_written = fd >= 0 && write(fd, text, strlen(text)) > 0;

	if (fd >= 0)
		close(fd);
	return is_written;
}

int namespace_unshare(struct error *error)
{
	char uids[32], gids[32];

	format_into(uids, "%u %u 1", getuid(), getuid());
	format_into(gids, "%u %u 1", getgid(), getgid());
	if (getuid() &&
	    (unshare(CLONE_NEWUSER) || !write_file("/proc/self/setgroups", "deny") ||
	     !write_file("/proc/self/uid_map", uids) || !write_file("/proc/self/gid_map", gids)))
		return error_set(
			error, errno,
			"cannot make a user namespace: %m; the machine must allow them to users");
	return namespace_unshare_mounts(error);
}

int mount_attach(int tree, int directory, const char *path)
{
	return move_mount(tree, "", directory, path,
			  MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS);
}

int mount_empty(const char *path)
{
	int context = fsopen("tmpfs", FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -1;
	if (!fsconfig(context, FSCONFIG_SET_STRING, "mode", "0555", 0) &&
	    !fsconfig(context, FSCONFIG_SET_STRING, "size", "1m", 0) &&
	    !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
	close(context);
	if (root < 0 || !mount_attach(root, AT_FDCWD, path))
		return root;
	close(root);
	return -1;
}
