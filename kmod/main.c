// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * loadshare holds a node's load state and admits jobs against it. It measures nothing and starts
 * nothing: the agent, loadshared, does both.
 */
#include <linux/module.h>

#include "module.h"

static int __init loadshare_init(void)
{
	int err;

	ls_state_init();
	err = ls_sysfs_init();
	if (err)
		return err;
	err = ls_netlink_init();
	if (err) {
		ls_sysfs_exit();
		return err;
	}
	ls_state_start();
	return 0;
}

static void __exit loadshare_exit(void)
{
	ls_state_stop();
	ls_netlink_exit();
	ls_sysfs_exit();
}

module_init(loadshare_init);
module_exit(loadshare_exit);

MODULE_DESCRIPTION("Load state and job admission for loadshare clusters");
MODULE_LICENSE("GPL");
