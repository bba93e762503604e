// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/rcupdate.h>
#include <linux/rtmutex.h>
#include <linux/sched/task.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "crew.h"
#include "escort.h"
#include "gang.h"

#define ROTATION_NS (5 * NSEC_PER_MSEC)
/* While every member has a CPU. A look takes one from a rank, and so holds up them all. */
#define CALM_ROTATION_NS (25 * NSEC_PER_MSEC)
/* A call that straddles a lowering has landed by then, unless it was preempted. */
#define FIRST_AUDIT_NS (200 * NSEC_PER_USEC)
/* Later audits come at random, so that no relapse can end itself just before each. */
#define AUDIT_MAX_NS (40 * NSEC_PER_MSEC)
/* However long the machine has stalled in a window. */
#define DEBT_MAX_NS (2ULL * LOADSHARE_CYCLE_MAX_MS * NSEC_PER_MSEC)
#define LINGER_MS 100

struct gang {
	struct list_head link;
	struct ls_gang_terms terms;
	struct ls_crew crew;
	u64 windows;
	u64 expires_ns, audits_ns;
	/* Time that it has taken outside its windows, by which its next ones are shortened. */
	u64 debt_ns;
	bool has_ended;
	struct work_struct retirement;
};

static unsigned int gang_shift_ms;
module_param(gang_shift_ms, uint, 0644);
MODULE_PARM_DESC(gang_shift_ms, "Puts this node's windows out of step, to measure what that costs");

/*
 * Guards all below it. A caller that holds it can be preempted by the very tasks that the scheduler
 * needs it to lower, so it has to lend its waiter's priority.
 */
static DEFINE_RT_MUTEX(gang_mutex);
static LIST_HEAD(gangs);
static u64 clock_offset_ns;

static struct {
	/* NULL while it is closed. */
	struct gang *gang;
	u64 closes_ns, rotates_ns;
	/* None opens before this. It is monotonic time, so max_share holds if the gang clock jumps.
	 */
	u64 rested_ns;
} window;

static struct task_struct *scheduler;
static struct workqueue_struct *retirements;
static atomic_t kicked;
static u32 max_share;

static void kick(void)
{
	atomic_set(&kicked, 1);
	wake_up_process(scheduler);
}

static struct gang *find_gang(u64 id)
{
	struct gang *gang;

	list_for_each_entry(gang, &gangs, link)
		if (gang->terms.entrant.id == id && !gang->has_ended)
			return gang;
	return NULL;
}

static u64 cycle_of(const struct gang *gang)
{
	return (u64)gang->terms.cycle_ms * NSEC_PER_MSEC;
}

/*
 * A gang has as many tickets as its priority. Every other cycle reverses the order of the one
 * before, so that no one wins by a long run of luck.
 */
static u64 best_ticket(struct ls_gang_entrant entrant, u64 cycle)
{
	static const siphash_key_t same_everywhere;
	u64 best = 0;

	for (u32 i = 0; i < entrant.priority; i++) {
		u64 ticket = siphash_3u64(entrant.id, cycle / 2, i, &same_everywhere);

		best = max(best, cycle % 2 ? ~ticket : ticket);
	}
	return best;
}

/* NULL if the winner here loses on another of its nodes, since its ranks here could only wait. */
static struct gang *draw(u64 cycle)
{
	struct gang *gang, *winner = NULL;
	u64 best = 0;

	list_for_each_entry(gang, &gangs, link) {
		u64 ticket = best_ticket(gang->terms.entrant, cycle);

		if (!gang->has_ended && ticket >= best) {
			best = ticket;
			winner = gang;
		}
	}
	for (u32 i = 0; winner && i < winner->terms.rival_count; i++)
		if (best_ticket(winner->terms.rivals[i], cycle) > best)
			return NULL;
	return winner;
}

/* How long from the start of @raised_ns of real time until ordinary tasks have had their due. */
static u64 rest_for(u64 raised_ns, u32 share)
{
	return div_u64(raised_ns * 100, share);
}

/* So the edges and audits of a large gang take time from no other gang, nor from ordinary tasks. */
static void charge_since(struct gang *gang, u64 since_ns)
{
	u64 now_ns = ktime_get_ns();

	gang->debt_ns = min(gang->debt_ns + now_ns - min(since_ns, now_ns), DEBT_MAX_NS);
}

static void lower(struct gang *gang, enum ls_standing standing)
{
	ls_crew_tend(&gang->crew, standing);
	gang->audits_ns = ktime_get_ns() + FIRST_AUDIT_NS;
}

static void close_window(void)
{
	lower(window.gang, LS_RESTING);
	ls_escort_lower();
	charge_since(window.gang, window.closes_ns);
	window.gang = NULL;
}

/* A relapse that is found costs more than those that are missed can gain. */
static void audit(struct gang *gang)
{
	u64 start_ns = ktime_get_ns(), pause_ns = get_random_u32() % AUDIT_MAX_NS;
	u32 relapses = gang->crew.relapses;

	ls_crew_tend(&gang->crew, gang->crew.standing);
	if (gang->crew.relapses != relapses) {
		gang->debt_ns += cycle_of(gang) + AUDIT_MAX_NS;
		pause_ns = 0;
	}
	if (gang != window.gang)
		charge_since(gang, start_ns);
	gang->audits_ns = ktime_get_ns() + FIRST_AUDIT_NS + pause_ns;
}

/* Returns when to try again, if it stays closed. */
static u64 try_to_open_window(u64 cycle_ns, u64 now_ns)
{
	u64 clock_ns = now_ns + clock_offset_ns + (u64)READ_ONCE(gang_shift_ms) * NSEC_PER_MSEC;
	u64 into_ns, length_ns, left_ns, paid_ns;
	u32 cap = READ_ONCE(max_share);
	struct gang *gang;

	if (now_ns < window.rested_ns)
		return window.rested_ns;
	gang = draw(div64_u64_rem(clock_ns, cycle_ns, &into_ns));
	length_ns = gang ? div_u64(cycle_ns * min(gang->terms.share, cap), 100) : 0;
	if (into_ns >= length_ns)
		return now_ns + cycle_ns - into_ns;

	left_ns = length_ns - into_ns;
	paid_ns = min(gang->debt_ns, left_ns);
	gang->debt_ns -= paid_ns;
	window.rested_ns = now_ns + max(left_ns, rest_for(left_ns - paid_ns, cap));
	if (paid_ns == left_ns)
		return window.rested_ns;

	window.gang = gang;
	window.closes_ns = now_ns + left_ns - paid_ns;
	gang->windows++;
	/* There are no relapses in a window, but the dead take up room. */
	gang->audits_ns = now_ns + AUDIT_MAX_NS;
	ls_escort_raise();
	ls_crew_tend(&gang->crew, LS_RAISED);
	window.rotates_ns = ktime_get_ns() + ROTATION_NS;
	return U64_MAX;
}

/*
 * A gang outlasts its end, because calls that began before it can still hand down a standing or
 * bring one back. The sleep is for forks that have blocked. The grace period is for any call that
 * is running or preempted.
 */
static void retire_gang(struct work_struct *work)
{
	struct gang *gang = container_of(work, struct gang, retirement);
	u32 relapses;

	rt_mutex_lock(&gang_mutex);
	do {
		relapses = gang->crew.relapses;
		rt_mutex_unlock(&gang_mutex);
		msleep(LINGER_MS);
		synchronize_rcu_tasks();
		rt_mutex_lock(&gang_mutex);
		ls_crew_tend(&gang->crew, LS_RESTORED);
	} while (gang->crew.relapses != relapses);
	ls_crew_exit(&gang->crew);
	list_del(&gang->link);
	rt_mutex_unlock(&gang_mutex);
	kfree(gang);
}

static void end_gang(struct gang *gang)
{
	if (window.gang == gang)
		close_window();
	gang->has_ended = true;
	lower(gang, LS_RESTORED);
	/* Ordinary tasks are still owed its debt, or ending and starting again would cancel it. */
	window.rested_ns = max(window.rested_ns, ktime_get_ns()) +
			   min(rest_for(gang->debt_ns, READ_ONCE(max_share) ?: 100),
			       4 * cycle_of(gang));
	queue_work(retirements, &gang->retirement);
}

/* Does what is due, and returns when there is more to do. Any member's fork can bring us here. */
static u64 schedule_gangs(void)
{
	u64 now_ns = ktime_get_ns(), next_ns = U64_MAX, cycle_ns = 0;
	struct gang *gang;

	if (window.gang && now_ns >= window.closes_ns)
		close_window();
	ls_crews_free_strays();
	list_for_each_entry(gang, &gangs, link) {
		if (!gang->has_ended && now_ns >= gang->expires_ns)
			end_gang(gang);
		ls_crew_welcome(&gang->crew);
		if (now_ns >= gang->audits_ns)
			audit(gang);
		if (gang->has_ended)
			continue;
		cycle_ns = cycle_of(gang);
		next_ns = min(next_ns, gang->expires_ns);
	}
	if (cycle_ns && !window.gang)
		next_ns = min(next_ns, try_to_open_window(cycle_ns, ktime_get_ns()));
	list_for_each_entry(gang, &gangs, link)
		next_ns = min(next_ns, gang->audits_ns);
	if (!window.gang)
		return next_ns;

	if (now_ns >= window.rotates_ns) {
		bool any_waited = ls_crew_rotate(&window.gang->crew);

		window.rotates_ns = ktime_get_ns() + (any_waited ? ROTATION_NS : CALM_ROTATION_NS);
	}
	return min3(next_ns, window.closes_ns, window.rotates_ns);
}

/* A thread, since a task's policy cannot be set from a timer's interrupt. */
static int run_scheduler(void *unused)
{
	while (!kthread_should_stop()) {
		ktime_t next;

		atomic_set(&kicked, 0);
		rt_mutex_lock(&gang_mutex);
		next = (ktime_t)min_t(u64, schedule_gangs(), KTIME_MAX);
		rt_mutex_unlock(&gang_mutex);

		set_current_state(TASK_IDLE);
		if (!atomic_read(&kicked) && !kthread_should_stop())
			schedule_hrtimeout(&next, HRTIMER_MODE_ABS);
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

static int check_terms(const struct ls_gang_terms *terms, bool is_new, const char **why)
{
	unsigned int count = 0;
	struct gang *gang;

	list_for_each_entry(gang, &gangs, link) {
		if (gang->has_ended)
			continue;
		count++;
		if (gang->terms.cycle_ms != terms->cycle_ms) {
			*why = "a gang here has another cycle";
			return -EBUSY;
		}
	}
	if (is_new && count >= LOADSHARE_GANGS_MAX) {
		*why = "there are too many gangs";
		return -EBUSY;
	}
	if (is_new && !READ_ONCE(max_share)) {
		*why = "gang/max_share is 0";
		return -EACCES;
	}
	if (IS_ENABLED(CONFIG_RT_GROUP_SCHED)) {
		*why = "this kernel has CONFIG_RT_GROUP_SCHED, which gives jobs no real time";
		return -EOPNOTSUPP;
	}
	/* The fork probe takes a spinlock and allocates, neither of which it could do there. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		*why = "gangs do not work on a kernel with CONFIG_PREEMPT_RT";
		return -EOPNOTSUPP;
	}
	return 0;
}

int ls_gang_set(const struct ls_gang_terms *terms, struct ls_gang_report *report, const char **why)
{
	/* Beforehand, since reclaim under the mutex would hold a window open. */
	struct gang *gang, *spare = kzalloc(sizeof(*spare), GFP_KERNEL);
	int err;

	*why = "out of memory";
	if (!spare)
		return -ENOMEM;
	ls_escort_muster();
	rt_mutex_lock(&gang_mutex);
	gang = find_gang(terms->entrant.id);
	err = check_terms(terms, !gang, why);
	if (!err && !gang) {
		swap(gang, spare);
		ls_crew_init(&gang->crew, terms->in_idle_cgroup);
		INIT_WORK(&gang->retirement, retire_gang);
		list_add_tail(&gang->link, &gangs);
	}
	if (!err) {
		gang->terms = *terms;
		gang->expires_ns = ktime_get_ns() + (u64)terms->lease_ms * NSEC_PER_MSEC;
		*report = (struct ls_gang_report){ READ_ONCE(gang->crew.count),
						   READ_ONCE(gang->crew.missed), gang->windows };
	}
	rt_mutex_unlock(&gang_mutex);
	kfree(spare);
	kick();
	return err;
}

int ls_gang_join(u64 id, struct task_struct *process, const char **why)
{
	struct gang *gang;
	int err;

	*why = "there is no such gang";
	rt_mutex_lock(&gang_mutex);
	gang = find_gang(id);
	err = gang ? ls_crew_join(&gang->crew, process, why) : -ENOENT;
	rt_mutex_unlock(&gang_mutex);
	return err;
}

int ls_gang_end(u64 id, const char **why)
{
	struct gang *gang;

	*why = "there is no such gang";
	rt_mutex_lock(&gang_mutex);
	gang = find_gang(id);
	if (gang)
		end_gang(gang);
	rt_mutex_unlock(&gang_mutex);
	kick();
	return gang ? 0 : -ENOENT;
}

void ls_gangs_set_clock(u64 offset_ns)
{
	rt_mutex_lock(&gang_mutex);
	clock_offset_ns = offset_ns;
	rt_mutex_unlock(&gang_mutex);
	kick();
}

void ls_gangs_set_max_share(u32 share)
{
	WRITE_ONCE(max_share, share);
}

int __init ls_gangs_init(void)
{
	int err;

	retirements = alloc_workqueue("loadshare", WQ_UNBOUND, 0);
	if (!retirements)
		return -ENOMEM;
	/* The probe kicks no one before a process has joined, but the thread looks for strays. */
	err = ls_crews_init(kick);
	if (err)
		goto destroy_queue;
	scheduler = kthread_run(run_scheduler, NULL, "loadshare-gang");
	err = PTR_ERR_OR_ZERO(scheduler);
	if (err)
		goto exit_crews;
	sched_set_fifo(scheduler);
	return 0;

exit_crews:
	ls_crews_exit();
destroy_queue:
	destroy_workqueue(retirements);
	return err;
}

void ls_gangs_exit(void)
{
	struct gang *gang;

	rt_mutex_lock(&gang_mutex);
	list_for_each_entry(gang, &gangs, link)
		if (!gang->has_ended)
			end_gang(gang);
	rt_mutex_unlock(&gang_mutex);
	destroy_workqueue(retirements);

	/* The probe goes first, since it may kick the thread. */
	rt_mutex_lock(&gang_mutex);
	ls_crews_exit();
	rt_mutex_unlock(&gang_mutex);
	kthread_stop(scheduler);
}
