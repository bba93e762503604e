// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/directory.h"

#include <event2/util.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/program.h"
#include "job/directory.h"
#include "job/revalidate.h"
#include "supervisor/mount_points.h"

#define PWD "PWD="

static bool is_own_address(const char *text)
{
	struct sockaddr_storage address;
	int size = sizeof(address), fd;
	bool is_own;

	if (evutil_parse_sockaddr_port(text, (struct sockaddr *)&address, &size))
		return false;
	fd = socket(address.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	is_own = !bind(fd, (struct sockaddr *)&address, size);
	close(fd);
	return is_own;
}

/* The inode numbers are equal. That proves little for a file system's root, which often has 2. */
static bool is_same_mount(const char *path, const Wire__NetworkMount *callers)
{
	struct network_mount ours;

	if (!network_mount_at(path, &ours))
		return is_own_address(callers->server);
	if (!callers->is_root || callers->modified_ns == ours.wire.modified_ns)
		return true;
	/* The directory may have changed since the caller looked. */
	return !strcmp(callers->server, ours.server) && !strcmp(callers->export_path, ours.export);
}

bool directory_is_here(const Wire__BroughtDirectory *directory)
{
	struct stat file;
	bool is_here;

	if (!directory->mount)
		return false;
	alarm(MOUNT_TIMEOUT_S);
	revalidate(directory->path, NULL, 0);
	is_here = !stat(directory->path, &file) && file.st_ino == directory->inode &&
		  is_same_mount(directory->path, directory->mount);
	alarm(0);
	return is_here;
}

/* The caller's $PWD is kept wherever it leads to the job's directory. */
static void correct_pwd(Wire__Command *command, const char *path, const struct stat *directory)
{
	for (size_t i = 0; i < command->n_environment; i++) {
		char **variable = &command->environment[i];
		struct stat named;

		if (strncmp(*variable, PWD, strlen(PWD)) != 0)
			continue;
		/* A job that starts at home must not wait for the mount that its caller is in. */
		if (*command->directory && !stat(*variable + strlen(PWD), &named) &&
		    named.st_ino == directory->st_ino && named.st_dev == directory->st_dev)
			continue;
		free(*variable);
		*variable = must(malloc(sizeof(PWD) + strlen(path)));
		stpcpy(stpcpy(*variable, PWD), path);
	}
}

static int enter(Wire__Command *command, const char *path, bool verify, struct error *error)
{
	struct stat directory;

	revalidate_named(path, command->arguments, command->n_arguments);
	if (chdir(path) || stat(".", &directory))
		return error_set(error, errno, "cannot enter %s: %m", path);
	if (is_made_directory(&directory))
		return error_set(error, ENOENT,
				 "%s is only another job's mount point there; use --bring", path);
	if (verify && (directory.st_ino != command->directory_inode ||
		       (command->mount && !is_same_mount(".", command->mount))))
		return error_set(error, EXDEV,
				 "%s is a different directory there; use --any-dir if that will do",
				 path);
	correct_pwd(command, path, &directory);
	return 0;
}

static int enter_home(Wire__Command *command, char warning[TEXT_SIZE], struct error *error)
{
	const struct passwd *user = getpwuid(getuid());

	if (!user)
		return error_set(error, ENOENT, "uid %u has no account there", getuid());
	if (!enter(command, user->pw_dir, false, error))
		return 0;
	snprintf(warning, TEXT_SIZE, "%s; starting in / instead of your home", error->text);
	return enter(command, "/", false, error);
}

int directory_enter(Wire__Command *command, bool verify, char warning[TEXT_SIZE],
		    struct error *error)
{
	struct error ignored;
	int err;

	*warning = '\0';
	/* Only a fatal signal ends the wait for a hung mount. The agent then declines the job. */
	alarm(MOUNT_TIMEOUT_S);
	revalidate_mounts();
	err = *command->directory ? enter(command, command->directory, verify, error) :
				    enter_home(command, warning, error);
	if (err && *command->logical_directory &&
	    !enter(command, command->logical_directory, verify, &ignored))
		err = 0;
	alarm(0);
	return err;
}
