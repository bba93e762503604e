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

/* Covers @path with a copy that lacks the entry @except, or all if it cannot be listed. */
static int cover(const char *path, const char *except)
{
	DIR *directory = opendir(path);
	int copy = directory || errno == EACCES ? mount_empty(path) : -1, failed = copy < 0;
	const struct dirent *entry;

	while (!failed && directory && (entry = readdir(directory)))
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

/* Moves *@end on to the end of the next name of @path, and fills in the two. False after the last.
 */
static bool next_part(const char *path, const char **end, char part[PATH_MAX],
		      char parent[PATH_MAX])
{
	if (!**end)
		return false;
	snprintf(parent, PATH_MAX, "%.*s", (int)max(*end - path, 1), path);
	*end = strchrnul(*end + 1, '/');
	snprintf(part, PATH_MAX, "%.*s", (int)(*end - path), path);
	return true;
}

static bool is_usable(const char *path, bool is_last)
{
	struct stat file;

	return !stat(path, &file) && S_ISDIR(file.st_mode) && (is_last || !access(path, X_OK));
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

/* Returns 1 if the user may not make it. */
static int make_part(struct mount_points *points, const char *part, const char *parent,
		     bool is_last, struct error *error)
{
	struct stat file, above;

	for (int tries = 0; tries < MAKE_TRIES; tries++) {
		if (!is_usable(part, is_last) && mkdir(part, MADE_MODE) &&
		    (errno != EEXIST || access(parent, W_OK)))
			return errno == EACCES || errno == EROFS || errno == EPERM ?
				       1 :
				       error_set(error, errno, "cannot make %s: %m", part);
		if (lstat(part, &file) || stat(parent, &above))
			continue;
		/* Whoever removes a mount point removes the mount, and can put other files there.
		 */
		if ((above.st_mode & S_IWOTH) && file.st_uid && file.st_uid != getuid())
			return error_set(error, EACCES, "%s is another user's on this node", part);
		if (is_usable(part, is_last) && (!is_made_directory(&file) || hold(points, part)))
			return 0;
	}
	return error_set(error, ENOTDIR,
			 "%s is on this node, but not as a directory that you can use", part);
}

int mount_points_make(struct mount_points *points, const char *path, struct error *error)
{
	char part[PATH_MAX], parent[PATH_MAX];
	int result = 0;

	for (const char *end = path; !result && next_part(path, &end, part, parent);)
		result = make_part(points, part, parent, !*end, error);
	return min(result, 0);
}

/* The job cannot write to what is made here, where its files would be lost. */
int mount_at_any_path(int tree, const char *path, struct error *error)
{
	char part[PATH_MAX], parent[PATH_MAX];

	for (const char *end = path; next_part(path, &end, part, parent);)
		if (!is_usable(part, !*end) && mkdir(part, 0555) &&
		    (cover(parent, strrchr(part, '/') + 1) || mkdir(part, 0555)))
			return error_set(error, errno, "cannot make %s: %m", part);
	if (mount_attach(tree, AT_FDCWD, path))
		return error_set(error, errno, "cannot mount on %s: %m", path);
	return 0;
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
