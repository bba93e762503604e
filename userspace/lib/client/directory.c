// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/directory.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/words.h"

#define SHARED_DIRS "jobs.shared_dirs"

static bool identify(const char *path, struct statx *file)
{
	return !statx(AT_FDCWD, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_INO, file);
}

static bool leads_to(const char *path, const struct statx *wanted)
{
	struct statx file;

	return identify(path, &file) && file.stx_ino == wanted->stx_ino &&
	       file.stx_dev_major == wanted->stx_dev_major &&
	       file.stx_dev_minor == wanted->stx_dev_minor;
}

static void set_identity(struct caller_directory *directory, const struct statx *file,
			 const char *logical)
{
	directory->inode = file->stx_ino;
	if (*logical != '/' || !strcmp(logical, directory->path) || !leads_to(logical, file))
		logical = "";
	copy_text(directory->logical_path, logical);
}

int caller_directory(struct caller_directory *directory, struct error *error)
{
	struct statx here;

	if (!getcwd(directory->path, sizeof(directory->path)) || !identify(".", &here))
		return error_set(error, errno,
				 "cannot find the current directory: %m; change to another");
	directory->on_network = network_mount_at(".", &directory->mount);
	set_identity(directory, &here, getenv("PWD") ?: "");
	return 0;
}

int caller_directory_at(struct caller_directory *directory, const char *path, struct error *error)
{
	char inside[PATH_MAX + 2], real[PATH_MAX];
	struct statx file;

	*directory = (struct caller_directory){};
	copy_text(directory->path, path);
	/* This path fails for a file that is no directory, and for one that cannot be entered. */
	format_into(inside, "%s/.", path);
	if (!identify(inside, &file) || !realpath(path, real))
		return error_set(error, errno, "cannot enter %s: %m", path);
	copy_text(directory->path, real);
	directory->on_network = network_mount_at(path, &directory->mount);
	set_identity(directory, &file, path);
	return 0;
}

/* From the table of mounts, since looking into a mount waits for its server. */
static bool is_under_remote_mount(const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char strings[2 * PATH_MAX];
	bool is_remote = false;
	struct mntent mount;

	if (!mounts)
		return false;
	/* A remote source is written as "host:/path" or "//host/path". */
	while (!is_remote && getmntent_r(mounts, &mount, strings, sizeof(strings)))
		is_remote = (strchr(mount.mnt_fsname, ':') || !strncmp(mount.mnt_fsname, "//", 2) ||
			     !strcmp(mount.mnt_type, "autofs")) &&
			    strcmp(mount.mnt_dir, "/") != 0 && path_is_under(path, mount.mnt_dir);
	endmntent(mounts);
	return is_remote;
}

static bool leads_to_remote_mount(const char *path)
{
	char target[PATH_MAX] = "";

	return is_under_remote_mount(path) ||
	       (readlink(path, target, sizeof(target) - 1) > 0 && is_under_remote_mount(target));
}

/* If @shared is @path or one of its ancestors, puts it in the place of that part of @path. */
static bool rebase(char path[PATH_MAX], const char *shared)
{
	char ancestor[PATH_MAX], rebased[PATH_MAX];
	struct statx top, here;

	if (leads_to_remote_mount(shared) || !identify(shared, &top) || !identify(path, &here))
		return false;
	copy_text(ancestor, path);
	for (char *end = strchr(ancestor, '\0'); end; end = strrchr(ancestor, '/')) {
		*end = '\0';
		format_into(rebased, "%s%s", shared, path + (end - ancestor));
		/* A bind mount leaves out the mounts under it, so the whole path is checked too. */
		if (leads_to(ancestor, &top) && leads_to(rebased, &here))
			return memcpy(path, rebased, PATH_MAX);
	}
	return false;
}

int caller_directory_find_shared(struct caller_directory *directory, struct loadshare *handle)
{
	char *json, shared[PATH_MAX];
	const char *list;
	json_t *setting;
	int err;

	if (directory->on_network)
		return 0;
	err = loadshare_get(handle, SHARED_DIRS, &json);
	if (err)
		return err;
	setting = json_loads(json, 0, NULL);
	list = json_string_value(json_object_get(setting, SHARED_DIRS)) ?: "";
	if (!path_is_under(directory->path, list))
		while (next_word(&list, shared) && !rebase(directory->path, shared))
			;
	json_decref(setting);
	free(json);
	return 0;
}
