/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The caller's current directory, and the paths by which other nodes may know it. */
#ifndef LOADSHARE_LIB_CLIENT_DIRECTORY_H
#define LOADSHARE_LIB_CLIENT_DIRECTORY_H

#include <limits.h>

#include "job/directory.h"
#include "lib/client/session.h"

struct caller_directory {
	char path[PATH_MAX];
	/* $PWD, if that is another path to the same directory. Otherwise it is empty. */
	char logical_path[PATH_MAX];
	u64 inode;
	bool on_network;
	struct network_mount mount;
};

int caller_directory(struct caller_directory *directory, struct error *error);
/* The same for the directory @path. If that fails, @directory has only @path as it was given. */
int caller_directory_at(struct caller_directory *directory, const char *path, struct error *error);

/*
 * An entry of jobs.shared_dirs can lead to a local directory through a symbolic link or a bind
 * mount. If one does, this makes .path go through that entry. It asks the agent for the setting.
 */
int caller_directory_find_shared(struct caller_directory *directory, struct loadshare *handle);

#endif
