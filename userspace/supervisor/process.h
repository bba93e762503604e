/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Creates and kills a job's processes. */
#ifndef LOADSHARE_SUPERVISOR_PROCESS_H
#define LOADSHARE_SUPERVISOR_PROCESS_H

#include "base/error.h"
#include "wire/streams.h"

/* The supervisor's @fd is to be the job's descriptor @number. */
struct fd_mapping {
	int fd;
	u32 number;
};

/* What the node adds to a command. */
struct process_options {
	/* The job has no other descriptors. There are at most DESCRIPTORS_MAX. */
	const struct fd_mapping *mappings;
	u32 count;
	/* The job becomes this terminal's foreground process group. Negative for none. */
	int terminal;
	/* Each is NAME=VALUE to set, or a NAME to remove. The list ends in NULL. */
	char *const *variables;
	/* A line for the job's stderr, or empty. */
	const char *warning;
	bool guest;
};

/*
 * Starts @command in a process group of its own. If that process cannot be set up it exits with
 * 125, and if exec fails with 126 or 127. @failure then says why.
 */
pid_t process_spawn(const Wire__Command *command, const struct process_options *options,
		    struct error *failure);

/* The process group @group has been sent @number. Sends SIGTERM to the descendants that missed it.
 */
void process_terminate_others(pid_t group, int number);
bool process_has_children(void);

/* Kills and reaps every descendant of this process, which must be a subreaper. */
void process_kill_descendants(void);

#endif
