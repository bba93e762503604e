/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Mounts a brought directory at its own path, which this node may lack.
 *
 * Where the user may make the missing directories, they are made, and the last job that uses them
 * removes them. Elsewhere the nearest directory that exists is covered, in this mount namespace
 * only, by a copy that has the same entries and one more.
 */
#ifndef LOADSHARE_SUPERVISOR_MOUNT_POINTS_H
#define LOADSHARE_SUPERVISOR_MOUNT_POINTS_H

#include <sys/stat.h>

#include "base/error.h"

/* The directories that some job has made, each after its parent. */
struct mount_points {
	struct made_directory {
		char *path;
		/* It holds a shared lock. */
		int fd;
	} * made;
	size_t count;
};

/* Whether a job has made @directory only to mount on it, or under it. */
bool is_made_directory(const struct stat *directory);

/* Makes what the user may make of @path. Call it before entering a user namespace, which hides
 * owners. */
int mount_points_make(struct mount_points *points, const char *path, struct error *error);
void mount_points_remove(struct mount_points *points);

/* Mounts @tree, from open_tree(2), and covers a directory if @path is still missing. */
int mount_at_any_path(int tree, const char *path, struct error *error);

#endif
