// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/percpu.h>
#include <linux/sched/signal.h>

#include "crew.h"
#include "escort.h"

#define ESCORT_PRIORITY (LS_RAISED_PRIORITY + 1)

/* These threads never exit. Each is parked while its CPU is offline. */
static DEFINE_PER_CPU(struct task_struct *, escort);
static struct cpumask mustered, raised;

/* The kernel's own list of them is not exported. */
void ls_escort_muster(void)
{
	struct task_struct *task;
	unsigned int cpu;

	if (cpumask_subset(cpu_online_mask, &mustered))
		return;
	rcu_read_lock();
	for_each_process(task) {
		if (!(task->flags & PF_KTHREAD) || sscanf(task->comm, "ksoftirqd/%u", &cpu) != 1 ||
		    cpu >= nr_cpu_ids || !cpu_possible(cpu))
			continue;
		WRITE_ONCE(per_cpu(escort, cpu), task);
		cpumask_set_cpu(cpu, &mustered);
	}
	rcu_read_unlock();
}

void ls_escort_raise(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		struct task_struct *task = READ_ONCE(per_cpu(escort, cpu));

		if (!task || READ_ONCE(task->policy) != SCHED_NORMAL)
			continue;
		ls_set_policy(task, SCHED_FIFO, ESCORT_PRIORITY, false);
		cpumask_set_cpu(cpu, &raised);
	}
}

void ls_escort_lower(void)
{
	unsigned int cpu;

	for_each_cpu(cpu, &raised) {
		struct task_struct *task = per_cpu(escort, cpu);

		if (READ_ONCE(task->policy) == SCHED_FIFO &&
		    READ_ONCE(task->rt_priority) == ESCORT_PRIORITY)
			ls_set_policy(task, SCHED_NORMAL, 0, false);
	}
	cpumask_clear(&raised);
}
