/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reads and writes that never block, on a descriptor that others share. O_NONBLOCK belongs to the
 * open file, so setting it would upset them. Nor is poll's word enough, since one of them may get
 * there first.
 */
#ifndef LOADSHARE_WIRE_FILE_H
#define LOADSHARE_WIRE_FILE_H

#include <sys/uio.h>

#include "base/base.h"

struct file {
	/* The one to poll. Negative once closed. */
	int fd;
	/* The same pipe or terminal, opened again without blocking; or else .fd. */
	int own_fd;
	bool is_socket, is_terminal, is_pipe;
	/* Where to read a regular file next, leaving the shared offset alone. Or negative. */
	off_t offset;
	/* It can block and could not be opened again, so only PIPE_BUF is sure to fit. */
	bool may_block;
};

/* Takes over @fd, for O_RDONLY or O_WRONLY. */
void file_open(struct file *file, int fd, int mode);
void file_close(struct file *file);

/* As the system calls. */
ssize_t file_read(struct file *file, void *bytes, size_t size);
ssize_t file_write(const struct file *file, struct iovec *parts, int count);

#endif
