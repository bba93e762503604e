// SPDX-License-Identifier: GPL-2.0-or-later
/* The node's judge, with the lock and the clock that it lacks. */
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "gang.h"
#include "module.h"

static void deadline_passed(struct work_struct *work);

static DECLARE_DELAYED_WORK(deadline_work, deadline_passed);

/* Guards the three below. Never held while a front end unregisters, which waits for its callers. */
static DEFINE_MUTEX(state_mutex);
static struct ls_judge judge;
static enum loadshare_state announced;
static bool started;

struct ls_judge *ls_state_lock(u64 *now_ns)
{
	mutex_lock(&state_mutex);
	*now_ns = ktime_get_ns();
	ls_judge_refresh(&judge, *now_ns);
	return &judge;
}

void ls_state_unlock(void)
{
	u64 deadline_ns = ls_judge_deadline(&judge);
	u64 now_ns = ktime_get_ns();

	if (started && judge.report.state != announced) {
		announced = judge.report.state;
		ls_sysfs_announce_state();
		ls_netlink_announce_state(&judge.report);
	}
	if (started && deadline_ns)
		mod_delayed_work(system_wq, &deadline_work,
				 nsecs_to_jiffies(max(deadline_ns, now_ns) - now_ns) + 1);
	mutex_unlock(&state_mutex);
}

/* Taking the lock brings the judge up to date, and dropping it tells everyone. */
static void deadline_passed(struct work_struct *work)
{
	u64 now_ns;

	ls_state_lock(&now_ns);
	ls_state_unlock();
}

int ls_state_set(unsigned int setting, const char *text, enum loadshare_authority authority,
		 const char **why)
{
	u64 now_ns;
	int stored;

	ls_state_lock(&now_ns);
	stored = ls_judge_set(&judge, setting, text, authority, why, now_ns);
	ls_gangs_set_max_share(ls_setting_whole(&judge.settings, LS_GANG_MAX_SHARE));
	if (started && stored > 0)
		ls_netlink_announce_setting(&judge.settings, setting);
	ls_state_unlock();
	return min(stored, 0);
}

void ls_state_init(void)
{
	ls_judge_init(&judge, ktime_get_ns());
	ls_gangs_set_max_share(ls_setting_whole(&judge.settings, LS_GANG_MAX_SHARE));
}

static void set_started(bool value)
{
	u64 now_ns;

	ls_state_lock(&now_ns);
	started = value;
	ls_state_unlock();
}

void ls_state_start(void)
{
	set_started(true);
}

void ls_state_stop(void)
{
	/* From here on nothing queues the work again, not even the work itself. */
	set_started(false);
	cancel_delayed_work_sync(&deadline_work);
}
