// SPDX-License-Identifier: GPL-2.0-or-later
/* The node's load state, with the lock, the clock and the timer that load_state.c leaves out. */
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "gang.h"
#include "node_state.h"

static void deadline_passed(struct work_struct *work);

static DECLARE_DELAYED_WORK(deadline_work, deadline_passed);

/* Guards the three below. Not held while sysfs or netlink unregisters: that waits for callers. */
static DEFINE_MUTEX(state_mutex);
static struct ls_load_state ls;
static enum loadshare_state announced;
static const struct ls_node_ops *listener;

struct ls_load_state *ls_node_lock(u64 *now_ns)
{
	mutex_lock(&state_mutex);
	*now_ns = ktime_get_ns();
	ls_load_state_refresh(&ls, *now_ns);
	return &ls;
}

void ls_node_unlock(void)
{
	u64 deadline_ns = ls_load_state_deadline(&ls);
	u64 now_ns = ktime_get_ns();

	if (listener && ls.report.state != announced) {
		announced = ls.report.state;
		listener->state_changed(&ls.report);
	}
	if (listener && deadline_ns)
		mod_delayed_work(system_power_efficient_wq, &deadline_work,
				 nsecs_to_jiffies(max(deadline_ns, now_ns) - now_ns) + 1);
	mutex_unlock(&state_mutex);
}

/* Taking the lock refreshes the state, and dropping it announces any change. */
static void deadline_passed(struct work_struct *work)
{
	u64 now_ns;

	ls_node_lock(&now_ns);
	ls_node_unlock();
}

int ls_node_set(unsigned int setting, const char *text, enum loadshare_authority authority,
		const char **why)
{
	u64 now_ns;
	int stored;

	ls_node_lock(&now_ns);
	stored = ls_load_state_set(&ls, setting, text, authority, why, now_ns);
	ls_gangs_set_max_share(ls_setting_whole(&ls.settings, LS_GANG_MAX_SHARE));
	if (listener && stored > 0)
		listener->setting_changed(&ls.settings, setting);
	ls_node_unlock();
	return min(stored, 0);
}

void ls_node_init(void)
{
	ls_load_state_init(&ls, (u64)totalram_pages() << PAGE_SHIFT, ktime_get_ns());
	ls_gangs_set_max_share(ls_setting_whole(&ls.settings, LS_GANG_MAX_SHARE));
}

void ls_node_listen(const struct ls_node_ops *ops)
{
	u64 now_ns;

	ls_node_lock(&now_ns);
	listener = ops;
	ls_node_unlock();
}

void ls_node_stop(void)
{
	/* From here on nothing queues the work again, not even the work itself. */
	ls_node_listen(NULL);
	cancel_delayed_work_sync(&deadline_work);
}
