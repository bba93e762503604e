// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A module cannot add a scheduling class, so members move between two that exist: SCHED_FIFO and
 * the fair class, at its idle weight. Neither touches a task's nice value.
 *
 * Every member has SCHED_FLAG_RESET_ON_FORK from birth, which only CAP_SYS_NICE can clear. So a
 * child that we fail to enrol is never real-time, whatever its parent was at the moment.
 *
 * The kernel reads a policy without its lock in two places, and either can carry a raise too far:
 *
 * - sched_setscheduler() lets anyone keep a real-time policy, and checks before it locks. A call
 *   that straddles the end of a window raises the task again. That is a relapse.
 * - fork() copies the policy and the flag at one moment, and the priority at a later one. If the
 *   parent joins and is raised in between, the child runs as real-time under an ordinary policy.
 *   Such a child is torn.
 */
#include <linux/capability.h>
#include <linux/hashtable.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <uapi/linux/sched/types.h>

#include "crew.h"
#include "uapi/loadshare.h"

/* Only a step on the way to the back of the line. */
#define YIELDING_PRIORITY (LS_RAISED_PRIORITY - 1)
/* Between one window and the next. The first can be an accident. */
#define RELAPSES_MAX 3

struct member {
	/* With a reference, so that no exit can race with us. */
	struct task_struct *task;
	struct ls_crew *crew;
	struct hlist_node by_task;
	struct list_head link;
	enum ls_standing standing;
	/* What to restore. */
	u32 policy;
	bool reset_on_fork;
	u8 relapses;
	/* Its CPU time when it was raised, or at the last rotation. */
	u64 runtime_ns;
};

/* Guards the table and each crew's shared fields. */
static DEFINE_SPINLOCK(enrolment_lock);
static DEFINE_HASHTABLE(table, 10);
static unsigned int table_count;
/* Until then no torn child is of our making. */
static bool has_had_members;

/* Children that have no place in a gang. They stay only until they have been restored. */
static struct ls_crew strays;

static struct tracepoint *newtask_tracepoint;
static void (*kick_scheduler)(void);

static bool is_ordinary(u32 policy)
{
	return policy == SCHED_NORMAL || policy == SCHED_BATCH || policy == SCHED_IDLE;
}

static struct member *find_member(const struct task_struct *task)
{
	struct member *member;

	/* NOLINTNEXTLINE(bugprone-sizeof-expression) */
	hash_for_each_possible(table, member, by_task, (unsigned long)task)
		if (member->task == task)
			return member;
	return NULL;
}

static struct member *enrol(struct ls_crew *crew, struct task_struct *task, u32 policy)
{
	struct member *member;

	if (crew->count >= LOADSHARE_GANG_TASKS_MAX)
		return NULL;
	member = kzalloc(sizeof(*member), GFP_NOWAIT | __GFP_NOWARN);
	if (!member)
		return NULL;
	member->task = get_task_struct(task);
	member->crew = crew;
	member->policy = policy;
	/* NOLINTNEXTLINE(bugprone-sizeof-expression) */
	hash_add(table, &member->by_task, (unsigned long)task);
	list_add_tail(&member->link, &crew->newcomers);
	WRITE_ONCE(table_count, table_count + 1);
	crew->count++;
	return member;
}

static void dismiss(struct member *member)
{
	spin_lock(&enrolment_lock);
	hash_del(&member->by_task);
	WRITE_ONCE(table_count, table_count - 1);
	member->crew->count--;
	spin_unlock(&enrolment_lock);
	list_del(&member->link);
	put_task_struct(member->task);
	kfree(member);
}

/* Returns whether the child needs a welcome. */
static bool enrol_child(const struct member *parent, struct task_struct *child)
{
	struct member *member = find_member(child);
	int nice = task_nice(current);

	/* Our flag and our raise have cost it these, which it would have inherited. */
	set_user_nice(child, parent->reset_on_fork ? max(nice, 0) : nice);
	if (!child->default_timer_slack_ns) {
		child->default_timer_slack_ns = current->default_timer_slack_ns;
		child->timer_slack_ns = current->default_timer_slack_ns;
	}

	/* A join can find it first, and take the parent's standing for the child's policy. */
	if (member) {
		WRITE_ONCE(member->policy, parent->policy);
		return false;
	}
	member = enrol(parent->crew, child, parent->policy);
	if (!member) {
		parent->crew->missed++;
		member = enrol(&strays, child, parent->policy);
	}
	if (!member) {
		if (rt_prio(child->prio))
			send_sig(SIGKILL, child, 1);
		return false;
	}
	/* It has yet to run, so the scheduler is not using the fields beside this one. */
	child->sched_reset_on_fork = true;
	return member->crew->standing != LS_RESTING ||
	       child->policy != member->crew->resting_policy || rt_prio(child->prio);
}

static void task_created(void *unused, struct task_struct *child, unsigned long clone_flags)
{
	u32 policy = READ_ONCE(child->policy);
	/* A fork can stall for so long that its parent's gang has come and gone. */
	bool is_torn = rt_prio(child->prio) && is_ordinary(policy) && READ_ONCE(has_had_members);
	const struct member *parent;
	bool needs_welcome;

	if (!READ_ONCE(table_count) && !is_torn)
		return;
	spin_lock(&enrolment_lock);
	parent = find_member(current);
	if (parent)
		needs_welcome = enrol_child(parent, child);
	else
		needs_welcome = is_torn && !find_member(child) && enrol(&strays, child, policy);
	spin_unlock(&enrolment_lock);
	if (needs_welcome)
		kick_scheduler();
}

void ls_set_policy(struct task_struct *task, u32 policy, u32 priority, bool reset_on_fork)
{
	struct sched_attr attributes = {
		.sched_policy = policy,
		.sched_priority = priority,
		.sched_nice = task_nice(task),
		.sched_flags = reset_on_fork ? SCHED_FLAG_RESET_ON_FORK : 0,
	};

	/* With no checks of permission or bandwidth, only bad attributes make it fail. */
	WARN_ON_ONCE(sched_setattr_nocheck(task, &attributes));
}

static void set_standing(struct member *member, enum ls_standing standing)
{
	struct task_struct *task = member->task;
	u32 policy = standing == LS_RESTING ? member->crew->resting_policy :
					      READ_ONCE(member->policy);

	if (standing == LS_RAISED) {
		/* RLIMIT_RTTIME would otherwise count across windows. */
		task->rt.timeout = 0;
		ls_set_policy(task, SCHED_FIFO, LS_RAISED_PRIORITY, true);
		member->runtime_ns = READ_ONCE(task->se.sum_exec_runtime);
		member->relapses = 0;
	} else {
		/* Only a change of policy mends a torn child. */
		if (member->standing == LS_NEWCOMER && rt_prio(READ_ONCE(task->prio)))
			ls_set_policy(task, policy == SCHED_IDLE ? SCHED_BATCH : SCHED_IDLE, 0,
				      true);
		ls_set_policy(task, policy, 0, true);
	}
	member->standing = standing;
}

/* The race can keep a raise, and nothing more. Any other real time is by a right of the task's. */
static bool has_relapsed(const struct member *member)
{
	const struct task_struct *task = member->task;

	return member->standing != LS_RAISED && READ_ONCE(task->policy) == SCHED_FIFO &&
	       READ_ONCE(task->rt_priority) <= LS_RAISED_PRIORITY && task->sched_reset_on_fork;
}

static bool has_right_to_real_time(struct task_struct *task)
{
	return task_rlimit(task, RLIMIT_RTPRIO) || has_capability_noaudit(task, CAP_SYS_NICE);
}

/* Enough callers can win the race every time, so lowering it again cannot be the last resort. */
static void undo_relapse(struct member *member)
{
	set_standing(member, member->standing);
	if (member->relapses == RELAPSES_MAX)
		return;
	member->crew->relapses++;
	if (++member->relapses < RELAPSES_MAX || has_right_to_real_time(member->task))
		return;
	pr_notice_ratelimited("loadshare: killing %d, which stays real-time outside its windows\n",
			      task_pid_nr(member->task));
	send_sig(SIGKILL, member->task, 1);
}

/* The time of a task on another CPU moves only at its ticks. */
static bool has_run(const struct member *member)
{
	return member->runtime_ns != READ_ONCE(member->task->se.sum_exec_runtime) ||
	       READ_ONCE(member->task->on_cpu);
}

/*
 * The first to be raised on a CPU runs first, so the list is kept in order of who has waited
 * longest. With @make_way, so are the kernel's queues.
 */
static void send_runners_back(struct ls_crew *crew, bool make_way)
{
	struct member *member, *next;
	LIST_HEAD(runners);

	list_for_each_entry_safe(member, next, &crew->members, link) {
		if (!has_run(member))
			continue;
		if (make_way && task_is_running(member->task)) {
			ls_set_policy(member->task, SCHED_FIFO, YIELDING_PRIORITY, true);
			ls_set_policy(member->task, SCHED_FIFO, LS_RAISED_PRIORITY, true);
		}
		member->runtime_ns = READ_ONCE(member->task->se.sum_exec_runtime);
		list_move_tail(&member->link, &runners);
	}
	list_splice_tail(&runners, &crew->members);
}

/* SCHED_RR would do this, but its slice is longer than a window. */
bool ls_crew_rotate(struct ls_crew *crew)
{
	struct member *member;
	bool any_waits = false;

	list_for_each_entry(member, &crew->members, link)
		any_waits |= task_is_running(member->task) && !has_run(member);
	send_runners_back(crew, any_waits);
	return any_waits;
}

void ls_crew_welcome(struct ls_crew *crew)
{
	struct member *member;
	LIST_HEAD(newcomers);

	spin_lock(&enrolment_lock);
	list_splice_init(&crew->newcomers, &newcomers);
	spin_unlock(&enrolment_lock);

	list_for_each_entry(member, &newcomers, link)
		set_standing(member, crew->standing);
	list_splice_tail(&newcomers, &crew->members);
}

void ls_crew_tend(struct ls_crew *crew, enum ls_standing standing)
{
	struct member *member, *next;

	if (crew->standing == LS_RAISED && standing != LS_RAISED)
		send_runners_back(crew, false);
	spin_lock(&enrolment_lock);
	crew->standing = standing;
	list_splice_tail_init(&crew->newcomers, &crew->members);
	spin_unlock(&enrolment_lock);

	list_for_each_entry_safe(member, next, &crew->members, link) {
		if (READ_ONCE(member->task->exit_state)) {
			/* The last steps of an exit can spin, waiting for an ordinary task. */
			if (READ_ONCE(member->task->__state) != TASK_DEAD)
				set_standing(member, LS_RESTORED);
			dismiss(member);
		} else if (member->standing != standing) {
			set_standing(member, standing);
		} else if (has_relapsed(member)) {
			undo_relapse(member);
		}
	}
}

static int check_joiner(const struct ls_crew *crew, struct task_struct *process, const char **why)
{
	struct task_struct *thread;
	u32 count = crew->count;

	for_each_thread(process, thread) {
		const struct member *member = find_member(thread);

		if (member && member->crew == crew)
			continue;
		if (member && member->crew->standing != LS_RESTORED) {
			*why = "the process is in another gang";
			return -EBUSY;
		}
		if (!is_ordinary(READ_ONCE(thread->policy)) || (thread->flags & PF_KTHREAD)) {
			*why = "the process is not an ordinary one";
			return -EINVAL;
		}
		if (++count > LOADSHARE_GANG_TASKS_MAX) {
			*why = "the gang has too many tasks";
			return -ENOSPC;
		}
	}
	return 0;
}

static bool enrol_joiner(struct ls_crew *crew, struct task_struct *thread)
{
	struct member *member = find_member(thread);
	u32 policy = READ_ONCE(thread->policy);

	if (member && member->crew != crew) {
		member->crew->count--;
		member->crew = crew;
		crew->count++;
		list_move_tail(&member->link, &crew->newcomers);
	}
	if (member)
		return true;
	/* It may have become real-time since the check, and we keep no priority to restore. */
	member = enrol(crew, thread, is_ordinary(policy) ? policy : SCHED_NORMAL);
	if (member)
		member->reset_on_fork = thread->sched_reset_on_fork;
	return member;
}

int ls_crew_join(struct ls_crew *crew, struct task_struct *process, const char **why)
{
	struct task_struct *thread;
	int err;

	WRITE_ONCE(has_had_members, true);
	spin_lock(&enrolment_lock);
	rcu_read_lock();
	*why = "the process has exited";
	err = pid_alive(process) ? check_joiner(crew, process, why) : -ESRCH;
	if (err)
		goto unlock;
	for_each_thread(process, thread) {
		if (!enrol_joiner(crew, thread)) {
			*why = "there is no room for all its threads";
			err = -ENOMEM;
			break;
		}
	}
unlock:
	rcu_read_unlock();
	spin_unlock(&enrolment_lock);
	/* Now, so that it has its standing by the time that it hears of it. */
	ls_crew_welcome(crew);
	return err;
}

void ls_crew_init(struct ls_crew *crew, bool in_idle_cgroup)
{
	/*
	 * Idle tasks in an idle cgroup leave it so little weight that on 6.12, as they come and go,
	 * the fair scheduler keeps ordinary tasks waiting for seconds.
	 */
	*crew = (struct ls_crew){ .resting_policy = in_idle_cgroup ? SCHED_BATCH : SCHED_IDLE,
				  .standing = LS_RESTING };
	INIT_LIST_HEAD(&crew->members);
	INIT_LIST_HEAD(&crew->newcomers);
}

void ls_crew_exit(struct ls_crew *crew)
{
	struct member *member, *next;
	LIST_HEAD(leaving);

	/* All at once, or children could be enrolled as fast as we dismiss their parents. */
	spin_lock(&enrolment_lock);
	list_splice_init(&crew->members, &leaving);
	list_splice_init(&crew->newcomers, &leaving);
	list_for_each_entry(member, &leaving, link)
		hash_del(&member->by_task);
	spin_unlock(&enrolment_lock);

	list_for_each_entry_safe(member, next, &leaving, link) {
		u32 policy;

		if (member->standing != LS_RESTORED)
			set_standing(member, LS_RESTORED);
		/* Whatever it has made of its policy since then stands. */
		policy = READ_ONCE(member->task->policy);
		if (is_ordinary(policy))
			ls_set_policy(member->task, policy, 0, member->reset_on_fork);
		dismiss(member);
	}
}

void ls_crews_free_strays(void)
{
	ls_crew_exit(&strays);
}

static void __init look_at_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "task_newtask"))
		newtask_tracepoint = tracepoint;
}

int __init ls_crews_init(void (*kick)(void))
{
	kick_scheduler = kick;
	ls_crew_init(&strays, false);
	strays.standing = LS_RESTORED;
	for_each_kernel_tracepoint(look_at_tracepoint, NULL);
	if (!newtask_tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(newtask_tracepoint, task_created, NULL);
}

void ls_crews_exit(void)
{
	tracepoint_probe_unregister(newtask_tracepoint, task_created, NULL);
	tracepoint_synchronize_unregister();
	ls_crews_free_strays();
}
