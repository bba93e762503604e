/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the module's parts offer each other. state.c holds the node's one judge; sysfs.c and
 * netlink.c are its two front ends, and announce its changes.
 */
#ifndef LOADSHARE_MODULE_H
#define LOADSHARE_MODULE_H

#include "judge.h"

/*
 * All use of the judge lies between these two, which may sleep. The lock yields the time to pass to
 * the judge. The unlock announces a new state first, so events go out in the order they happened.
 */
struct ls_judge *ls_state_lock(u64 *now_ns);
void ls_state_unlock(void);

/* Stores and announces a setting. Takes the lock itself. */
int ls_state_set(unsigned int setting, const char *text, enum loadshare_authority authority,
		 const char **why);

void ls_state_init(void);
/* Announcements are made only between these, while both front ends are registered. */
void ls_state_start(void);
void ls_state_stop(void);

int ls_sysfs_init(void);
void ls_sysfs_exit(void);
void ls_sysfs_announce_state(void);

int ls_netlink_init(void);
void ls_netlink_exit(void);
void ls_netlink_announce_state(const struct ls_report *report);
void ls_netlink_announce_setting(const struct ls_settings *settings, unsigned int setting);

#endif
