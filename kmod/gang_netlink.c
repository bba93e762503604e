// SPDX-License-Identifier: GPL-2.0-or-later
/* The netlink family's commands for gangs. */
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/sched/task.h>

#include "gang.h"
#include "netlink.h"

static const struct nla_policy rival_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
	[LOADSHARE_A_PRIORITY] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_PRIORITY_MAX),
};

const struct nla_policy ls_gang_set_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
	[LOADSHARE_A_CYCLE_MS] = NLA_POLICY_RANGE(NLA_U32, LOADSHARE_CYCLE_MIN_MS,
						  LOADSHARE_CYCLE_MAX_MS),
	[LOADSHARE_A_SHARE] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_SHARE_MAX),
	[LOADSHARE_A_PRIORITY] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_PRIORITY_MAX),
	[LOADSHARE_A_LEASE_MS] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_LEASE_MAX_MS),
	[LOADSHARE_A_IDLE_CGROUP] = { .type = NLA_FLAG },
	[LOADSHARE_A_RIVALS] = NLA_POLICY_NESTED_ARRAY(rival_policy),
};

const struct nla_policy ls_gang_join_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
	[LOADSHARE_A_PID] = NLA_POLICY_MIN(NLA_S32, 1),
	[LOADSHARE_A_UID] = { .type = NLA_U32 },
	[LOADSHARE_A_BORN_NS] = { .type = NLA_U64 },
};

const struct nla_policy ls_gang_end_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
};

const struct nla_policy ls_gang_clock_policy[] = {
	[LOADSHARE_A_OFFSET_NS] = { .type = NLA_U64 },
};

static int take_rivals(struct ls_gang_terms *terms, const struct nlattr *rivals, const char **why)
{
	const struct nlattr *rival;
	int remaining;

	nla_for_each_nested(rival, rivals, remaining) {
		const struct nlattr *id = nla_find_nested(rival, LOADSHARE_A_GANG);
		const struct nlattr *priority = nla_find_nested(rival, LOADSHARE_A_PRIORITY);

		if (!id || !priority || terms->rival_count == LOADSHARE_RIVALS_MAX) {
			*why = "there are too many rivals, or one lacks its id or priority";
			return -EINVAL;
		}
		terms->rivals[terms->rival_count++] =
			(struct ls_gang_entrant){ nla_get_u64(id), nla_get_u32(priority) };
	}
	return 0;
}

static int set_gang(struct genl_info *info, u64 id, const char **why)
{
	struct ls_gang_terms terms = { .entrant.id = id };
	struct nlattr *rivals = info->attrs[LOADSHARE_A_RIVALS];
	struct ls_gang_report report;
	struct sk_buff *reply;
	int err;

	for (int attribute = LOADSHARE_A_CYCLE_MS; attribute <= LOADSHARE_A_LEASE_MS; attribute++)
		if (ls_request_lacks(info, attribute))
			return -EINVAL;
	terms.cycle_ms = nla_get_u32(info->attrs[LOADSHARE_A_CYCLE_MS]);
	terms.share = nla_get_u32(info->attrs[LOADSHARE_A_SHARE]);
	terms.entrant.priority = nla_get_u32(info->attrs[LOADSHARE_A_PRIORITY]);
	terms.lease_ms = nla_get_u32(info->attrs[LOADSHARE_A_LEASE_MS]);
	terms.in_idle_cgroup = nla_get_flag(info->attrs[LOADSHARE_A_IDLE_CGROUP]);
	if (rivals && take_rivals(&terms, rivals, why))
		return -EINVAL;

	reply = ls_message_new(info->snd_portid, info->snd_seq, LOADSHARE_CMD_GANG_SET);
	if (!reply)
		return -ENOMEM;
	err = ls_gang_set(&terms, &report, why);
	if (!err &&
	    (nla_put_u32(reply, LOADSHARE_A_TASKS, report.tasks) ||
	     nla_put_u32(reply, LOADSHARE_A_MISSED, report.missed) ||
	     nla_put_u64_64bit(reply, LOADSHARE_A_WINDOWS, report.windows, LOADSHARE_A_PAD)))
		err = -EMSGSIZE;
	return ls_message_send(reply, info, err);
}

/* Whether the pid still names the process that the sender had in mind. */
static bool is_meant(struct genl_info *info, struct task_struct *process)
{
	struct nlattr *uid = info->attrs[LOADSHARE_A_UID], *born = info->attrs[LOADSHARE_A_BORN_NS];

	if (uid && !uid_eq(task_euid(process), make_kuid(current_user_ns(), nla_get_u32(uid))))
		return false;
	return !born || process->start_time <= nla_get_u64(born);
}

static int join_gang(struct genl_info *info, u64 id, const char **why)
{
	struct task_struct *process;
	struct pid *pid;
	int err;

	if (ls_request_lacks(info, LOADSHARE_A_PID))
		return -EINVAL;
	pid = find_get_pid(nla_get_s32(info->attrs[LOADSHARE_A_PID]));
	process = get_pid_task(pid, PIDTYPE_TGID);
	put_pid(pid);
	*why = "there is no such process";
	if (!process)
		return -ESRCH;
	err = is_meant(info, process) ? ls_gang_join(id, process, why) : -ESRCH;
	put_task_struct(process);
	return err;
}

static int carry_out(struct genl_info *info, const char **why)
{
	u8 command = info->genlhdr->cmd;
	int key = command == LOADSHARE_CMD_GANG_CLOCK ? LOADSHARE_A_OFFSET_NS : LOADSHARE_A_GANG;
	u64 value;

	if (ls_request_lacks(info, key))
		return -EINVAL;
	value = nla_get_u64(info->attrs[key]);
	switch (command) {
	case LOADSHARE_CMD_GANG_SET:
		return set_gang(info, value, why);
	case LOADSHARE_CMD_GANG_JOIN:
		return join_gang(info, value, why);
	case LOADSHARE_CMD_GANG_END:
		return ls_gang_end(value, why);
	default:
		ls_gangs_set_clock(value);
		return 0;
	}
}

int ls_gang_doit(struct sk_buff *skb, struct genl_info *info)
{
	const char *why = NULL;
	int err;

	if (!netlink_capable(skb, CAP_SYS_NICE)) {
		GENL_SET_ERR_MSG(info, "gangs need CAP_SYS_NICE");
		return -EPERM;
	}
	err = carry_out(info, &why);
	/* The macros take only literals. This is one too, chosen elsewhere. */
	if (err && why)
		info->extack->_msg = why;
	return err;
}
