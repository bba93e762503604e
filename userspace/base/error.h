/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A failure in words, for whoever can do something about it. */
#ifndef LOADSHARE_BASE_ERROR_H
#define LOADSHARE_BASE_ERROR_H

#include "base/base.h"

struct error {
	char text[1024];
};

/* Returns -@code. The format may use %m, which stands for @code. */
int error_set(struct error *error, int code, const char *format, ...) __printf(3, 4);

/* Replaces control characters, so that other people's text cannot drive a terminal. */
void make_printable(char *text);

#endif
