/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The "loadshare" generic netlink family.
 *
 * An agent feeds the module samples of the node's load. The module judges them by its settings,
 * announces the resulting state and admits jobs against it.
 *
 * Load values are u64 thousandths, at most LOADSHARE_VALUE_MAX. Unknown attributes are refused,
 * and every error carries an extended ack. All but the two GET commands need CAP_NET_ADMIN. The
 * family exists in the initial network namespace only.
 *
 * A "report" below is the attributes STATE, CPUS, RESERVED and LOAD.
 */
#ifndef _UAPI_LOADSHARE_H
#define _UAPI_LOADSHARE_H

#define LOADSHARE_GENL_NAME "loadshare"
#define LOADSHARE_GENL_VERSION 1
#define LOADSHARE_GENL_GROUP "events"

#define LOADSHARE_UNIT 1000ULL
#define LOADSHARE_VALUE_MAX (1000000000 * LOADSHARE_UNIT)
#define LOADSHARE_CPUS_MAX 16384
/* The size of a setting's name or text, with its NUL. */
#define LOADSHARE_TEXT_SIZE 128

/**
 * enum loadshare_command - requests, and the two events sent to LOADSHARE_GENL_GROUP
 * @LOADSHARE_CMD_UNSPEC: Unused.
 * @LOADSHARE_CMD_GET_STATE: Replies with a report.
 * @LOADSHARE_CMD_SAMPLE: Takes CPUS, JOBS, SPAN_NS and LOAD; replies with a report. The first
 *	socket to send one owns the module until it closes, and others get EBUSY.
 * @LOADSHARE_CMD_ADMIT: Takes CPUS and optionally FORCE. Judges the load and reserves the CPUs in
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

	__LOADSHARE_A_END
};
#define LOADSHARE_A_MAX (__LOADSHARE_A_END - 1)

enum loadshare_state {
	LOADSHARE_UNKNOWN,
	LOADSHARE_UNDERLOADED,
	LOADSHARE_OVERLOADED,
};

/* All per CPU, except for memory and idle time. A sample gives its job count in JOBS, not here. */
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
