/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a program that base/image.S has embedded in this one. */
#ifndef LOADSHARE_BASE_EMBEDDED_H
#define LOADSHARE_BASE_EMBEDDED_H

#include "base/base.h"

#define EMBEDDED_FDS_MAX 3

struct embedded {
	const char *name, *image, *image_end;
	char *const *environment;
	/* Its descriptors from 3 up. It has /dev/null for the first three, and no others. */
	int fds[EMBEDDED_FDS_MAX], fd_count;
	/* The caller is a subreaper, and the program must not become its child all the same. */
	bool passes_subreaper;
};

/* Returns a sealed file that can be executed, or -1. */
int embedded_open(const char *name, const char *image, const char *image_end);

/*
 * Starts @program in a session of its own, with every signal blocked. It is not the caller's child,
 * so the caller gets no SIGCHLD and has nothing to wait for. If it fails, its descriptors close.
 */
void embedded_spawn(const struct embedded *program);

#endif
