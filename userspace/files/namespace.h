/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Namespaces and mounts that an ordinary user can make. */
#ifndef LOADSHARE_FILES_NAMESPACE_H
#define LOADSHARE_FILES_NAMESPACE_H

#include "base/error.h"

/* A mount namespace that sees the machine's later mounts, and whose own are seen nowhere else. */
int namespace_unshare_mounts(struct error *error);
/* The same in a user namespace, unless this is root. The process keeps its ids, and must be
 * dumpable. */
int namespace_unshare(struct error *error);

/* Mounts a small tmpfs on @path that needs a capability to be written. Returns its root, or -1. */
int mount_empty(const char *path);
/* Attaches @tree, from open_tree(2). */
int mount_attach(int tree, int directory, const char *path);

#endif
