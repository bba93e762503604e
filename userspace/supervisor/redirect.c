// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/redirect.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "job/pattern.h"
#include "supervisor/directory.h"

/*
 * With O_APPEND, streams or jobs that share a file do not overwrite each other. With O_NONBLOCK, a
 * named pipe that has no reader fails, and does not hang the supervisor.
 */
#define OPEN_FLAGS (O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

struct redirection {
	const Wire__Record *record;
	int flags, log;
};

static void log_path(const struct redirection *to, const char *what, const char *path)
{
	char whole[PATH_MAX];

	if (!realpath(path, whole))
		copy_text(whole, path);
	make_printable(whole);
	dprintf(to->log, "lsctl: the job's %s goes to %s on %s\n", what, whole, to->record->node);
}

static int redirect(const struct redirection *to, const char *what, const char *pattern, int *fd,
		    struct error *error)
{
	char path[PATH_MAX];
	int err;

	if (!*pattern)
		return 0;
	err = pattern_expand(pattern, to->record, path, error);
	if (err)
		return error_prefix(error, err, "cannot name the file for its %s: ", what);
	*fd = open(path, to->flags, 0666);
	/* A file server on this node has a lease on the file, and is about to give that up. */
	if (*fd < 0 && errno == EWOULDBLOCK)
		*fd = open(path, to->flags & ~O_NONBLOCK, 0666);
	if (*fd < 0 || fcntl(*fd, F_SETFL, O_APPEND))
		return error_set(error, errno, "cannot open %s on %s for its %s: %m%s", path,
				 to->record->node, what,
				 errno == ENXIO ? "; a named pipe needs a reader" : "");
	log_path(to, what, path);
	return 0;
}

/* A file in memory, since a pipe would need a writer for as long as the job does not read. */
static int redirect_input(ProtobufCBinaryData input, int *fd, struct error *error)
{
	if (!input.len)
		return 0;
	close(*fd);
	*fd = memfd_create("input", MFD_CLOEXEC);
	if (*fd < 0 || pwrite(*fd, input.data, input.len, 0) != (ssize_t)input.len)
		return error_set(error, errno, "cannot store its stdin: %m");
	return 0;
}

int redirect_streams(struct logs *logs, const Wire__Command *command, const Wire__Record *record,
		     struct error *error)
{
	int *output = &logs->mappings[STDOUT_FILENO].fd,
	    *errors = &logs->mappings[STDERR_FILENO].fd;
	const Wire__DetachedOptions *options = command->options;
	struct redirection to = { .record = record, .log = *errors };
	mode_t own_umask;
	int err = redirect_input(options->input, &logs->mappings[STDIN_FILENO].fd, error);

	if (err || (!*options->output && !*options->error))
		return err;
	to.flags = OPEN_FLAGS | (options->appends ? 0 : O_TRUNC);
	own_umask = umask(command->umask);
	/* Only a fatal signal ends the wait for a hung mount. The agent then declines the job. */
	alarm(MOUNT_TIMEOUT_S);
	err = redirect(&to, *options->error ? "stdout" : "output", options->output, output, error);
	err = err ?: redirect(&to, "stderr", options->error, errors, error);
	alarm(0);
	umask(own_umask);
	if (!*options->error)
		*errors = *output;
	return err;
}
