/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The agent's end of its socket to the launcher. launcher/main.c says what that is for.
 *
 * Jobs inherit what the launcher has. So an agent in a sandbox does not fork the launcher, but
 * connects to a socket on which systemd starts one. The launcher exits with the agent.
 */
#ifndef LOADSHARE_AGENT_COMMON_LAUNCHER_CLIENT_H
#define LOADSHARE_AGENT_COMMON_LAUNCHER_CLIENT_H

#include "launcher/account.h"
#include "launcher/cgroup.h"
#include "supervisor/supervisor.h"

/* Returns a socket to a new launcher, or -errno. @image is launcher/main.c built. */
int launcher_start(const void *image, size_t size);

/*
 * Call it once, first. If the launcher can make no cgroups, it records that and why in @info. It
 * fills in any @info->devices, which the agent's account, @uid and @gid, looks for.
 */
int launcher_set_up(int launcher, const struct access_rules *rules, u64 guest_memory, uid_t uid,
		    gid_t gid, struct node_info *info);

/* Returns a socket to a new supervisor, which has copies of @spool's descriptors; or -errno. */
int launcher_spawn(int launcher, const struct launch *launch, const struct spool_files *spool);

/* Kills whatever is in the job's cgroup, if it has one. */
void launcher_kill(int launcher, const struct launch *launch);

/* Gives the launcher something to read, and nothing to do. */
void launcher_ping(int launcher);
/* What it has yet to read. Once that is nothing, requests wait for room again. */
int launcher_unread_bytes(int launcher);

#endif
