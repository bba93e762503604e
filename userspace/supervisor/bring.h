/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives a job the directories that it brings from its origin. files/relay.h has the whole path. */
#ifndef LOADSHARE_SUPERVISOR_BRING_H
#define LOADSHARE_SUPERVISOR_BRING_H

#include "base/loop.h"
#include "supervisor/mount_points.h"
#include "supervisor/supervisor.h"

struct bring {
	/* The owner sets these. .lost is called from the loop if the mount is over. */
	struct event_base *loop;
	void (*lost)(void *context, const char *why);
	void *context;

	/* The keeper and the root are valid only while the directories are in use. */
	bool is_mounted, is_in_use;
	int keeper, root, timeout_ms;
	/* The job is being ended from outside. */
	bool is_ending;
	struct watch keeper_spoke;
	struct mount_points points;
};

/* Starts ls-files with a copy of @fd. The caller must not be a subreaper. */
void files_spawn(int fd);

/*
 * Mounts those of the job's directories that this node lacks. If there are any, it moves this
 * process into new namespaces. Call it before the process is a subreaper. This and the next two may
 * block for as long as the origin may be silent.
 */
int bring_enter(struct bring *bring, const Wire__Start *start, const struct node_info *info,
		struct error *error);
/* Makes the next command see the files as they are now. */
int bring_refresh(struct bring *bring, struct error *error);
/*
 * The job is being ended from outside. If that takes longer than its processes' grace, the mount is
 * given up, since a process that waits for a hung server cannot be killed.
 */
void bring_hurry(struct bring *bring);
/* Returns once the origin has all that ended processes wrote, or with an error if it never will. */
int bring_sync(struct bring *bring, struct error *error);
/* Call it when no process of the job is left. The mount may then serve another job. */
void bring_release(struct bring *bring);

#endif
