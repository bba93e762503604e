/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each job has a cgroup, which holds its supervisor too. Its parent is one of two top-level
 * cgroups, for normal jobs and for guests. They must be at the top because cpu.idle yields only to
 * siblings, and the machine's owner is in another top-level cgroup. There, jobs also survive a
 * service manager's clean-up of the agent.
 *
 * Where the units loadshare-cgroup@jobs and @guests run, the two parents are in the subtrees that
 * systemd has delegated to those units. Each has a top-level slice, and the guests' slice is idle.
 *
 * A gang's jobs share one cgroup. It is among the guests, since outside its windows a gang yields.
 */
#ifndef LOADSHARE_LAUNCHER_CGROUP_H
#define LOADSHARE_LAUNCHER_CGROUP_H

#include <limits.h>

#include "base/error.h"

#define CGROUP_GANG_MARK ":gang-"

/* A supervisor's user and its job's limits. The launcher terminates the strings itself. */
struct launch {
	char user[USER_NAME_SIZE], group[USER_NAME_SIZE];
	u64 job;
	u32 attempt;
	u32 cpus;
	u64 memory;
	bool guest;
	/* The cgroup has to exist, and keeps its limits. */
	bool joins;
	/* The process is to be ls-files, and not a supervisor. */
	bool serves_files;
	/* If not zero, the cgroup and its limits are the whole gang's. */
	u64 gang;
	/* A bit for each card that the launcher found, and that the job must not open. */
	u64 denied_cards;
};

/* Makes the two parents. Guests together get at most @guest_memory. */
int cgroups_prepare(u64 guest_memory, struct error *error);
const char *cgroups_parent(bool guest);
/* Returns false if the user's name is not fit for a path. */
bool cgroup_path(const char *node, const struct launch *launch, char path[PATH_MAX]);
/* The rest of a cgroup's @name after "NODE:", or NULL if the cgroup is not @node's. */
char *cgroup_after_node(char *name, const char *node);

/* Returns a descriptor of the cgroup, or -errno. */
int cgroup_create(const char *node, const struct launch *launch, char path[PATH_MAX]);
void cgroup_kill(const char *node, const struct launch *launch);

/* Removes @node's empty cgroups, and returns whether any is left. */
bool cgroups_sweep(const char *node);

#endif
