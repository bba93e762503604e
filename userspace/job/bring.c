// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/bring.h"

#include <limits.h>

#include "base/hash.h"
#include "job/directory.h"

bool path_is_within(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return length && !strncmp(path, directory, length) &&
	       (!path[length] || path[length] == '/');
}

bool path_can_be_brought(const char *path)
{
	return *path == '/' && path[1] && strlen(path) < PATH_MAX &&
	       !path_is_under(path, "/proc /sys") && strcmp(path, "/dev") != 0;
}

bool bring_is_valid(const Wire__Bring *bring)
{
	for (size_t i = 0; i < bring->n_directories; i++) {
		const Wire__BroughtDirectory *directory = bring->directories[i];

		if (!path_can_be_brought(directory->path) ||
		    (*directory->alias && !path_can_be_brought(directory->alias)))
			return false;
	}
	return bring->n_directories && bring->n_directories <= BRING_MAX;
}

u64 bring_hash(const Wire__Bring *bring)
{
	u64 hash = 0;

	for (size_t i = 0; i < bring->n_directories; i++)
		hash = hash_text(bring->directories[i]->path,
				 hash_mix(hash + bring->directories[i]->inode + 1));
	return hash;
}
