/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a job's directory is, as the client and the supervisor each find it on their own machine. */
#ifndef LOADSHARE_JOB_DIRECTORY_H
#define LOADSHARE_JOB_DIRECTORY_H

#include "wire/wire.h"

/* The message, and the text that it points to. */
struct network_mount {
	Wire__NetworkMount wire;
	char server[64], export[256];
};

/* @magic is from statfs(2). */
bool is_network_filesystem(u32 magic);

/* Describes the mount of @path. Returns false if that is no network mount. */
bool network_mount_at(const char *path, struct network_mount *mount);

/* Whether @path is in or under any of @directories, a list of words. It compares only the text. */
bool path_is_under(const char *path, const char *directories);

#endif
