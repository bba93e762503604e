/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hashes under which a job's runs are remembered. Each is of one user's jobs only. */
#ifndef LOADSHARE_POLICY_JOB_KEYS_H
#define LOADSHARE_POLICY_JOB_KEYS_H

#include "base/resources.h"

struct job_keys {
	u64 user;
	/* The program's base name without digits. For "sh -c TEXT" it is the first word of TEXT. */
	u64 program;
	/* The command without its numbers, and the time limit. */
	u64 similar;
	/* The whole command, its directory, and all that it asks for. */
	u64 command;
};

/* @command is quoted as for a shell. */
struct job_keys job_keys_from(const char *user, const char *directory, const char *command,
			      struct resources resources, u64 limit_ns);

#endif
