/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A crew is the tasks of one gang on this node: some processes that joined, and all that they go on
 * to create. It is what lets an edge cost the same however many other tasks the machine has.
 *
 * The caller serializes all calls. They may sleep.
 */
#ifndef LOADSHARE_KMOD_CREW_H
#define LOADSHARE_KMOD_CREW_H
#include <linux/list.h>
#include <linux/sched.h>

/* Low enough to be below almost any other use of real time. */
#define LS_RAISED_PRIORITY 2

enum ls_standing {
	/* Of a member that has yet to be tended. */
	LS_NEWCOMER,
	/* Below every ordinary task, and above them. */
	LS_RESTING,
	LS_RAISED,
	/* As each was before it joined. */
	LS_RESTORED,
};

struct ls_crew {
	struct list_head members;
	u32 resting_policy;
	/* Times that a member which had been lowered was found real-time again. */
	u32 relapses;

	/* The rest is shared with the fork probe, under its lock. */
	struct list_head newcomers;
	enum ls_standing standing;
	u32 count;
	/* Tasks that came when there was no room for them. */
	u32 missed;
};

/* Of any task, with its nice value kept. */
void ls_set_policy(struct task_struct *task, u32 policy, u32 priority, bool reset_on_fork);

/* @kick asks for ls_crew_welcome() and ls_crews_free_strays() soon. It is called atomically. */
int ls_crews_init(void (*kick)(void));
/* Every crew must have gone. */
void ls_crews_exit(void);
/* Undoes what members have handed down to children that are in no crew. */
void ls_crews_free_strays(void);

void ls_crew_init(struct ls_crew *crew, bool in_idle_cgroup);
/* Restores its members, and lets go of them. */
void ls_crew_exit(struct ls_crew *crew);

/*
 * Takes in @process with all its threads, which may come from a crew that has been restored. On
 * failure @why is a string constant.
 */
int ls_crew_join(struct ls_crew *crew, struct task_struct *process, const char **why);

/* Gives newcomers the standing of the rest, at a cost that does not grow with the rest. */
void ls_crew_welcome(struct ls_crew *crew);

/* Gives every member that standing, undoes relapses, and forgets those that have exited. */
void ls_crew_tend(struct ls_crew *crew, enum ls_standing standing);

/* Whether a raised member has had no CPU since the last call. If so, the others make way. */
bool ls_crew_rotate(struct ls_crew *crew);

#endif
