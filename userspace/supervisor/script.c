// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/script.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/program.h"
#include "job/script.h"

/* A script may execute itself, so a place that allows that is preferred. */
static const char *choose_place(void)
{
	static const char *const places[] = { "/tmp", "/var/tmp", "/dev/shm" };
	struct statvfs mount;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (!statvfs(places[i], &mount) && !(mount.f_flag & ST_NOEXEC) &&
		    !access(places[i], W_OK))
			return places[i];
	return places[0];
}

static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);

	return fd < 0 || (dprintf(fd, "%s", text) < 0) | close(fd);
}

static void prepend_argument(Wire__Command *command, const char *word)
{
	char **words =
		must(reallocarray(command->arguments, command->n_arguments + 1, sizeof(*words)));

	memmove(words + 1, words, command->n_arguments++ * sizeof(*words));
	words[0] = must(strdup(word));
	command->arguments = words;
}

int script_copy_create(struct script_copy *copy, Wire__Command *command, struct error *error)
{
	const char *text = command->options->script, *place = choose_place();
	struct interpreter interpreter;
	char directory[64];

	if (script_interpreter(text, &interpreter, error))
		return -EINVAL;
	format_into(directory, "%s/loadshare-script.XXXXXX", place);
	if (mkdtemp(directory)) {
		copy->directory = must(strdup(directory));
		/* systemd-tmpfiles spares a locked directory, however old. The lock ends with us.
		 */
		flock(open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), LOCK_SH);
		copy->path = format_text("%s/%s", directory, basename(command->arguments[0]));
	}
	if (!copy->path || write_file(copy->path, text))
		return error_set(error, errno, "cannot write the script in %s: %m", place);

	free(command->arguments[0]);
	command->arguments[0] = must(strdup(copy->path));
	if (*interpreter.argument)
		prepend_argument(command, interpreter.argument);
	prepend_argument(command, interpreter.path);
	return 0;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
	remove(path);
	return 0;
}

/* The job may have left files beside its script, as Python does with __pycache__. */
void script_copy_remove(struct script_copy *copy)
{
	if (copy->directory)
		nftw(copy->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	free(copy->directory);
	free(copy->path);
	*copy = (struct script_copy){};
}
