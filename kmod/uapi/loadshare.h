/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The "loadshare" generic netlink family.
 *
 * An agent feeds the module samples of the node's load. The module applies its rule to them,
 * announces the resulting state and admits jobs against it. It also schedules gangs.
 *
 * Load values are u64 thousandths, at most LOADSHARE_VALUE_MAX. Unknown attributes are refused,
 * and every error carries an extended ack. The GANG commands need CAP_SYS_NICE, the two GET
 * commands nothing, and the rest CAP_NET_ADMIN. The family exists in the initial network namespace
 * only.
 *
 * A "report" below is the attributes STATE, CPUS, RESERVED and LOAD.
 */
#ifndef _UAPI_LOADSHARE_H
#define _UAPI_LOADSHARE_H

#define LOADSHARE_GENL_NAME "loadshare"
#define LOADSHARE_GENL_VERSION 1
#define LOADSHARE_GENL_GROUP "events"

/*
 * Any write to this file has the NFS client ask its servers again before it next trusts a name or
 * attributes that it has cached. It fails with ETIMEDOUT if that could not be done within a second.
 */
#define LOADSHARE_EXPIRE_NFS "/proc/fs/loadshare/expire_nfs"

#define LOADSHARE_UNIT 1000ULL
#define LOADSHARE_VALUE_MAX (1000000000 * LOADSHARE_UNIT)
#define LOADSHARE_CPUS_MAX 16384
/* The size of a setting's name or text, with its NUL. */
#define LOADSHARE_TEXT_SIZE 128

#define LOADSHARE_GANGS_MAX 8
/* Threads, of one gang on one node. Any more run as ordinary or idle tasks. */
#define LOADSHARE_GANG_TASKS_MAX 4096
#define LOADSHARE_CYCLE_MIN_MS 5
#define LOADSHARE_CYCLE_MAX_MS 1000
#define LOADSHARE_SHARE_MAX 90
#define LOADSHARE_PRIORITY_MAX 10
#define LOADSHARE_RIVALS_MAX 32
#define LOADSHARE_LEASE_MAX_MS 30000

/**
 * enum loadshare_command - requests, and the two events sent to LOADSHARE_GENL_GROUP
 * @LOADSHARE_CMD_UNSPEC: Unused.
 * @LOADSHARE_CMD_GET_STATE: Replies with a report.
 * @LOADSHARE_CMD_SAMPLE: Takes CPUS, JOBS, SPAN_NS, LOAD and optionally RECLAIMING; replies with a
 *	report. The first socket to send one owns the module until it closes, and others get EBUSY.
 * @LOADSHARE_CMD_ADMIT: Takes CPUS and optionally FORCE. Checks the state and reserves the CPUs in
 *	one step, if the node is underloaded or FORCE is given. Replies with GRADE, a TOKEN unless
 *	the job is refused, and a report. A token expires after the setting reserve_ms.
 * @LOADSHARE_CMD_START: Takes TOKEN, whose job now runs; replies with a report. The reservation
 *	ends with the first sample measured wholly after this moment: by then the job either shows
 *	in the load or is asleep. ENOENT if the reservation has already ended.
 * @LOADSHARE_CMD_RELEASE: Takes TOKEN, whose job has ended or will not start. As START otherwise.
 * @LOADSHARE_CMD_GET_SETTINGS: Replies with one SETTING for each setting.
 * @LOADSHARE_CMD_SET: Takes NAME, TEXT and optionally AUTHORITY (default: administrator). Names
 *	and texts are those of the files in /sys/kernel/loadshare.
 * @LOADSHARE_CMD_STATE_CHANGED: Event with a report.
 * @LOADSHARE_CMD_SETTING_CHANGED: Event with one SETTING.
 * @LOADSHARE_CMD_GANG_SET: Takes GANG, CYCLE_MS, SHARE, PRIORITY and LEASE_MS. Creates the gang or
 *	renews it; replies with TASKS, MISSED and WINDOWS. It ends when its lease does. The setting
 *	gang/max_share caps its windows, and at zero refuses a new gang with EACCES. EBUSY if a
 *	gang has another cycle, or there are too many. The optional RIVALS are the gangs that it
 *	meets on other nodes: it has no window in a cycle that it loses to one of them. Members
 *	are SCHED_IDLE between windows, or SCHED_BATCH if the gang is created with IDLE_CGROUP.
 * @LOADSHARE_CMD_GANG_JOIN: Takes GANG and PID, whose threads and future descendants become
 *	members. The optional UID and BORN_NS guard against a pid's reuse, with ESRCH.
 * @LOADSHARE_CMD_GANG_END: Takes GANG. Each member gets back the policy that it had.
 * @LOADSHARE_CMD_GANG_CLOCK: Takes OFFSET_NS. A cycle begins whenever CLOCK_MONOTONIC plus this is
 *	a multiple of its length.
 */
enum loadshare_command {
	LOADSHARE_CMD_UNSPEC,
	LOADSHARE_CMD_GET_STATE,
	LOADSHARE_CMD_SAMPLE,
	LOADSHARE_CMD_ADMIT,
	LOADSHARE_CMD_START,
	LOADSHARE_CMD_RELEASE,
	LOADSHARE_CMD_GET_SETTINGS,
	LOADSHARE_CMD_SET,
	LOADSHARE_CMD_STATE_CHANGED,
	LOADSHARE_CMD_SETTING_CHANGED,
	LOADSHARE_CMD_GANG_SET,
	LOADSHARE_CMD_GANG_JOIN,
	LOADSHARE_CMD_GANG_END,
	LOADSHARE_CMD_GANG_CLOCK,
};

enum loadshare_attribute {
	LOADSHARE_A_UNSPEC,
	LOADSHARE_A_PAD,
	LOADSHARE_A_STATE, /* u32: enum loadshare_state */
	LOADSHARE_A_CPUS, /* u32: the node's, or in ADMIT the job's */
	LOADSHARE_A_RESERVED, /* u32: CPUs reserved for jobs that LOAD does not show yet */
	LOADSHARE_A_LOAD, /* nest: a u64 for each measured enum loadshare_descriptor */
	LOADSHARE_A_JOBS, /* u32: CPUs asked for by the jobs that have started */
	LOADSHARE_A_SPAN_NS, /* u64: how long ago the run queue's measurement began */
	LOADSHARE_A_FORCE, /* flag */
	LOADSHARE_A_GRADE, /* u32: the enum loadshare_state that the job found */
	LOADSHARE_A_TOKEN, /* u64 */
	LOADSHARE_A_SETTING, /* nest: NAME, TEXT, AUTHORITY */
	LOADSHARE_A_NAME, /* string */
	LOADSHARE_A_TEXT, /* string */
	LOADSHARE_A_AUTHORITY, /* u32: enum loadshare_authority */
	LOADSHARE_A_GANG, /* u64: an id, the same on all the gang's nodes */
	LOADSHARE_A_CYCLE_MS, /* u32 */
	LOADSHARE_A_SHARE, /* u32: the percentage of a cycle that its window lasts */
	LOADSHARE_A_PRIORITY, /* u32: gangs get cycles in proportion to this */
	LOADSHARE_A_LEASE_MS, /* u32 */
	LOADSHARE_A_IDLE_CGROUP, /* flag: members are in an idle cgroup */
	LOADSHARE_A_RIVALS, /* array of nests: GANG, PRIORITY */
	LOADSHARE_A_PID, /* s32: of a process */
	LOADSHARE_A_UID, /* u32: the process's effective uid */
	LOADSHARE_A_BORN_NS, /* u64: the process began no later, by CLOCK_MONOTONIC */
	LOADSHARE_A_OFFSET_NS, /* u64 */
	LOADSHARE_A_TASKS, /* u32: members now */
	LOADSHARE_A_MISSED, /* u32: tasks so far that found the gang full */
	LOADSHARE_A_WINDOWS, /* u64: the gang's windows so far */
	LOADSHARE_A_RECLAIMING, /* flag: the machine is reclaiming memory, and not only a cgroup */

	__LOADSHARE_A_END
};
#define LOADSHARE_A_MAX (__LOADSHARE_A_END - 1)

enum loadshare_state {
	LOADSHARE_UNKNOWN,
	LOADSHARE_UNDERLOADED,
	LOADSHARE_OVERLOADED,
};

/* Per CPU, except for memory and percentages. A sample gives its job count in JOBS, not here. */
enum loadshare_descriptor {
	LOADSHARE_D_PAD,
	LOADSHARE_D_RUNQUEUE,
	LOADSHARE_D_LOADAVG,
	LOADSHARE_D_JOBS,
	LOADSHARE_D_SYSCALLS, /* a second */
	LOADSHARE_D_CONTEXT_SWITCHES, /* a second */
	LOADSHARE_D_PAGE_FAULTS, /* a second, minor and major */
	LOADSHARE_D_MAJOR_FAULTS, /* a second */
	LOADSHARE_D_FREE_MEMORY, /* MiB */
	LOADSHARE_D_IDLE, /* percent */
	LOADSHARE_D_CPU_PRESSURE, /* percent */
	LOADSHARE_D_MEMORY_PRESSURE, /* percent */
	LOADSHARE_D_IO_PRESSURE, /* percent */

	__LOADSHARE_D_END
};
#define LOADSHARE_D_MAX (__LOADSHARE_D_END - 1)

/*
 * Who wrote a setting. A write of less authority than the last one succeeds and changes nothing,
 * so that an agent can apply its configuration without undoing an administrator's work.
 */
enum loadshare_authority {
	LOADSHARE_BY_CONFIGURATION,
	LOADSHARE_BY_RESTORE, /* an administrator's write from before the module was loaded */
	LOADSHARE_BY_ADMINISTRATOR,
};

#endif
