/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Clears up a test's directory. */
#ifndef LOADSHARE_SELFTESTS_TREE_H
#define LOADSHARE_SELFTESTS_TREE_H

#include <ftw.h>
#include <stdio.h>

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	return remove(path);
}

static inline void remove_tree(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
