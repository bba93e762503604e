// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/bring.h"

#include <stdlib.h>

/* Takes the last place, or with @is_first the first. One place is kept for that. */
static int insert(Wire__Bring *bring, const struct caller_directory *directory, bool is_first,
		  struct error *error)
{
	Wire__BroughtDirectory *copy,
		entry = WIRE(brought_directory, .path = (char *)directory->path,
			     .inode = directory->inode,
			     .alias = path_can_be_brought(directory->logical_path) ?
					      (char *)directory->logical_path :
					      "",
			     .mount = directory->on_network ?
					      (Wire__NetworkMount *)&directory->mount.wire :
					      NULL);
	size_t at = is_first ? 0 : bring->n_directories;

	if (!path_can_be_brought(directory->path))
		return error_set(error, EINVAL,
				 "%s cannot be brought, since each node needs its own",
				 directory->path);
	if (!is_first && bring->n_directories >= BRING_MAX - 1)
		return error_set(error, EINVAL, "a job brings at most %d more directories",
				 BRING_MAX - 1);
	bring->directories = bring->directories ?:
						  calloc(BRING_MAX, sizeof(Wire__BroughtDirectory *));
	copy = bring->directories ? wire_copy(&entry.base) : NULL;
	if (!copy)
		return error_set(error, ENOMEM, "out of memory");
	for (size_t i = bring->n_directories++; i > at; i--)
		bring->directories[i] = bring->directories[i - 1];
	bring->directories[at] = copy;
	return 0;
}

int bring_add(Wire__Bring *bring, const char *path, struct error *error)
{
	struct caller_directory directory;

	bring->is_asked = true;
	return caller_directory_at(&directory, path, error) ?:
							      insert(bring, &directory, false, error);
}

/* Unless the user has asked, only the text is compared first, since a home can be on a dead mount.
 */
static bool find_home(struct caller_directory *home, const struct caller_directory *directory,
		      bool is_asked)
{
	char path[PATH_MAX];
	struct error ignored;

	copy_text(path, getenv("HOME") ?: "");
	for (char *end = strchr(path, '\0'); end > path && end[-1] == '/';)
		*--end = '\0';
	if (!path_can_be_brought(path) || !(is_asked || path_is_within(directory->path, path) ||
					    path_is_within(directory->logical_path, path)))
		return false;
	return !caller_directory_at(home, path, &ignored) &&
	       path_is_within(directory->path, home->path);
}

int bring_choose(Wire__Bring *bring, const struct caller_directory *directory, struct error *error)
{
	struct caller_directory home;
	int err;

	if (!bring->is_asked && (directory->on_network || !path_can_be_brought(directory->path)))
		return 0;
	if (!directory->inode)
		return error_set(error, ENOENT, "--bring: there is no directory %s here",
				 directory->path);
	err = insert(bring, find_home(&home, directory, bring->is_asked) ? &home : directory, true,
		     error);
	return err ? error_prefix(error, err, "--bring: ") : 0;
}

void bring_exit(Wire__Bring *bring)
{
	while (bring->n_directories)
		wire__brought_directory__free_unpacked(bring->directories[--bring->n_directories],
						       NULL);
	free(bring->directories);
}
