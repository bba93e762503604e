/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the command of a job that was submitted with --ranks under "lsctl gang alloc". */
#ifndef LOADSHARE_SUPERVISOR_PARALLEL_H
#define LOADSHARE_SUPERVISOR_PARALLEL_H

#include "wire/wire.h"

/* Puts that and its options before the arguments of @command, which is an unpacked message. */
void parallel_wrap(Wire__Command *command, const Wire__Parallel *parallel);

#endif
