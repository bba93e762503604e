// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/mount_points.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/program.h"
#include "files/namespace.h"

/* The sticky bit has no other use on a private directory, so it marks those that jobs have made. */
#define MADE_MODE (S_ISVTX | S_IRWXU)
#define MAKE_TRIES 8

bool is_made_directory(const struct stat *directory)
{
	return (directory->st_mode & (S_ISVTX | ACCESSPERMS)) == MADE_MODE &&
	       directory->st_uid == getuid();
}

static int copy_entry(int from, int to, const char *name)
{
	char target[PATH_MAX] = "";
	struct stat file;
	int tree, failed;

	if (readlinkat(from, name, target, sizeof(target) - 1) > 0)
		return symlinkat(target, to, name);
	/* It may be another user's FUSE mount. */
	if (fstatat(from, name, &file, AT_NO_AUTOMOUNT))
		file.st_mode = S_IFDIR;
	tree = open_tree(from, name,
			 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_NO_AUTOMOUNT);
	if (tree < 0)
		return errno == ENOENT ? 0 : -1;
	failed = (S_ISDIR(file.st_mode) ? mkdirat(to, name, 0) : mknodat(to, name, S_IFREG, 0)) ||
		 mount_attach(tree, to, name);
	close(tree);
	return failed;
}

/* Covers @path with a copy that lacks the entry @except. */
static int cover(const char *path, const char *except)
{
	DIR *directory = opendir(path);
	int copy = directory ? mount_empty(path) : -1, failed = copy < 0;
	const struct dirent *entry;

	while (!failed && (entry = readdir(directory)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    strcmp(entry->d_name, except) != 0)
			failed = copy_entry(dirfd(directory), copy, entry->d_name);
	/* A process's root does not follow a mount on top of it. */
	if (!failed && !strcmp(path, "/"))
		failed = fchdir(copy) || chroot(".");
	if (copy >= 0)
		close(copy);
	if (directory)
		closedir(directory);
	return failed;
}

static int make_directory(const char *path)
{
	const char *name = strrchr(path, '/');
	char parent[PATH_MAX];
	int error = mkdir(path, MADE_MODE) ? errno : 0;

	if (!error)
		return 0;
	format_into(parent, "%.*s", (int)max(name - path, 1), path);
	/* A job's new files in the parent would be lost with a copy. Another job may have made it.
	 */
	if (error != EACCES && !faccessat(AT_FDCWD, parent, W_OK, AT_EACCESS)) {
		errno = error;
		return error == EEXIST ? 0 : -1;
	}
	return cover(parent, name + 1) ?: mkdir(path, MADE_MODE);
}

/* Returns false if another job has removed it meanwhile. */
static bool hold(struct mount_points *points, const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat file;

	if (fd < 0)
		return false;
	flock(fd, LOCK_SH);
	if (fstat(fd, &file) || !file.st_nlink) {
		close(fd);
		return false;
	}
	points->made = grow_array(points->made, points->count, sizeof(*points->made));
	points->made[points->count++] = (struct made_directory){ must(strdup(path)), fd };
	return true;
}

static int ensure_directory(struct mount_points *points, const char *path, bool is_last)
{
	struct stat file;

	for (int tries = 0; tries < MAKE_TRIES; tries++) {
		if (stat(path, &file) || !S_ISDIR(file.st_mode) ||
		    (!is_last && access(path, X_OK))) {
			if (make_directory(path))
				return -1;
		} else if (!is_made_directory(&file) || hold(points, path)) {
			return 0;
		}
	}
	errno = ENOTDIR;
	return -1;
}

int mount_points_attach(struct mount_points *points, int tree, const char *path,
			struct error *error)
{
	char part[PATH_MAX];

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		format_into(part, "%.*s", (int)(end - path), path);
		if (ensure_directory(points, part, !*end))
			return error_set(error, errno, "cannot make %s: %m", part);
	}
	return mount_attach(tree, AT_FDCWD, path) ?
		       error_set(error, errno, "cannot mount on %s: %m", path) :
		       0;
}

void mount_points_remove(struct mount_points *points)
{
	while (points->count) {
		struct made_directory *made = &points->made[--points->count];

		if (!flock(made->fd, LOCK_EX | LOCK_NB)) {
			umount2(made->path, MNT_DETACH | UMOUNT_NOFOLLOW);
			rmdir(made->path);
		}
		close(made->fd);
		free(made->path);
	}
}
