// SPDX-License-Identifier: GPL-2.0-or-later
/* The generic netlink family. uapi/loadshare.h is its reference. */
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <net/genetlink.h>

#include "gang.h"
#include "interfaces.h"
#include "node_state.h"

static struct genl_family family;

/* The port of the agent that sends the samples, or zero. Guarded by the node state's lock. */
static u32 owner;

static int put_report(struct sk_buff *skb, const struct ls_report *report)
{
	struct nlattr *nest;

	if (nla_put_u32(skb, LOADSHARE_A_STATE, report->state) ||
	    nla_put_u32(skb, LOADSHARE_A_CPUS, report->cpus) ||
	    nla_put_u32(skb, LOADSHARE_A_RESERVED, report->reserved))
		return -EMSGSIZE;
	nest = nla_nest_start(skb, LOADSHARE_A_LOAD);
	if (!nest)
		return -EMSGSIZE;
	for_each_descriptor(d)
		if ((report->load.measured & BIT(d)) &&
		    nla_put_u64_64bit(skb, d, report->load.value[d], LOADSHARE_D_PAD))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_setting(struct sk_buff *skb, const struct ls_settings *settings,
		       unsigned int setting)
{
	char name[LOADSHARE_TEXT_SIZE], text[LOADSHARE_TEXT_SIZE];
	struct nlattr *nest = nla_nest_start(skb, LOADSHARE_A_SETTING);

	ls_setting_name(setting, name);
	ls_setting_show(settings, setting, text);
	if (!nest || nla_put_string(skb, LOADSHARE_A_NAME, name) ||
	    nla_put_string(skb, LOADSHARE_A_TEXT, text) ||
	    nla_put_u32(skb, LOADSHARE_A_AUTHORITY, settings->authority[setting]))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

/* A buffer holds one message, so the header is always at its start. */
static struct sk_buff *message_new(u32 port, u32 sequence, u8 command)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);

	if (skb && !genlmsg_put(skb, port, sequence, &family, 0, command)) {
		nlmsg_free(skb);
		return NULL;
	}
	return skb;
}

/* Sends @skb as the reply to @info, or with no @info as an event. Frees it if @err is set. */
static int message_send(struct sk_buff *skb, struct genl_info *info, int err)
{
	if (err) {
		nlmsg_free(skb);
		return err;
	}
	nlmsg_end(skb, nlmsg_hdr(skb));
	return info ? genlmsg_reply(skb, info) : genlmsg_multicast(&family, skb, 0, 0, GFP_KERNEL);
}

void ls_netlink_announce_state(const struct ls_report *report)
{
	struct sk_buff *skb = message_new(0, 0, LOADSHARE_CMD_STATE_CHANGED);

	if (skb)
		message_send(skb, NULL, put_report(skb, report));
	else
		genl_set_err(&family, &init_net, 0, 0, ENOBUFS);
}

void ls_netlink_announce_setting(const struct ls_settings *settings, unsigned int setting)
{
	struct sk_buff *skb = message_new(0, 0, LOADSHARE_CMD_SETTING_CHANGED);

	if (skb)
		message_send(skb, NULL, put_setting(skb, settings, setting));
	else
		genl_set_err(&family, &init_net, 0, 0, ENOBUFS);
}

/* Fills in the extended ack if @attribute is missing. */
static bool request_lacks(struct genl_info *info, int attribute)
{
	if (!GENL_REQ_ATTR_CHECK(info, attribute))
		return false;
	GENL_SET_ERR_MSG(info, "a required attribute is missing");
	return true;
}

/* Runs under the node state's lock, and fills @reply. */
typedef int handler_t(struct genl_info *info, struct sk_buff *reply, struct ls_load_state *ls,
		      u64 now_ns);

static int get_state(struct genl_info *info, struct sk_buff *reply, struct ls_load_state *ls,
		     u64 now_ns)
{
	return put_report(reply, &ls->report);
}

static int get_settings(struct genl_info *info, struct sk_buff *reply, struct ls_load_state *ls,
			u64 now_ns)
{
	for (unsigned int setting = 0; setting < LS_SETTING_COUNT; setting++)
		if (put_setting(reply, &ls->settings, setting))
			return -EMSGSIZE;
	return 0;
}

static int set_sample(struct genl_info *info, struct sk_buff *reply, struct ls_load_state *ls,
		      u64 now_ns)
{
	struct ls_sample sample = {};
	struct nlattr *attribute;
	int remaining;

	if (request_lacks(info, LOADSHARE_A_CPUS) || request_lacks(info, LOADSHARE_A_JOBS) ||
	    request_lacks(info, LOADSHARE_A_SPAN_NS) || request_lacks(info, LOADSHARE_A_LOAD))
		return -EINVAL;
	if (owner && owner != info->snd_portid) {
		GENL_SET_ERR_MSG(info, "another agent owns the module");
		return -EBUSY;
	}

	sample.cpus = nla_get_u32(info->attrs[LOADSHARE_A_CPUS]);
	sample.jobs = nla_get_u32(info->attrs[LOADSHARE_A_JOBS]);
	sample.span_ns = nla_get_u64(info->attrs[LOADSHARE_A_SPAN_NS]);
	sample.reclaiming = nla_get_flag(info->attrs[LOADSHARE_A_RECLAIMING]);
	nla_for_each_nested(attribute, info->attrs[LOADSHARE_A_LOAD], remaining) {
		/* load_policy has refused any other type or length. */
		unsigned int d = nla_type(attribute);

		sample.load.measured |= BIT(d);
		sample.load.value[d] = nla_get_u64(attribute);
	}

	owner = info->snd_portid;
	ls_load_state_sample(ls, &sample, now_ns);
	return put_report(reply, &ls->report);
}

static int admit(struct genl_info *info, struct sk_buff *reply, struct ls_load_state *ls,
		 u64 now_ns)
{
	struct ls_admission admission;

	if (request_lacks(info, LOADSHARE_A_CPUS))
		return -EINVAL;
	admission = ls_load_state_admit(ls, nla_get_u32(info->attrs[LOADSHARE_A_CPUS]),
					nla_get_flag(info->attrs[LOADSHARE_A_FORCE]), now_ns);
	if (nla_put_u32(reply, LOADSHARE_A_GRADE, admission.grade) ||
	    (admission.token &&
	     nla_put_u64_64bit(reply, LOADSHARE_A_TOKEN, admission.token, LOADSHARE_A_PAD)))
		return -EMSGSIZE;
	return put_report(reply, &ls->report);
}

static int use_token(struct genl_info *info, struct sk_buff *reply, struct ls_load_state *ls,
		     u64 now_ns)
{
	struct nlattr *token = info->attrs[LOADSHARE_A_TOKEN];
	int err;

	if (request_lacks(info, LOADSHARE_A_TOKEN))
		return -EINVAL;
	if (info->genlhdr->cmd == LOADSHARE_CMD_START)
		err = ls_load_state_start(ls, nla_get_u64(token), now_ns);
	else
		err = ls_load_state_release(ls, nla_get_u64(token), now_ns);
	if (err) {
		NL_SET_ERR_MSG_ATTR(info->extack, token, "no reservation has this token");
		return err;
	}
	return put_report(reply, &ls->report);
}

static int state_doit(struct sk_buff *skb, struct genl_info *info)
{
	static handler_t *const handlers[] = {
		[LOADSHARE_CMD_GET_STATE] = get_state, [LOADSHARE_CMD_GET_SETTINGS] = get_settings,
		[LOADSHARE_CMD_SAMPLE] = set_sample,   [LOADSHARE_CMD_ADMIT] = admit,
		[LOADSHARE_CMD_START] = use_token,     [LOADSHARE_CMD_RELEASE] = use_token,
	};
	u8 command = info->genlhdr->cmd;
	struct sk_buff *reply = message_new(info->snd_portid, info->snd_seq, command);
	struct ls_load_state *ls;
	u64 now_ns;
	int err;

	if (!reply)
		return -ENOMEM;
	ls = ls_node_lock(&now_ns);
	err = handlers[command](info, reply, ls, now_ns);
	ls_node_unlock();
	return message_send(reply, info, err);
}

static int set_doit(struct sk_buff *skb, struct genl_info *info)
{
	enum loadshare_authority authority = LOADSHARE_BY_ADMINISTRATOR;
	struct nlattr *name = info->attrs[LOADSHARE_A_NAME];
	struct nlattr *text = info->attrs[LOADSHARE_A_TEXT];
	const char *why;
	int setting, err;

	if (request_lacks(info, LOADSHARE_A_NAME) || request_lacks(info, LOADSHARE_A_TEXT))
		return -EINVAL;
	setting = ls_setting_find(nla_data(name));
	if (setting < 0) {
		NL_SET_ERR_MSG_ATTR(info->extack, name, "no such setting");
		return setting;
	}
	if (info->attrs[LOADSHARE_A_AUTHORITY])
		authority = nla_get_u32(info->attrs[LOADSHARE_A_AUTHORITY]);

	err = ls_node_set(setting, nla_data(text), authority, &why);
	if (err) {
		/*
		 * The extack macros take only literals. @why points to one, so it can be stored
		 * too.
		 */
		info->extack->_msg = why;
		NL_SET_BAD_ATTR(info->extack, text);
	}
	return err;
}

static int parse_rivals(struct ls_gang_spec *spec, const struct nlattr *rivals, const char **why)
{
	const struct nlattr *rival;
	int remaining;

	nla_for_each_nested(rival, rivals, remaining) {
		const struct nlattr *id = nla_find_nested(rival, LOADSHARE_A_GANG);
		const struct nlattr *priority = nla_find_nested(rival, LOADSHARE_A_PRIORITY);

		if (!id || !priority || spec->rival_count == LOADSHARE_RIVALS_MAX) {
			*why = "there are too many rivals, or one lacks its id or priority";
			return -EINVAL;
		}
		spec->rivals[spec->rival_count++] = (struct ls_lottery_entry){
			.id = nla_get_u64(id),
			.priority = nla_get_u32(priority),
		};
	}
	return 0;
}

static int set_gang(struct genl_info *info, u64 id, const char **why)
{
	struct ls_gang_spec spec = { .entry.id = id };
	struct nlattr *rivals = info->attrs[LOADSHARE_A_RIVALS];
	struct ls_gang_report report;
	struct sk_buff *reply;
	int err;

	for (int attribute = LOADSHARE_A_CYCLE_MS; attribute <= LOADSHARE_A_LEASE_MS; attribute++)
		if (request_lacks(info, attribute))
			return -EINVAL;
	spec.cycle_ms = nla_get_u32(info->attrs[LOADSHARE_A_CYCLE_MS]);
	spec.share = nla_get_u32(info->attrs[LOADSHARE_A_SHARE]);
	spec.entry.priority = nla_get_u32(info->attrs[LOADSHARE_A_PRIORITY]);
	spec.lease_ms = nla_get_u32(info->attrs[LOADSHARE_A_LEASE_MS]);
	spec.in_idle_cgroup = nla_get_flag(info->attrs[LOADSHARE_A_IDLE_CGROUP]);
	if (rivals && parse_rivals(&spec, rivals, why))
		return -EINVAL;

	reply = message_new(info->snd_portid, info->snd_seq, LOADSHARE_CMD_GANG_SET);
	if (!reply)
		return -ENOMEM;
	err = ls_gang_set(&spec, &report, why);
	if (!err &&
	    (nla_put_u32(reply, LOADSHARE_A_TASKS, report.tasks) ||
	     nla_put_u32(reply, LOADSHARE_A_MISSED, report.missed) ||
	     nla_put_u64_64bit(reply, LOADSHARE_A_WINDOWS, report.windows, LOADSHARE_A_PAD)))
		err = -EMSGSIZE;
	return message_send(reply, info, err);
}

/* Whether the pid still names the process that the sender had in mind. */
static bool is_expected_process(struct genl_info *info, struct task_struct *process)
{
	struct nlattr *uid = info->attrs[LOADSHARE_A_UID], *born = info->attrs[LOADSHARE_A_BORN_NS];
	kuid_t euid = task_cred_xxx(process, euid);

	if (uid && !uid_eq(euid, make_kuid(current_user_ns(), nla_get_u32(uid))))
		return false;
	return !born || process->start_time <= nla_get_u64(born);
}

static int join_gang(struct genl_info *info, u64 id, const char **why)
{
	struct task_struct *process;
	struct pid *pid;
	int err;

	if (request_lacks(info, LOADSHARE_A_PID))
		return -EINVAL;
	pid = find_get_pid(nla_get_s32(info->attrs[LOADSHARE_A_PID]));
	process = get_pid_task(pid, PIDTYPE_TGID);
	put_pid(pid);
	*why = "there is no such process";
	if (!process)
		return -ESRCH;
	err = is_expected_process(info, process) ? ls_gang_join(id, process, why) : -ESRCH;
	put_task_struct(process);
	return err;
}

static int run_gang_command(struct genl_info *info, const char **why)
{
	u8 command = info->genlhdr->cmd;
	int key = command == LOADSHARE_CMD_GANG_CLOCK ? LOADSHARE_A_OFFSET_NS : LOADSHARE_A_GANG;
	u64 value;

	if (request_lacks(info, key))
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

static int gang_doit(struct sk_buff *skb, struct genl_info *info)
{
	const char *why = NULL;
	int err;

	if (!netlink_capable(skb, CAP_SYS_NICE)) {
		GENL_SET_ERR_MSG(info, "gangs need CAP_SYS_NICE");
		return -EPERM;
	}
	err = run_gang_command(info, &why);
	/* The extack macros take only literals. @why points to one, so it can be stored too. */
	if (err && why)
		info->extack->_msg = why;
	return err;
}

/* Not const: before Linux 6.7 a policy cannot point to a constant range. */
static struct netlink_range_validation value_range = { .max = LOADSHARE_VALUE_MAX };
static struct netlink_range_validation jobs_range = { .max = 1000000 };

#define CPUS_POLICY NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_CPUS_MAX)
#define VALUE_POLICY NLA_POLICY_FULL_RANGE(NLA_U64, &value_range)

static const struct nla_policy load_policy[] = {
	[1 ... LOADSHARE_D_JOBS - 1] = VALUE_POLICY,
	[LOADSHARE_D_JOBS + 1 ... LOADSHARE_D_MAX] = VALUE_POLICY,
};

static const struct nla_policy sample_policy[] = {
	[LOADSHARE_A_CPUS] = CPUS_POLICY,
	[LOADSHARE_A_LOAD] = NLA_POLICY_NESTED(load_policy),
	[LOADSHARE_A_JOBS] = NLA_POLICY_FULL_RANGE(NLA_U32, &jobs_range),
	[LOADSHARE_A_SPAN_NS] = { .type = NLA_U64 },
	[LOADSHARE_A_RECLAIMING] = { .type = NLA_FLAG },
};

static const struct nla_policy admit_policy[] = {
	[LOADSHARE_A_CPUS] = CPUS_POLICY,
	[LOADSHARE_A_FORCE] = { .type = NLA_FLAG },
};

static const struct nla_policy token_policy[] = {
	[LOADSHARE_A_TOKEN] = { .type = NLA_U64 },
};

static const struct nla_policy set_policy[] = {
	[LOADSHARE_A_NAME] = { .type = NLA_NUL_STRING, .len = LOADSHARE_TEXT_SIZE - 1 },
	[LOADSHARE_A_TEXT] = { .type = NLA_NUL_STRING, .len = LOADSHARE_TEXT_SIZE - 1 },
	[LOADSHARE_A_AUTHORITY] = NLA_POLICY_MAX(NLA_U32, LOADSHARE_BY_ADMINISTRATOR),
};

static const struct nla_policy rival_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
	[LOADSHARE_A_PRIORITY] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_PRIORITY_MAX),
};

static const struct nla_policy gang_set_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
	[LOADSHARE_A_CYCLE_MS] = NLA_POLICY_RANGE(NLA_U32, LOADSHARE_CYCLE_MIN_MS,
						  LOADSHARE_CYCLE_MAX_MS),
	[LOADSHARE_A_SHARE] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_SHARE_MAX),
	[LOADSHARE_A_PRIORITY] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_PRIORITY_MAX),
	[LOADSHARE_A_LEASE_MS] = NLA_POLICY_RANGE(NLA_U32, 1, LOADSHARE_LEASE_MAX_MS),
	[LOADSHARE_A_IDLE_CGROUP] = { .type = NLA_FLAG },
	[LOADSHARE_A_RIVALS] = NLA_POLICY_NESTED_ARRAY(rival_policy),
};

static const struct nla_policy gang_join_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
	[LOADSHARE_A_PID] = NLA_POLICY_MIN(NLA_S32, 1),
	[LOADSHARE_A_UID] = { .type = NLA_U32 },
	[LOADSHARE_A_BORN_NS] = { .type = NLA_U64 },
};

static const struct nla_policy gang_end_policy[] = {
	[LOADSHARE_A_GANG] = { .type = NLA_U64 },
};

static const struct nla_policy gang_clock_policy[] = {
	[LOADSHARE_A_OFFSET_NS] = { .type = NLA_U64 },
};

#define OPERATION(command, function, attributes, needs)                                         \
	{                                                                                       \
		.cmd = (command), .doit = (function), .flags = (needs), .policy = (attributes), \
		.maxattr = ARRAY_SIZE(attributes) - 1                                           \
	}
#define CHANGE(command, function, attributes) \
	OPERATION(command, function, attributes, GENL_ADMIN_PERM)
/* gang_doit() checks for CAP_SYS_NICE itself. */
#define GANG(command, attributes) OPERATION(command, gang_doit, attributes, 0)

/* A command with no policy takes no attributes. */
static const struct genl_ops operations[] = {
	{ .cmd = LOADSHARE_CMD_GET_STATE, .doit = state_doit },
	{ .cmd = LOADSHARE_CMD_GET_SETTINGS, .doit = state_doit },
	CHANGE(LOADSHARE_CMD_SAMPLE, state_doit, sample_policy),
	CHANGE(LOADSHARE_CMD_ADMIT, state_doit, admit_policy),
	CHANGE(LOADSHARE_CMD_START, state_doit, token_policy),
	CHANGE(LOADSHARE_CMD_RELEASE, state_doit, token_policy),
	CHANGE(LOADSHARE_CMD_SET, set_doit, set_policy),
	GANG(LOADSHARE_CMD_GANG_SET, gang_set_policy),
	GANG(LOADSHARE_CMD_GANG_JOIN, gang_join_policy),
	GANG(LOADSHARE_CMD_GANG_END, gang_end_policy),
	GANG(LOADSHARE_CMD_GANG_CLOCK, gang_clock_policy),
};

static const struct genl_multicast_group groups[] = { { .name = LOADSHARE_GENL_GROUP } };

static struct genl_family family __ro_after_init = {
	.name = LOADSHARE_GENL_NAME,
	.version = LOADSHARE_GENL_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

/* When the agent's socket closes, its last sample is dropped and another agent may take over. */
static int socket_released(struct notifier_block *block, unsigned long event, void *data)
{
	struct netlink_notify *socket = data;
	struct ls_load_state *ls;
	u64 now_ns;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC ||
	    !net_eq(socket->net, &init_net))
		return NOTIFY_DONE;

	ls = ls_node_lock(&now_ns);
	if (socket->portid == owner) {
		owner = 0;
		ls_load_state_sample(ls, NULL, now_ns);
	}
	ls_node_unlock();
	return NOTIFY_OK;
}

static struct notifier_block release_notifier = { .notifier_call = socket_released };

int __init ls_netlink_init(void)
{
	int err = netlink_register_notifier(&release_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&release_notifier);
	return err;
}

void ls_netlink_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&release_notifier);
}
