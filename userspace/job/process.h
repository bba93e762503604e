/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's processes, as their supervisor makes and ends them. */
#ifndef LOADSHARE_JOB_PROCESS_H
#define LOADSHARE_JOB_PROCESS_H

#include <sys/types.h>

#include "base/error.h"
#include "wire/wire.h"

/* Moves this process to the command's directory. With @verify it must be the very same one. */
int process_enter_directory(const Wire__Command *command, bool verify, struct error *error);

/*
 * Starts @command in a process group of its own, with @stdio for its streams and @extra, which ends
 * in NULL, added to its environment. If it cannot be run, it exits as it would under env(1).
 */
pid_t process_spawn(const Wire__Command *command, const int stdio[3], char *const extra[]);

/* Kills and reaps every descendant of this process, which must be a subreaper. */
void process_kill_descendants(void);

#endif
